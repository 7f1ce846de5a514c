package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	markdown "github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	. "understudy/internal/dev/testkit"
	"understudy/internal/project/strength"
	"understudy/internal/reviewbot"
)

// reportOf has s in every field that a change or a model can fill.
func reportOf(s string) *reviewbot.Report {
	shown := reviewbot.Finding{
		ID: s, Source: reviewbot.FromModel, Severity: "note", Path: s, Line: 3, Message: s, Quote: s, Why: s,
		Proof: &reviewbot.Proof{Suspicion: s, Path: s, Content: s, Output: s, ChangeID: s},
	}
	return &reviewbot.Report{
		Status: reviewbot.HasFindings, Base: s, Head: s, Warnings: []string{s}, Unread: []reviewbot.Unread{{Path: s, Reason: s}}, Fixes: []reviewbot.Fix{{Check: s, ChangeID: s, Patch: s}},
		Checks:   []reviewbot.Checked{{Command: s, Status: reviewbot.CouldNotRun, Output: s}},
		Intended: []reviewbot.Finding{shown}, Unconfirmed: []reviewbot.Finding{shown}, Network: []reviewbot.Online{{Command: s, Code: s, Hosts: []string{s}}},
		Measured: strength.Measured{Unproven: []strength.Line{{Path: s, Line: 1, Why: s}}, Strength: &strength.Counts{Passed: 1}},
		Findings: []reviewbot.Finding{
			shown,
			{Source: reviewbot.FromCheck, Severity: "error", Message: s, Check: s, Test: s},
		},
	}
}

var ownFold = regexp.MustCompile(`^(<details><summary>1 [a-z ,]+</summary>|</details>)\n?$`)

func TestTextStaysText(t *testing.T) {
	Seeded(t, "500")
	pieces := rapid.SampledFrom([]string{"@x", "`", "``", "```", "~~~", "\n", "\r", "\n\n", " ", "    ", `\`, "<img src=x>", "![x](http://x.test/x)", "www.x.test", "|", "\x1b[2J", "::x", "##[x]", "\u2028"})
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	rapid.Check(t, func(t *rapid.T) {
		r := reportOf(strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "text"), ""))
		lines := strings.Split(r.Base, "\n")
		for _, comment := range []string{
			strings.TrimPrefix(Markdown(r), Marker), rdjsonOf(r).Diagnostics[0].Message, rdjsonOf(r).Diagnostics[1].Message,
			Suggestion(r.Base, lines, lines, 1, true), Suggestion(r.Base, lines, lines, 2, false),
		} {
			Check(t, ast.Walk(parser.Parse(markdown.NewReader([]byte(comment))), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
				switch n := n.(type) {
				case *ast.CodeSpan, *ast.FencedCodeBlock:
					return ast.WalkSkipChildren, nil
				case *ast.Document, *ast.Paragraph, *ast.Heading:
				case *ast.HTMLBlock:
					if !ownFold.Match(n.Lines().Value([]byte(comment))) {
						t.Fatalf("HTML was made:\n%s", comment)
					}
				case *ast.Text:
					if bytes.ContainsAny(n.Value([]byte(comment)), "@x`") {
						t.Fatalf("text has left its span:\n%s", comment)
					}
				default:
					t.Fatalf("a %s was made:\n%s", n.Kind(), comment)
				}
				return ast.WalkContinue, nil
			}))
		}
		for line := range strings.Lines(plain(r)) {
			Equal(t, strings.ContainsAny(line, "\x1b\r") || strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##["), false)
		}
	})
}

func TestALongReportFitsAComment(t *testing.T) {
	r := reportOf(strings.Repeat("long ", 150))
	r.Findings = slices.Repeat(r.Findings, 200)
	WantText(t, Markdown(r), "400 findings", "Too long for a comment")
	Equal(t, len(Markdown(r)) < 65536, true)
}

func TestSARIFKeepsToItsSchema(t *testing.T) {
	data, err := os.ReadFile(Judge(t, "lib/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"))
	Check(t, err)
	var schema jsonschema.Schema
	Check(t, json.Unmarshal(data, &schema))
	schema.Schema, schema.Extra = "http://json-schema.org/draft-07/schema#", nil
	resolved, err := schema.Resolve(nil)
	Check(t, err)
	validate := func(log []byte) error {
		var value any
		Check(t, json.Unmarshal(log, &value))
		return resolved.Validate(value)
	}
	log, err := As("sarif", reportOf("a b/[x](y){0}.go"), "1")
	Check(t, err)
	WantText(t, string(log), `"uri":"a%20b/%5Bx%5D%28y%29%7B0%7D.go"`, `\\[x\\](y){{0}}`)
	Check(t, validate(log))
	WantError(t, validate(bytes.ReplaceAll(log, []byte(`"note"`), []byte(`"remark"`))), "level")
	log, err = As("sarif", &reviewbot.Report{Status: reviewbot.Clean}, "1")
	Check(t, err)
	Check(t, validate(log))
}

func TestReviewdogTakesBothFormats(t *testing.T) {
	for _, format := range []string{"rdjson", "sarif"} {
		data, err := As(format, reportOf("a.go"), "1")
		Check(t, err)
		cmd := exec.Command(Judge(t, "bin/reviewdog"), "-f="+format, "-reporter=local", "-filter-mode=nofilter")
		cmd.Dir, cmd.Stdin, cmd.Env = Dir(t), bytes.NewReader(data), []string{"PATH=" + os.Getenv("PATH")}
		printed, err := cmd.CombinedOutput()
		WantText(t, string(printed), "a.go", "test", "newly fails")
		Check(t, err)
	}
}

func TestGitLabGetsEachFindingUnderAFingerprintOfItsOwn(t *testing.T) {
	r := reportOf("a.go")
	r.Findings = append(r.Findings, r.Findings[1])
	seen := map[string]bool{}
	var got []string
	for _, issue := range codeQualityOf(r) {
		seen[issue.Fingerprint] = true
		got = append(got, fmt.Sprintf("%s %s:%d", issue.Severity, issue.Location.Path, issue.Location.Lines.Begin))
	}
	Equal(t, got, []string{"major a.go:3", "blocker .:1", "blocker .:1", "info a.go:1"})
	Equal(t, len(seen), 4)
}
