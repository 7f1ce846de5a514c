package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/internal/text/edit"
)

type readArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty" jsonschema:"counted from 1"`
	EndLine   int    `json:"end_line,omitempty"`
	SkipBytes int    `json:"skip_bytes,omitempty" jsonschema:"only to go on in a very long line"`
}

// readFile returns lines with no numbers, which a model would copy into its edits.
func (w *workspace) readFile(ctx context.Context, args readArgs) (string, error) {
	if name, lines, err := w.CutRange(ctx, w.inDir(args.Path)); err == nil && !lines.IsAll() {
		args.Path, args.StartLine, args.EndLine = name, lines.First, lines.Last
	}
	info, err := w.existingFile(ctx, args.Path)
	if err != nil {
		return "", err
	}
	content, _, err := w.ReadText(ctx, info.Path)
	if err != nil {
		return "", err
	}
	lines := text.Lines(edit.Plain(content))
	if len(lines) == 0 {
		return "(the file is empty)", nil
	}
	first, last := max(args.StartLine, 1), len(lines)
	if args.EndLine > 0 {
		last = min(args.EndLine, last)
	}
	if first > last {
		return "", fmt.Errorf("there are no such lines: the file has lines 1 to %d", len(lines))
	}
	skip, limit := min(max(args.SkipBytes, 0), len(lines[first-1])), w.limit
	page := lines[first-1][skip:]
	if len(page) > limit {
		page = text.Head(page, limit)
		return fmt.Sprintf("%s\n[line %d goes on: read it with start_line %d and skip_bytes %d]", page, first, first, skip+len(page)), nil
	}
	end := first
	for size := len(page); end < last && size+len(lines[end]) <= limit; end++ {
		size += len(lines[end])
	}
	page += strings.Join(lines[first:end], "")
	switch {
	case end < len(lines):
		return fmt.Sprintf("%s[lines %d-%d of %d: read on with start_line %d]", page, first, end, len(lines), end+1), nil
	case first > 1:
		return fmt.Sprintf("%s\n[lines %d-%d of %d]", strings.TrimSuffix(page, "\n"), first, end, len(lines)), nil
	}
	return page, nil
}

type listArgs struct {
	Path string `json:"path,omitempty"`
}

func (w *workspace) listDir(ctx context.Context, args listArgs) (string, error) {
	info, err := w.target(ctx, args.Path)
	if err != nil {
		return "", err
	}
	return w.listing(ctx, info.Path, w.limit)
}

type searchArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty" jsonschema:"a folder or file to search"`
	Glob    string `json:"glob,omitempty" jsonschema:"such as *.go"`
}

const maxMatches = 100

func (w *workspace) searchFiles(ctx context.Context, args searchArgs) (string, error) {
	info, err := w.target(ctx, args.Path)
	if err != nil {
		return "", err
	}
	if info.Type == executor.Absent {
		return "", w.missing(info.Path)
	}
	found, notes, err := w.SearchAsAsked(ctx, executor.Query{Path: info.Path, Asked: info.Path, Pattern: args.Pattern, Glob: sandbox.AsNamed(info.Path, args.Glob), AnyDepth: true, Max: maxMatches})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, m := range found.Matches {
		line := fmt.Sprintf("%s:%d: %s\n", w.Show(m.Path), m.Line, m.Text)
		if b.Len()+len(line) > w.limit {
			found.More = true
			break
		}
		b.WriteString(line)
	}
	said := cmp.Or(b.String(), "No line matches.\n")
	if found.More {
		said += "[more lines match: narrow the pattern, path or glob]\n"
	}
	for _, note := range notes {
		said += "[" + note + "]\n"
	}
	return said, nil
}
