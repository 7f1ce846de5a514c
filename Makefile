PREFIX ?= $(HOME)/.local
TESTFLAGS ?=
# With TAGS=kubernetes, the binary has that back end.
TAGS ?=
# go-nvml's header marks its own functions as deprecated, which would fill the screen.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

.PHONY: build guests install dist test test-slow test-long test-cluster bench-cluster bin/cluster reference demo bench soak power-cuts vuln

# Stripped, since an ordinary user's every container starts from a copy of the binary.
build:
	go build -tags '$(TAGS)' -ldflags="-s -w" -o bin/understudy ./cmd/understudy

# What containers run where they cannot run bin/understudy: on macOS and Windows, or on another processor. Pods prefer it for its size.
guests:
	for arch in amd64 arm64; do CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -ldflags="-s -w" -o bin/understudy-linux-$$arch ./executor/internal/guest/alone || exit; done

# Anywhere but on Linux, a container cannot run bin/understudy itself.
install: build $(if $(TAGS)$(filter-out linux,$(shell go env GOOS)),guests)
	mkdir -p $(PREFIX)/bin
	install bin/understudy* $(PREFIX)/bin

# What is handed out is built by the Go that go.mod names, even where Go is set to fetch no other.
dist vuln: export GOTOOLCHAIN ?= auto
dist: TAGS = kubernetes
dist: build guests
	.ci/dist

# With -v, go test says why a test was skipped; the filter drops the rest of what -v adds.
go-test = set -o pipefail; go test -v -timeout 60m $(1) $(TESTFLAGS) $(PACKAGES) 2>&1 | awk -f .ci/test-output.awk
test test-slow: SHELL = bash

test: PACKAGES ?= ./...
test:
	$(call go-test,-skip '^TestSlow')

# These often wait, for an engine or a model, so three packages run at once. The longest, mcp, starts first.
test-slow: PACKAGES ?= $(shell grep -rl --include='*_test.go' '^func TestSlow' ./mcp ./executor ./internal ./cmd | xargs dirname | uniq)
test-slow:
	$(call go-test,-run '^TestSlow' -p 3)

# The long form of CI. It needs root.
test-long:
	TEST_LONG=1 .ci/run

# What the image of the cluster's tests holds. Test binaries have no version, so the guest has none.
bin/cluster:
	CGO_ENABLED=0 go build -tags kubernetes -buildvcs=false -ldflags="-s -w" -o $@/understudy ./cmd/understudy
	CGO_ENABLED=0 go build -buildvcs=false -ldflags="-s -w" -o $@/understudy-linux-$$(go env GOARCH) ./executor/internal/guest/alone

# These start kubelets, and so are no part of CI. They need root, and what .ci/install gets.
test-cluster bench-cluster: export CI_TOOLS ?= /opt/understudy-ci
test-cluster bench-cluster: export TEST_GITEA ?= $(CI_TOOLS)/gitea/bin/gitea
test-cluster bench-cluster: export PATH := $(CURDIR)/bin/cluster:$(PATH)
on-cluster = go test -tags kubernetes -count=1 -p 1 -timeout 60m $(TESTFLAGS)
test-cluster: bin/cluster
	.ci/cluster $(on-cluster) -run '^TestCluster' ./executor/kubernetes ./cmd/understudy
	NODES=1 ENFORCE=no .ci/cluster $(on-cluster) -run '^TestUnenforced' ./executor/kubernetes

bench-cluster: bin/cluster
	go build -o bin/cluster/bench ./internal/dev/bench
	.ci/cluster bench -binary bin/cluster/understudy -only '^pods$$'
	TEST_LONG=1 .ci/cluster $(on-cluster) -v -run '^TestCluster' ./cmd/understudy

# Run this after a change to a tool, a command or a config key.
reference:
	go test ./mcp -run Snapshots -update
	go test ./internal/dev/reference -run Pages -update

demo: build
	PATH="$(CURDIR)/bin:$$PATH" sh docs/demo.sh

bench: build
	go run ./internal/dev/bench $(BENCHFLAGS)

soak: build
	go run ./internal/dev/soak $(SOAKFLAGS)

# It needs root, FUSE and loop devices. Its mounts end with its namespace.
power-cuts: build
	unshare -m go run ./internal/dev/soak -only power $(SOAKFLAGS)

vuln:
	.ci/vuln $(VULNFLAGS)
