package mcp

import (
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	. "understudy/internal/dev/testkit"
	"understudy/internal/forge"
	"understudy/internal/forge/forgetest"
	"understudy/internal/forge/issue"
	"understudy/internal/project/codebase"
	"understudy/internal/sandbox"
	"understudy/internal/text/stacktrace"
)

func TestSearchMissesNothingThatWasMeant(t *testing.T) {
	NeedPrograms(t, "git")
	server, p := newServer(t, Tree{
		".gitignore": "*.gen\n*.log\nbuild\n", "kept.gen": "tracked", "new.gen": "untracked", "build/kept": "deep", "build/new": "deep",
		"logs/a.log": "logged", "logs/README": "logged", "build/real": "linked", "src/link": Link + "../build/real", "src/twice": Link + "link",
		"wide.txt": "\xff\xfe\n\x00w\x00i\x00d\x00e\x00", "mac.txt": "one\rtwo\rold mac\r", "nfd.txt": "cafe\u0301",
	})
	Shell(t, p.Root, `git init -q; git add -f kept.gen build/kept`)
	s := connect(t, server, newClient(), "")
	for arguments, want := range map[string]string{
		`"query":"tracked"`:                       "kept.gen:1",
		`"query":"deep"`:                          "build/kept:1",
		`"query":"tracked","path_glob":"new.gen"`: "new.gen:1",
		`"query":"logged","path_glob":"logs"`:     "logs/README:1 logs/a.log:1",
		`"query":"logged","path_glob":"*.log"`:    "logs/a.log:1",
		`"query":"linked"`:                        "src/link:1",
		`"query":"wide"`:                          "wide.txt:2",
		`"query":"^old mac$","is_regex":true`:     "mac.txt:3",
		`"query":"café"`:                          "nfd.txt:1",
	} {
		var got []string
		for _, m := range resultOf[codebase.Found](s, "search_codebase", "{"+arguments+"}").Matches {
			got = append(got, fmt.Sprintf("%s:%d", m.Path, m.Line))
		}
		Equal(t, arguments+" "+strings.Join(got, " "), arguments+" "+want)
	}
}

func TestSearchCodebase(t *testing.T) {
	server, _ := newServer(t, Tree{
		".gitignore": "out\n", "out/a": "needle", ".env": "needle", "yarn.lock": "needle", "link": Link + "/etc/passwd",
		"app/[id]/a,b": "route", "src/a.go": "one\nNeedle(x)\nthree\n", "wide": strings.Repeat("haystack "+strings.Repeat("x", 290)+"\n", 100),
	})
	s := connect(t, server, newClient(), "")
	search := func(arguments string) codebase.Found {
		return resultOf[codebase.Found](s, "search_codebase", arguments)
	}
	Equal(t, search(`{"query":"needle("}`).Matches, []codebase.Match{{Path: "src/a.go", Line: 2, Preview: "Needle(x)", Before: []string{"one"}, After: []string{"three"}}})
	for arguments, total := range map[string]int{
		`"query":"needle"`: 1, `"query":"NEEDLE"`: 0, `"query":"root:"`: 0, `"query":"needle","path_glob":"*.lock"`: 1, `"query":"needle","path_glob":"./src/"`: 1,
		`"query":"^(one|three)$","is_regex":true`: 2, `"query":"needle","path_glob":".env"`: 0, `"query":"needle\\S","is_regex":true`: 1,
		`"query":"route","path_glob":"app/[id]/a,b"`: 1, `"query":"route","path_glob":"."`: 1, `"query":"route","path_glob":"app/*/"`: 1,
	} {
		Equal(t, fmt.Sprint(arguments, search("{"+arguments+"}").Total), fmt.Sprint(arguments, total))
	}
	WantText(t, search(`{"query":"needle","path_glob":"lib/**"}`).Warnings[0], "selects no file")
	wide := search(`{"query":"haystack"}`)
	Equal(t, []int{len(wide.Matches), wide.Total, wide.Files}, []int{30, 100, 1})
	WantText(t, strings.Join(wide.Warnings, "\n"), "30 matches are shown", "1 file could not be searched")
	staged := resultOf[sandbox.CommandResult](s, "run_command", `{"argv":["sed","-i","s/one/needle/","src/a.go"]}`)
	Equal(t, search(`{"query":"needle","on":"`+staged.ChangeID+`"}`).Total, 2)
	s.refused("search_codebase", `{"query":"(","is_regex":true}`, "backslash")
	s.refused("search_codebase", `{"query":"a","path_glob":"../*"}`, "path_glob")
	s.refused("search_codebase", `{"query":"a","max_results":201}`, "200")
	s.refused("search_codebase", `{"query":"a","repo":"o/r"}`, "no clone of")
}

func TestGetDocs(t *testing.T) {
	server, _ := newServer(t, Tree{
		"README.md":         "\ufeff# Shop\r\nIntro\r\n\r\n## Install\r\n```sh\r\n# not a heading\r\n```\r\n## Licence\r\nSee coupons.\r\n",
		"docs/guide.rst":    "Coupons\n=======\n\n" + strings.Repeat("é", 300) + "\n\nTaxes\n-----\n\nRates.\n",
		"odd.txt":           strings.Repeat("[a](", 200_000) + "\n" + strings.Repeat(">", 200_000),
		"docs/secrets/a.md": "# Coupons", "docs/link.md": Link + "/etc/passwd",
	})
	s := connect(t, server, newClient(), "")
	docs := func(arguments string) codebase.Docs { return resultOf[codebase.Docs](s, "get_docs", arguments) }
	Equal(t, docs(`{}`).Sections, []codebase.Section{
		{Path: "README.md", Heading: "Shop", Content: "# Shop\nIntro"}, {Path: "README.md", Heading: "Install", Content: "## Install\n```sh\n# not a heading\n```"},
	})
	Equal(t, docs(`{}`).Available, []string{"README.md", "docs/guide.rst"})
	coupons := docs(`{"topic":"coupon","max_chars":200}`)
	WantText(t, coupons.Sections[0].Content, "Coupons\n", "é…[truncated 117 chars]")
	WantText(t, coupons.Warnings[0], `"Licence"`, "max_chars")
	Equal(t, docs(`{"topic":"rates","path":"docs/guide.rst"}`).Sections[0].Heading, "Taxes")
	WantText(t, docs(`{"topic":"zebra"}`).Warnings[0], "no section")
	Equal(t, len(docs(`{"path":"odd.txt"}`).Sections), 1)
	s.refused("get_docs", `{"path":"docs/link.md"}`, "outside the roots")
	s.refused("get_docs", `{"path":"docs/secrets/a.md"}`, "denied")
}

func TestIssues(t *testing.T) {
	github := forgetest.Start(0)
	t.Setenv("GITHUB_API_URL", github.URL)
	t.Setenv("GITHUB_TOKEN", forgetest.Token)
	server, p := newServer(t, nil)
	s := connect(t, server, newClient(), "")
	s.refused("get_issue", `{"issue_number":1}`, "no remote named origin")
	for _, stranger := range []string{"git@gitlab.com:o/r.git", "https://github.com.example.test/o/r", "ssh://git@example.test:22/o/r"} {
		Shell(t, p.Root, `git init -q && git config remote.origin.url "$1"`, stranger)
		s.refused("get_issue", `{"issue_number":1}`, "no remote named origin on GitHub")
	}
	Shell(t, p.Root, "git config remote.origin.url git@github.com:o/r.git")
	for arguments, why := range map[string]string{
		`"issue_number":1,"owner":"o"`: "both", `"issue_number":1,"owner":"o","repo":"../user"`: "owner/name", `"issue_number":99`: "issue #99 of o/r: GitHub does not have it",
		`"issue_number":2`: "deleted", `"issue_number":3`: "try again in 30s", `"issue_number":1,"owner":"o","repo":"busy"`: "rate limit is spent",
	} {
		s.refused("get_issue", "{"+arguments+"}", why)
	}
	got := resultOf[forge.Issue](s, "get_issue", `{"issue_number":1,"max_comments":25}`)
	Equal(t, []string{got.Comments[0].Body, fmt.Sprint(len(got.Comments), got.TotalComments)}, []string{"Comment 197", "25 221"})
	WantText(t, got.Comments[24].Body, "Comment 221 and more", "…[truncated ")
	Equal(t, got.LinkedPRs, []forge.LinkedPR{{Number: 7, Title: "Fix", State: "merged", URL: "u", Repo: "o/fork"}})

	github.Close() // the rest comes from the cache
	a := resultOf[issue.Analysis](s, "analyze_issue", `{"issue_number":1,"owner":"o","repo":"r"}`)
	Equal(t, a.Type, "bug")
	Equal(t, a.Errors, []string{"TypeError: Cannot read properties of undefined (reading 'rate')", "KeyError: 'de'"})
	Equal(t, a.Frames[:2], []stacktrace.Frame{{File: "/app/src/price.js", Line: 12, Column: 9, Function: "total"}, {File: "shop/tax.py", Line: 4, Function: "levy"}})
	Equal(t, a.Paths, []string{"/app/src/price.js", "src/cart.js", "shop/tax.py"})
	Equal(t, a.Queries, []string{"total", "levy", "applyCoupon", "Cannot read properties of undefined", "price", "cart", "tax"})
	Equal(t, a.Blocks[0].Lang, "js")

	prompt, err := s.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "triage_issue", Arguments: map[string]string{"issue_number": "#12", "owner": "o", "repo": "r"}})
	Check(t, err)
	WantText(t, prompt.Messages[0].Content.(*sdk.TextContent).Text, `{"issue_number":12,"owner":"o","repo":"r"}`)
	_, err = s.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "triage_issue", Arguments: map[string]string{"issue_number": "x"}})
	WantError(t, err, "must be a number")
}
