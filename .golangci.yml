version: "2"
run:
  go: "1.26" # the language, and not the toolchain that go.mod names
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    staticcheck:
      checks: [all, -ST1005] # errors are sentences for people, and some start with a name
      dot-import-whitelist: [understudy/internal/dev/testclient, understudy/internal/dev/testkit]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [understudy]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
