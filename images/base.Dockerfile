ARG BASE=debian:stable-slim
FROM ${BASE}
USER 0
ARG PACKAGES="ca-certificates curl git git-lfs make patch"
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
USER 1000:1000
