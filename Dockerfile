ARG BUILDER=golang:1.27
ARG BASE=debian:stable-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Static, and so without the embedded back end, whose namespaces a container cannot start.
ENV CGO_ENABLED=0
# The processors of the nodes that pods may run on.
ARG GUESTS="amd64 arm64"
RUN go build -tags kubernetes -trimpath -ldflags="-s -w" -o /out/usr/local/bin/understudy ./cmd/understudy \
 && for arch in $GUESTS; do \
      GOARCH=$arch go build -trimpath -ldflags="-s -w" -o /out/usr/local/bin/understudy-linux-$arch ./executor/internal/guest/alone || exit; \
    done \
 && install -d -m 1777 /out/state

FROM ${BASE}
# Remote mode and the review service clone with git.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*
COPY --from=build /out /
# /state is open to any user, since the server should run as the project's owner.
ENV PATH=/usr/local/bin:/usr/bin:/bin HOME=/state/home HOST=0.0.0.0 PORT=3000
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=6s CMD ["understudy", "health", "127.0.0.1"]
ENTRYPOINT ["understudy"]
CMD ["serve", "--http"]
