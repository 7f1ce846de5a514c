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

	"github.com/yuin/goldmark/ast"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/markdown"
	"understudy/internal/text/rank"
)

// DocsQuery asks for a topic, a file, a topic in a file, or with neither for the start of the README.
type DocsQuery struct {
	Topic, Path string
	MaxChars    int // zero: 8000
}

// Section is the text under one heading.
type Section struct {
	Path    string `json:"path"`
	Heading string `json:"heading"`
	Content string `json:"content"`
}

// Docs is the answer to a DocsQuery.
type Docs struct {
	Workspace string    `json:"workspace"`
	Sections  []Section `json:"sections"`
	Available []string  `json:"available_docs"`
	Warnings  []string  `json:"warnings,omitempty"`
}

const (
	docsGlob    = "{README*,readme*,*.{md,mdx,rst,adoc},{docs,doc,documentation}/**/*.{md,mdx,markdown,rst,adoc,txt}}"
	maxDocs     = 5000
	maxDocBytes = 32 << 20 // of all that one call reads
	maxDocLines = 500_000  // likewise
	maxListed   = 60
)

// GetDocs returns the sections of the project's docs that best answer q.
func GetDocs(ctx context.Context, session *sandbox.Session, workspace string, q DocsQuery) (*Docs, error) {
	if q.MaxChars = cmp.Or(q.MaxChars, 8000); q.MaxChars < 200 || q.MaxChars > 50_000 || len(q.Topic) > 1000 {
		return nil, errors.New("max_chars must be from 200 to 50000, and topic a few words")
	}
	found, err := session.Search(ctx, executor.Query{Glob: docsGlob, Names: true, Max: maxDocs, Count: true})
	if err != nil {
		return nil, err
	}
	docs, files := &Docs{Workspace: workspace, Warnings: session.Warnings()}, []string{}
	for _, m := range found.Matches {
		files = append(files, filepath.ToSlash(session.Show(m.Path)))
	}
	slices.SortStableFunc(files, func(a, b string) int { return prominence(a) - prominence(b) })
	if docs.Available = files[:min(len(files), maxListed)]; found.Total > maxListed {
		docs.Warnings = append(docs.Warnings, fmt.Sprintf("available_docs lists %d of %d; a topic searches the first %d", maxListed, found.Total, len(files)))
	}
	most := 3
	switch q.Topic = strings.TrimSpace(q.Topic); {
	case q.Path != "" && q.Topic != "":
		files, most = []string{q.Path}, 1
	case q.Path != "":
		files, most = []string{q.Path}, maxDocs
	case q.Topic == "":
		files, most = files[:min(len(files), 1)], 2
	}
	sections, err := docs.read(ctx, session, files)
	if err != nil {
		return nil, err
	}
	if q.Topic != "" {
		hits := rank.Best(q.Topic, sections, func(s Section) rank.Text { return rank.Text{Title: s.Heading, Summary: s.Path, Body: s.Content} })
		sections = nil
		for _, hit := range hits {
			sections = append(sections, hit.Item)
		}
	}
	docs.keep(sections[:min(len(sections), most)], q.MaxChars)
	return docs, nil
}

func prominence(file string) int {
	if strings.HasPrefix(strings.ToLower(file), "readme") {
		return len(file) - 1000 // before its translations
	}
	return strings.Count(file, "/")
}

// read fails only for a single file. Of several, one that cannot be read is a warning.
func (d *Docs) read(ctx context.Context, session *sandbox.Session, files []string) (sections []Section, err error) {
	room, lines := int64(maxDocBytes), 0
	for i, name := range files {
		if room < 0 {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s, from %s on, were not read: the docs are past %d MiB", text.Count(len(files)-i, "file"), name, maxDocBytes>>20))
			break
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(session.Dir, name)
		}
		passage, err := session.ReadNamed(ctx, name)
		file, content, size := passage.Path, passage.Text, int64(len(passage.Text))
		if n := strings.Count(content, "\n"); lines+n > maxDocLines {
			content, err = "", fault.OverLimit.Errorf("%s was not read: it would take the docs past the limit of %d lines", name, maxDocLines)
		} else {
			lines += n
		}
		if err != nil && (len(files) == 1 || ctx.Err() != nil) {
			return nil, err
		} else if err != nil {
			d.Warnings = append(d.Warnings, err.Error())
		}
		sections, room = append(sections, split(filepath.ToSlash(session.Show(file)), content)...), room-size
	}
	return sections, nil
}

// split cuts at Markdown's headings, whose underlined form is also reStructuredText's.
func split(file, content string) (sections []Section) {
	content = strings.ReplaceAll(content, "\r\n", "\n")
	heading, start := path.Base(file), 0
	add := func(end int) {
		if body := strings.TrimSpace(content[start:end]); body != "" {
			sections = append(sections, Section{file, heading, body})
		}
	}
	for h := range markdown.Of[*ast.Heading]([]byte(content)) {
		if h.Lines().Len() > 0 {
			title := h.Lines().At(h.Lines().Len() - 1)
			at := strings.LastIndexByte(content[:title.Start], '\n') + 1
			add(at)
			heading, start = text.Shorten(strings.TrimSpace(content[title.Start:title.Stop]), 200), at
		}
	}
	add(len(content))
	return sections
}

func (d *Docs) keep(sections []Section, room int) {
	d.Sections = []Section{}
	for i, s := range sections {
		if room <= 0 {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s, from %q on, did not fit max_chars; ask for one by topic", text.Count(len(sections)-i, "section"), s.Heading))
			break
		}
		chars := []rune(s.Content)
		if len(chars) > room {
			s.Content = fmt.Sprintf("%s…[truncated %d chars]", string(chars[:room]), len(chars)-room)
		}
		d.Sections, room = append(d.Sections, s), room-len(chars)
	}
	if len(sections) == 0 {
		d.Warnings = append(d.Warnings, "no section answers that; give other words, or a path from available_docs")
	}
}
