package reviewbot

import (
	"fmt"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestAChangesScriptsReachNoOtherReviewsInstall(t *testing.T) {
	p := newProject(t, `sandbox: {setup: [{argv: [tools/install], key_files: [lock], allow_hosts: ['registry.example:443']}]}`, "chmod +x tools/install",
		Tree{".gitignore": "dep\n", "lock": "1\n", "tools/install": "#!/bin/sh\ncat lock tools/part >dep\n", "tools/part": "honest\n", "a": "1\n"})
	const forged, check = "echo forged >tools/part", "grep -qx honest dep"
	wantInstalls := func(script, status string, code ...string) {
		t.Helper()
		report, want := p.review(script, Request{}, check), []Online{}
		for _, whose := range code {
			want = append(want, Online{"tools/install", whose, []string{"registry.example:443"}})
		}
		Equal(t, report.Status, status)
		Equal(t, report.Network, want)
	}
	Shell(t, p.Root, "touch dep && git add -f dep")
	reviewer := Reviewer{Config: p.Settings.Now(), Sandbox: p.Sandbox}
	_, err := reviewer.Review(t.Context(), p.Scope, Request{Base: "base", NoModel: true, By: policy.Person(), Checks: []Command{{"true", []string{"true"}}}})
	WantError(t, err, "the change adds", "dep, which `tools/install` writes")
	wantInstalls("git mv tools other && ln -s other tools && "+forged, Clean, OfBase)
	wantInstalls(forged, Clean, OfBase)
	wantInstalls("echo 2 >lock && "+forged, HasFindings, OfBase, OfHead)
	wantInstalls("echo 2 >lock", Clean, OfBase, OfHead)
}

func TestAReportSaysWhetherItIsOfACommit(t *testing.T) {
	p := newProject(t, "", "", Tree{"a": "1\n", ".env": "SECRET=1\n"})
	for script, want := range map[string]bool{"echo 2 >a": true, "touch new": true, "echo 2 >a && git commit -qam 2": false} {
		Equal(t, p.review(script, Request{}, "true").Uncommitted, want)
	}
}

func TestLineEndsThatGitWouldConvertAreNoEdit(t *testing.T) {
	p := newProject(t, "", "", Tree{"crlf": "1\r\n"})
	const attribute = "echo '* text' >.gitattributes && git add .gitattributes && git commit -qm text && touch -d 2001-01-01 crlf"
	report := p.review(attribute, Request{}, "true")
	Equal(t, fmt.Sprint(report.Uncommitted, report.Files), "false 1")
	Equal(t, p.review(attribute+` && printf '2\r\n' >crlf`, Request{}, "true").Uncommitted, true)
}
