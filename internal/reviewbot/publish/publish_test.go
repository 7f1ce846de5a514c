package publish

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-github/v93/github"

	. "understudy/internal/dev/testkit"
	"understudy/internal/forge"
	"understudy/internal/forge/forgetest"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/render"
)

const patch = "@@ -10,4 +10,4 @@\n func total() int {\n-\tif empty { return 0 }\n+\tsum := price - taxes\n \treturn sum * count\n }"

// onGitHub has a pull request whose every list takes more than a page, with a stranger's comment that looks like a review.
func onGitHub(t *testing.T, token string) (*forgetest.Pulls, forge.Site, Request) {
	server, pull := forgetest.StartPulls(), &forgetest.Pull{Head: "head"}
	t.Cleanup(server.Close)
	stranger := &github.User{Login: new("stranger")}
	for i := range 120 {
		pull.Files = append(pull.Files, github.CommitFile{Filename: new(fmt.Sprint("large", i))})
		pull.Comments = append(pull.Comments, github.IssueComment{ID: new(int64(i + 1)), Body: new(render.Marker), User: stranger})
		pull.Inline = append(pull.Inline, github.PullRequestComment{Body: new("Why?"), User: stranger})
	}
	pull.Files, server.ByNumber[7] = append(pull.Files, github.CommitFile{Filename: new("a.go"), Patch: new(patch)}), pull
	t.Setenv("GITHUB_API_URL", server.URL)
	t.Setenv("GITHUB_TOKEN", token)
	client, err := forge.Connect(t.Context(), Scope(t, Dir(t)))
	Check(t, err)
	// The numbers are those of a merge, which has three more lines above.
	report := &reviewbot.Report{
		Status: reviewbot.HasFindings, ExitCode: 1, Head: "head",
		Findings: []reviewbot.Finding{
			{ID: "1", Source: reviewbot.FromModel, Path: "a.go", Line: 14, Quote: "+\tsum := price - taxes"},
			{ID: "2", Source: reviewbot.FromModel, Path: "a.go", Line: 14, Quote: "-\tif empty { return 0 }"},
			{ID: "3", Source: reviewbot.FromCheck, Path: "a.go", Line: 22, Quote: " // outside the forge's diff"},
			{ID: "4", Source: reviewbot.FromCheck, Path: "a.go", Line: 23, Quote: " }"},
			{ID: "5", Source: reviewbot.FromCheck, Path: "a_test.go", Line: 1},
		},
		Fixes: []reviewbot.Fix{{Check: "go test"}},
	}
	report.Fixes[0].Patch = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -13,4 +13,3 @@\n func total() int {\n-\tsum := price - taxes\n-\treturn sum * count\n+\treturn (price + taxes) * count // ```\n }\n"
	return server, client.Site(""), Request{Ref: forge.Ref{Repo: forge.Repo{Owner: "o", Name: "r"}, Number: 7}, Report: report}
}

func TestASecondPostAddsNothing(t *testing.T) {
	for _, token := range []string{forgetest.Token, forgetest.AppToken} {
		server, site, req := onGitHub(t, token)
		first, err := Post(t.Context(), site, req)
		Check(t, err)
		second, err := Post(t.Context(), site, req)
		Check(t, err)
		Equal(t, []Posted{first, second}, []Posted{{URL: first.URL, Inline: 3, Status: "failure"}, {URL: first.URL, Updated: true, Status: "failure"}})

		pull := server.ByNumber[7]
		var places []string
		for _, c := range pull.Inline[120:] {
			places = append(places, fmt.Sprint(c.GetSide(), " ", c.GetStartLine(), c.GetLine()))
		}
		Equal(t, places, []string{"RIGHT 0 11", "LEFT 0 11", "RIGHT 11 12"})
		WantText(t, pull.Inline[122].GetBody(), "````suggestion\n\treturn (price + taxes) * count // ```\n````")
		Equal(t, []int{len(pull.Comments), len(server.Statuses["head"])}, []int{121, 1})
		WantText(t, pull.Comments[120].GetBody(), "5 findings", "a_test.go:1")
		Equal(t, server.Statuses["head"][0].GetContext(), "understudy/review")
	}
}

func TestAStatusIsOnlyOfWhatWasReviewed(t *testing.T) {
	server, site, req := onGitHub(t, forgetest.Token)
	req.Report.Head, req.Commit = "merge", "older"
	_, err := Post(t.Context(), site, req)
	WantError(t, err, "moved on")
	req.Commit, req.Into = "head", "side"
	_, err = Post(t.Context(), site, req)
	WantError(t, err, "moved on")
	Equal(t, len(server.ByNumber[7].Comments), 120)

	req.Commit, req.Into = "", "main"
	posted, err := Post(t.Context(), site, req)
	Check(t, err)
	WantText(t, posted.Warnings[0], "--commit")

	req.Commit, req.Report.Uncommitted = "head", true
	posted, err = Post(t.Context(), site, req)
	Check(t, err)
	WantText(t, posted.Warnings[0], "not committed")
	Equal(t, len(server.Statuses), 0)

	Check(t, Announce(t.Context(), site, req.Repo, forge.PullRequest{Head: "head", Base: "side", DefaultBranch: "main"}))
	Equal(t, server.Statuses["head"][0].GetContext(), "understudy/review (side)")
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	server, site, req := onGitHub(t, forgetest.Token)
	pause := "1"
	server.Refuse = func(w http.ResponseWriter, r *http.Request) bool {
		if pause == "" || !strings.HasSuffix(r.URL.Path, "/reviews") {
			return false
		}
		w.Header().Set("Retry-After", pause)
		http.Error(w, `{"message":"You have exceeded a secondary rate limit","documentation_url":"https://docs.github.com/rest#about-secondary-rate-limits"}`, http.StatusForbidden)
		pause = ""
		return true
	}
	posted, err := Patiently(t.Context(), site, req)
	Check(t, err)
	Equal(t, []int{posted.Inline, len(server.ByNumber[7].Comments)}, []int{3, 121})

	pause, req.Report.Findings[0].ID = "3600", "new"
	_, err = Patiently(t.Context(), site, req)
	WantError(t, err, "rate limit is spent; try again in 1h0m0s")
}

func TestAFailureNamesItsCause(t *testing.T) {
	_, site, req := onGitHub(t, "wrong")
	_, err := Post(t.Context(), site, req)
	WantError(t, err, "refused the token; check GITHUB_TOKEN")

	server, site, req := onGitHub(t, forgetest.Token)
	for code, want := range map[int]string{http.StatusForbidden: "`statuses: write`", http.StatusBadGateway: "GitHub is down"} {
		server.Refuse = func(w http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, "/statuses/") {
				http.Error(w, `{"message":"No"}`, code)
			}
			return strings.Contains(r.URL.Path, "/statuses/")
		}
		_, err = Post(t.Context(), site, req)
		WantError(t, err, want)
	}
	server.Close()
	_, err = Post(t.Context(), site, req)
	WantError(t, err, "GitHub cannot be reached")
}

func TestAnAdditionIsSuggestedWithTheLineBesideIt(t *testing.T) {
	var got []string
	for _, e := range editsOf("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,3 +1,4 @@\n+first\n one\n two\n+after\n-three\n") {
		got = append(got, fmt.Sprint(e.line, e.old, e.now))
	}
	Equal(t, got, []string{"1 [one] [first one]", "3 [three] [after]"})
}
