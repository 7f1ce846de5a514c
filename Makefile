PREFIX ?= $(HOME)/.local
TESTFLAGS ?=

.PHONY: build install test demo bench

# Stripped, since an ordinary user's every container starts from a copy of the binary.
build:
	go build -ldflags="-s -w" -o bin/understudy ./cmd/understudy

install: build
	install -D bin/understudy $(PREFIX)/bin/understudy

# With -v, go test says why a test was skipped; the filter drops the rest of what -v adds.
test: SHELL = bash
test:
	set -o pipefail; go test -v $(TESTFLAGS) ./... 2>&1 | awk -f .ci/test-output.awk

demo: build
	PATH="$(CURDIR)/bin:$$PATH" sh docs/demo.sh

bench: build
	go run ./internal/bench $(BENCHFLAGS)
