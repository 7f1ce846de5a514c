package codebase

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
)

// Form is what a search returns of what it finds.
type Form string

// The forms. Search gives the first, and List the others.
const (
	Matches Form = "matches"
	Lines   Form = "lines"
	Files   Form = "files"
	Count   Form = "count"
)

// Listed is the outcome of a search, as grep would print it.
type Listed struct {
	Lines *string   `json:"lines,omitempty"` // PATH:LINE:TEXT, or for context PATH-LINE-TEXT
	Files *[]string `json:"files,omitempty"`
	// These are there for Count, and where some are left out.
	Total     *int     `json:"total_matches,omitempty"`
	InFiles   *int     `json:"files_with_matches,omitempty"`
	Truncated bool     `json:"truncated,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// IsEmpty reports whether nothing was found.
func (l *Listed) IsEmpty() bool {
	return l.Lines != nil && *l.Lines == "" || l.Files != nil && len(*l.Files) == 0 || l.Total != nil && *l.Total == 0
}

// List is Search in one of the lean forms.
func List(ctx context.Context, session *sandbox.Session, _ string, q Query) (*Listed, error) {
	q.MaxResults, q.Context = cmp.Or(q.MaxResults, maxListedMatches), cmp.Or(q.Context, new(0))
	query, err := q.compile(ctx, session, maxListedMatches)
	if err != nil {
		return nil, err
	}
	if query.Once = q.Form == Files; q.Form != Lines {
		query.Context = 0
	}
	if q.Form == Count {
		query.Max = 1
	}
	found, warnings, err := q.run(ctx, session, query)
	if err != nil {
		return nil, err
	}
	l := &Listed{Warnings: warnings}
	room := session.Config.Limits.MaxResultChars - output.Size(l) - 200
	if q.Unbounded {
		room = int(session.Config.Limits.MaxReadBytes)
	}
	var shown int
	switch q.Form {
	case Files:
		l.Files = new(fileNames(session, found.Matches, room))
		shown = len(*l.Files)
	case Lines:
		l.Lines = new("")
		*l.Lines, shown = grepLines(session, found.Matches, room)
	}
	if l.Truncated = q.Form != Count && shown < found.Total; l.Truncated || q.Form == Count {
		l.InFiles = &found.Files
		if !query.Once {
			l.Total = &found.Total
		}
	}
	return l, nil
}

const maxListedMatches = 10_000

func fileNames(session *sandbox.Session, matches []executor.Match, room int) []string {
	names := []string{}
	for _, m := range matches {
		name := filepath.ToSlash(session.Show(m.Path))
		if room -= output.Size(name) + 1; room < 0 {
			break
		}
		names = append(names, name)
	}
	return names
}

// grepLines shows each line once, and counts the matches that fit.
func grepLines(session *sandbox.Session, matches []executor.Match, room int) (lines string, shown int) {
	var all strings.Builder
	done := 0 // the last line of this file that is shown
	for i, m := range matches {
		if i == 0 || matches[i-1].Path != m.Path {
			done = 0
		}
		if i+1 < len(matches) && matches[i+1].Path == m.Path {
			m.After = m.After[:min(len(m.After), matches[i+1].Line-m.Line-1)]
		}
		var entry strings.Builder
		for j, line := range slices.Concat(m.Before, []string{m.Text}, m.After) {
			number, mark := m.Line-len(m.Before)+j, "-"
			if number == m.Line {
				mark = ":"
			}
			if number > done {
				fmt.Fprintf(&entry, "%s%s%d%[2]s%[4]s\n", shownName(session, m.Path), mark, number, line)
				done = number
			}
		}
		if room -= output.Size(entry.String()) - len(`""`); room < 0 {
			return all.String(), i
		}
		all.WriteString(entry.String())
	}
	return all.String(), len(matches)
}

// shownName keeps a name with a line break from passing for two lines.
func shownName(session *sandbox.Session, path string) string {
	return text.OneLine(filepath.ToSlash(session.Show(path)))
}
