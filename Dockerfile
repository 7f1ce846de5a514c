ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Static, with the Docker back end only: a container cannot start the embedded one's namespaces.
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/bin/understudy ./cmd/understudy \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /out/tmp /out/state

FROM scratch
COPY --from=build /out /
# /state is open to any user, since the server should run as the project's owner.
ENV PATH=/bin HOME=/state/home HOST=0.0.0.0 PORT=3000
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=6s CMD ["understudy", "health", "127.0.0.1"]
ENTRYPOINT ["understudy"]
CMD ["serve", "--http"]
