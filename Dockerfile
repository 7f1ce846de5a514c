ARG BUILDER=golang:1.27
ARG BASE=debian:stable-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Static, with the Docker back end only: a container cannot start the embedded one's namespaces.
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/usr/local/bin/understudy ./cmd/understudy \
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
