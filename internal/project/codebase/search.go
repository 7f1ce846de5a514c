// Package codebase answers questions about a project's code and docs, with no model.
package codebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/internal/text/lazy"
)

// Query is a search of the session's folder.
type Query struct {
	Text       string
	IsRegex    bool
	Glob       string
	MaxResults int  // zero: for Matches 30, and else all that fit a result
	Context    *int // nil: for Matches 2, and else none
	Form       Form
	Unbounded  bool // it is for a person, so it need not fit a result
}

// Match is a line that was found.
type Match struct {
	Path    string   `json:"path"`
	Line    int      `json:"line"`
	Preview string   `json:"preview"`
	Before  []string `json:"context_before"`
	After   []string `json:"context_after"`
}

// Found is the outcome of a search.
type Found struct {
	Workspace string   `json:"workspace"`
	Matches   []Match  `json:"matches"`
	Total     int      `json:"total_matches"`
	Files     int      `json:"files_with_matches"`
	Truncated bool     `json:"truncated"`
	Warnings  []string `json:"warnings,omitempty"`
}

var escape = lazy.Compile(`\\[pP]\{\w+\}|\\.`)

func (q Query) compile(ctx context.Context, session *sandbox.Session, most int) (executor.Query, error) {
	query := executor.Query{
		Pattern: q.Text, Glob: strings.TrimPrefix(strings.TrimPrefix(q.Glob, session.Dir+"/"), "./"),
		Max: cmp.Or(q.MaxResults, 30), Context: *cmp.Or(q.Context, new(2)), AnyDepth: true, Count: true,
	}
	switch {
	case q.Text == "" || utf8.RuneCountInString(q.Text) > 500 || strings.ContainsAny(q.Text, "\n\x00"):
		return query, errors.New("query must be one line, of 1 to 500 characters")
	case len(query.Glob) > 200 || path.IsAbs(query.Glob) || slices.Contains(strings.Split(query.Glob, "/"), ".."):
		return query, errors.New("path_glob must be relative to the project, with no .., and have at most 200 characters")
	case query.Max < 1 || query.Max > most || query.Context < 0 || query.Context > 10:
		return query, fmt.Errorf("max_results must be from 1 to %d, and context_lines from 0 to 10", most)
	}
	if !q.IsRegex {
		query.Pattern = text.LiteralPattern(q.Text)
	}
	if !strings.ContainsFunc(escape.ReplaceAllString(query.Pattern, ""), unicode.IsUpper) {
		query.Pattern = "(?i)" + query.Pattern
	}
	if query.Glob = path.Clean(query.Glob); query.Glob == "." {
		query.Glob, query.NotEnding = "", text.GeneratedEndings
		return query, nil
	}
	named := strings.TrimSuffix(strings.TrimSuffix(query.Glob, "/*"), "/**")
	if _, kind, err := session.Resolve(ctx, filepath.Join(session.Dir, named)); err == nil && kind != executor.Absent {
		query.Asked = filepath.Join(session.Dir, named)
		query.Glob = sandbox.Literal(named) + query.Glob[len(named):] // such as app/[id]
	} else {
		query.Glob = sandbox.AsNamed(session.Dir, query.Glob)
	}
	query.Glob = fmt.Sprintf("{%s,%[1]s/**}", query.Glob)
	return query, nil
}

func (q Query) run(ctx context.Context, session *sandbox.Session, query executor.Query) (found executor.Found, warnings []string, err error) {
	found, notes, err := session.SearchAsAsked(ctx, query)
	warnings = slices.Concat(session.Warnings(), notes)
	if query.Names, query.Ignored, query.Count = true, true, false; err == nil && found.Total == 0 && query.Glob != "" {
		if files, err := session.Search(ctx, query); err == nil && files.Total == 0 {
			warnings = append(warnings, advice.Of(ctx).Name("path_glob")+" selects no file that is not denied")
		}
	}
	return found, warnings, err
}

const maxMatches = 200

// Search counts every match, and returns the first. To fit the limit on a result it gives up context before matches.
func Search(ctx context.Context, session *sandbox.Session, workspace string, q Query) (*Found, error) {
	query, err := q.compile(ctx, session, maxMatches)
	if err != nil {
		return nil, err
	}
	raw, warnings, err := q.run(ctx, session, query)
	if err != nil {
		return nil, err
	}
	found := &Found{Workspace: workspace, Matches: []Match{}, Total: raw.Total, Files: raw.Files, Warnings: warnings}
	for _, m := range raw.Matches {
		found.Matches = append(found.Matches, Match{filepath.ToSlash(session.Show(m.Path)), m.Line, m.Text, append([]string{}, m.Before...), append([]string{}, m.After...)})
	}
	room, lines := session.Config.Limits.MaxResultChars-200, query.Context
	for ; output.Size(found) > room && lines > 0; lines-- {
		for i, m := range found.Matches {
			found.Matches[i].Before, found.Matches[i].After = m.Before[max(len(m.Before)-lines+1, 0):], m.After[:min(len(m.After), lines-1)]
		}
	}
	for output.Size(found) > room && len(found.Matches) > 1 {
		found.Matches = found.Matches[:len(found.Matches)-1]
	}
	if lines < query.Context || len(found.Matches) < len(raw.Matches) {
		found.Warnings = append(found.Warnings, fmt.Sprintf("to fit limits.max_result_chars, %d matches are shown, with %s of context", len(found.Matches), text.Count(lines, "line")))
	}
	found.Truncated = len(found.Matches) < found.Total
	return found, nil
}
