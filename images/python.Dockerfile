ARG BASE=understudy-base
FROM ${BASE}
USER 0
ARG PACKAGES="python3 python-is-python3 python3-pip python3-venv python3-pytest"
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
USER 1000:1000
