package mcp

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

// inapplicable matches the scenarios that ask for a tool, prompt or resource of the suite's
// own, such as test_simple_text, or for a capability that the server does not declare.
var inapplicable = regexp.MustCompile(`^(tools-call-|prompts-get-|elicitation-|json-schema-2020-12$|resources-(read-|templates-|(un)?subscribe$)|completion-complete$)`)

func TestConformance(t *testing.T) {
	server, _ := newServerWith(t, "tools: all\nhttp: {rate_limit_per_min: 0, public: true}", nil)
	cmd := exec.CommandContext(t.Context(), Judge(t, "bin/node"), Judge(t, "bin/conformance"), "server", "--suite", "all", "--url", serveHTTP(t, server).url+"/mcp")
	cmd.Dir = Dir(t)
	printed, _ := cmd.CombinedOutput() // it fails for those that do not apply
	var passed []string
	for _, m := range regexp.MustCompile(`(?m)^[✓✗] (\S+): \d+ passed, (\d+) failed$`).FindAllStringSubmatch(string(printed), -1) {
		if m[2] == "0" {
			passed = append(passed, m[1])
		} else if !inapplicable.MatchString(m[1]) {
			t.Fatalf("%s failed:\n%s", m[1], printed)
		}
	}
	WantText(t, strings.Join(passed, " "), "server-initialize", "ping", "tools-list", "prompts-list", "server-sse-multiple-streams", "dns-rebinding-protection")
}
