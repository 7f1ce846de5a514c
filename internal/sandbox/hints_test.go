package sandbox_test

import (
	"os"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox/sandboxtest"
)

func TestAFailureOfTheSandboxNamesItsKey(t *testing.T) {
	NeedPrograms(t, "curl", "make", "git")
	tools := Dir(t)
	Tree{"opt/tool": Executable + "#!/bin/sh", "bin/tool": Link + "../opt/tool"}.Write(t, tools)
	t.Setenv("PATH", tools+"/bin:"+os.Getenv("PATH"))
	p := sandboxtest.New(t, "sandbox: {disk: 8MiB, pids: 20}", Tree{"test/tls.pem": "", "secrets/db": "", "Makefile": "all:\n\ttool"})
	for script, want := range map[string]string{
		`tool`:                              "tool is at " + tools + "/opt/tool, which the container does not show; add the folder that it is installed in to sandbox.mounts",
		`make`:                              "tool is at " + tools,
		`no-such-tool`:                      "set PATH in sandbox.env",
		`cd test; cat tls.pem`:              `add "!test/tls.pem" to deny_globs`,
		`cat "$PWD/secrets/db"`:             `add "!secrets" to deny_globs`,
		`cat /srv/data/set`:                 "/srv/data/set is outside what the container shows",
		`curl https://a.invalid`:            "a.invalid was refused; to allow that, add it to sandbox.allow_hosts",
		`git status`:                        "allowed_roots",
		`fallocate -l 20M /tmp/a; sleep 20`: "more than 8MiB; raise sandbox.disk",
		`for i in $(seq 99); do sleep 20 & done; wait`: "raise sandbox.pids",
		`cat other/tls.pem`:                            "",
		`cat test/tls.pem || true`:                     "",
		`echo test/tls.pem; false`:                     "",
	} {
		result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", sh(script))
		Check(t, err)
		if hints := strings.Join(result.Hints, "\n"); !strings.Contains(hints, want) || len(result.Hints) != min(len(want), 1) {
			t.Errorf("%s: the hints are %q, want one with %q\n%s", script, hints, want, result.Stderr)
		}
	}
}

func TestSetupFromTheConfig(t *testing.T) {
	NeedPrograms(t, "curl")
	p := sandboxtest.New(t, `sandbox:
  setup:
    - {argv: [sh, install], key_files: [install]}
    - {argv: ["false"], key_files: [absent.lock]}`, Tree{"install": "curl -sS https://a.invalid"})
	_, err := p.Sandbox.Run(t.Context(), p.Scope, "test", sh(`true`))
	WantError(t, err, "`sh install` failed", "exit code 6", "a.invalid was refused", "the step's allow_hosts", "curl: (6)")
}
