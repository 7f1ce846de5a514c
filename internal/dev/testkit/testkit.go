// Package testkit holds what the tests of several packages share: trees of
// files, and the rule for a real component that is absent.
package testkit

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"understudy/policy"
)

// Absent skips a test for want of a real component. In CI, which installs them all, it fails.
func Absent(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("TEST_REQUIRE_ALL") != "" {
		t.Fatal("a real component is absent: " + reason)
	}
	t.Skip(reason)
}

// IsLong says whether this is the long form of CI, which has time for the cases that the short form samples.
func IsLong() bool { return os.Getenv("TEST_LONG") != "" }

// NeedPrograms is Absent unless each program is on PATH.
func NeedPrograms(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Absent(t, program+" is not installed")
		}
	}
}

// NeedContainers is Absent where the kernel withholds namespaces. It asks
// unshare, so that a fault of the back end is never taken for that.
func NeedContainers(t testing.TB) {
	t.Helper()
	if out, err := exec.Command("unshare", "-Urm", "true").CombinedOutput(); err != nil {
		Absent(t, "this machine allows no user namespaces: "+string(bytes.TrimSpace(out))+" "+err.Error())
	}
}

// RealOllama returns the URL of the Ollama that was started for the tests, which has the model $TEST_OLLAMA_MODEL.
func RealOllama(t testing.TB) string {
	t.Helper()
	if why := os.Getenv("TEST_NO_MODEL"); why != "" {
		t.Skip(why)
	}
	url := os.Getenv("TEST_OLLAMA_URL")
	if url == "" || os.Getenv("TEST_OLLAMA_MODEL") == "" {
		Absent(t, "TEST_OLLAMA_URL and TEST_OLLAMA_MODEL name no Ollama and model to test on")
	}
	return url
}

// RealLlamaServer returns the URL of the llama.cpp server that was started for the tests.
func RealLlamaServer(t testing.TB) string {
	t.Helper()
	if why := os.Getenv("TEST_NO_MODEL"); why != "" {
		t.Skip(why)
	}
	if os.Getenv("TEST_LLAMA_URL") == "" {
		Absent(t, "TEST_LLAMA_URL names no llama-server to test on")
	}
	return os.Getenv("TEST_LLAMA_URL")
}

// Seeded gives a property test a fixed seed and so many checks, unless flags say otherwise.
func Seeded(t testing.TB, checks string) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks, "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			Check(t, f.Value.Set(value))
			t.Cleanup(func() { Check(t, f.Value.Set(f.DefValue)) })
		}
	}
}

// Reporter is the part of a test that helpers need, which property tests have too.
type Reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Check fails the test on an error.
func Check(t Reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// WantError fails the test unless err holds each of parts.
func WantError(t Reporter, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
		return
	}
	WantText(t, err.Error(), parts...)
}

// WantText fails the test unless got holds each of parts.
func WantText(t Reporter, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%q is missing from:\n%s", part, got)
		}
	}
}

// Dir returns a temporary folder by its real path.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	return dir
}

// Scope returns a scope on roots with only the built-in deny rules.
func Scope(t Reporter, roots ...string) *policy.Scope {
	t.Helper()
	return ScopeDenying(t, nil, roots...)
}

// ScopeDenying is Scope with a user's deny_globs.
func ScopeDenying(t Reporter, globs []string, roots ...string) *policy.Scope {
	t.Helper()
	deny, err := policy.ParseDeny(globs)
	Check(t, err)
	rules := policy.Rules{Deny: deny}
	for _, root := range roots {
		rules.Roots = append(rules.Roots, policy.Root{Path: root, Source: policy.FromConfig})
	}
	return policy.NewScope(rules)
}

// Shell runs a script of the test's own on the host, apart from the user's git config.
func Shell(t Reporter, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Judge returns the path of something that checks what understudy writes for others, below the folder that .ci/install makes.
func Judge(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv("TEST_JUDGES") == "" {
		Absent(t, "TEST_JUDGES names no folder with Node 22, the MCP conformance suite, SARIF's schema, reviewdog and actionlint")
	}
	return filepath.Join(os.Getenv("TEST_JUDGES"), name)
}
