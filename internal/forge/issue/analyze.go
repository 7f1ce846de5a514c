package issue

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"

	"understudy/internal/forge"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/markdown"
	"understudy/internal/text/rank"
	"understudy/internal/text/stacktrace"
)

// Analysis is what an issue and all its comments say of the code.
type Analysis struct {
	Owner    string             `json:"owner"`
	Repo     string             `json:"repo"`
	Number   int                `json:"issue_number"`
	Title    string             `json:"title"`
	Type     string             `json:"type_guess"`
	Signals  []string           `json:"type_signals"`
	Errors   []string           `json:"error_messages"`
	Frames   []stacktrace.Frame `json:"stack_frames"`
	Paths    []string           `json:"mentioned_paths"`
	Blocks   []Block            `json:"code_blocks"`
	Queries  []string           `json:"suggested_search_queries"`
	Warnings []string           `json:"warnings,omitempty"`
}

// Block is a block of code, and where it stands.
type Block struct {
	Source string `json:"source"`
	Lang   string `json:"lang"`
	Code   string `json:"code"`
}

var (
	errorLine = lazy.Compile(`(?m)(?:\b[\w.$]*(?:Error|Exception)(?: \[\w+\])?: |^\s*(?:panic|fatal error|(?i:error)(?:\[\w+\]| TS\d+)?): ).+|panicked at .*:\d+:\n.+`)
	filePath  = lazy.Compile(`(?:^|[\s("'` + "`" + `\[]|/blob/[^/\s]+/)((?:\./)?(?:[\w@.-]+/)*[\w.-]*\w\.` +
		`(?:go|[cm]?[jt]sx?|py|rs|java|kt|rb|php|c|h|cc|cpp|cs|swift|vue|svelte|sh|sql|css|html|md|json|ya?ml|toml))\b`)
	codeSpan   = lazy.Compile("`([^`\n]+)`")
	identifier = lazy.Compile(`^(?:[\w$]+(?:\.|::))*([A-Za-z_$][\w$]{2,})(?:\(.*\))?$`)
	called     = lazy.Compile(`\b([a-z]+[A-Z_]\w+|[A-Z][a-z]+[A-Z]\w+)\(`)
	lastName   = lazy.Compile(`([A-Za-z_$][\w$]{2,})(?:\.func[\d.]+|::\{\{closure\}\}|::h[0-9a-f]{16})*$`)
	errorLead  = lazy.Compile(`(?s)^.*?:\s+`)
	errorData  = lazy.Compile("[\"'`(\\[\\d].*")
)

// Analyze reads an issue's title, body and comments.
func Analyze(issue *forge.Issue) *Analysis {
	a := &Analysis{Owner: issue.Owner, Repo: issue.Repo, Number: issue.Number, Title: issue.Title, Warnings: slices.Clone(issue.Warnings)}
	spans := a.read("body", issue.Title+"\n\n"+issue.Body)
	for i, c := range issue.Comments {
		spans = append(spans, a.read(fmt.Sprintf("comment %d by %s", i+1, c.Author), c.Body)...)
	}
	own := slices.DeleteFunc(slices.Clone(a.Frames), stacktrace.Frame.Foreign)
	a.Errors = first(a, "error_messages", a.Errors, 20)
	a.Frames = first(a, "stack_frames", slices.Concat(own, a.Frames), 30)
	a.Paths = first(a, "mentioned_paths", a.Paths, 30)
	a.Blocks = first(a, "code_blocks", a.Blocks, 10)
	a.Queries = first(nil, "", a.queries(own, spans), 10)
	a.Type, a.Signals = guessType(issue, len(a.Errors) > 0, len(a.Frames) > 0)
	return a
}

// first returns the first n different items. If there are more, a says so, unless it is nil.
func first[T comparable](a *Analysis, field string, items []T, n int) []T {
	kept, seen := []T{}, map[T]bool{}
	for _, item := range items {
		if !seen[item] && len(kept) < n {
			kept = append(kept, item)
		}
		seen[item] = true
	}
	if len(seen) > n && a != nil {
		a.Warnings = append(a.Warnings, fmt.Sprintf("%s has the first %d of %d", field, n, len(seen)))
	}
	return kept
}

// read adds what one text holds, and returns its spans of code.
func (a *Analysis) read(source, body string) (spans []string) {
	body = strings.ReplaceAll(text.StripEscapes(body), "\r\n", "\n")
	for _, line := range errorLine.FindAllString(body, -1) {
		a.Errors = append(a.Errors, text.Shorten(strings.Trim(line, " \t\n`"), 300))
	}
	for _, frame := range stacktrace.Parse(strings.ReplaceAll(body, "\n>", "\n")) {
		if a.Frames = append(a.Frames, frame); !frame.Foreign() {
			a.Paths = append(a.Paths, frame.File)
		}
	}
	for _, m := range filePath.FindAllStringSubmatch(body, -1) {
		if !(stacktrace.Frame{File: m[1]}).Foreign() && !strings.EqualFold(m[1], "node.js") {
			a.Paths = append(a.Paths, strings.TrimPrefix(m[1], "./"))
		}
	}
	data := []byte(body)
	for block := range markdown.Of[*ast.FencedCodeBlock](data) {
		a.Blocks = append(a.Blocks, Block{source, text.Shorten(string(block.Language(data)), 30), cut(strings.TrimRight(string(block.Lines().Value(data)), "\n"), 2000)})
	}
	for _, m := range codeSpan.FindAllStringSubmatch(body, -1) {
		spans = append(spans, m[1])
	}
	return spans
}

// queries are for search_codebase, the most telling first.
func (a *Analysis) queries(own []stacktrace.Frame, spans []string) (queries []string) {
	add := func(form *lazy.Regexp, s string) {
		for _, m := range form.FindAllStringSubmatch(s, -1) {
			if m[1] != "main" && len(m[1]) < 100 {
				queries = append(queries, m[1])
			}
		}
	}
	for _, frame := range own {
		add(lastName, frame.Function)
	}
	for _, span := range spans {
		if !filePath.MatchString(span) {
			add(identifier, span)
		}
	}
	for _, block := range a.Blocks {
		for line := range strings.Lines(block.Code) {
			if _, isFrame := stacktrace.ParseLine(line); !isFrame {
				add(called, line)
			}
		}
	}
	for _, message := range a.Errors {
		if fixed := strings.Trim(errorData.ReplaceAllString(errorLead.ReplaceAllString(message, ""), ""), " :"); len(fixed) >= 8 {
			queries = append(queries, text.Head(fixed, 80))
		}
	}
	for _, file := range a.Paths {
		queries = append(queries, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	}
	if len(queries) == 0 {
		return slices.DeleteFunc(rank.Words(a.Title), func(word string) bool { return len(word) < 5 })
	}
	return queries
}
