package stage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/policy"
)

func (t *tree) write(ctx context.Context, w Write) error {
	info, err := t.file(ctx, w.Path)
	if err != nil {
		return err
	}
	if t.touched[info.Path] {
		return fmt.Errorf("%s is written whole, and so cannot be named again in writes, or with a range", w.Path)
	}
	content := w.Content
	if info.Type == executor.File {
		old, err := t.ReadFile(ctx, info.Path, int64(t.Config.Limits.MaxReadBytes))
		if err != nil {
			return err
		}
		if content, err = inPlaceOf(string(old), content); err != nil {
			return fmt.Errorf("%s: %w", w.Path, err)
		}
	}
	return t.put(ctx, info.Path, executor.File, 0, content)
}

// inPlaceOf returns content with the line ends and the byte order mark of the text that it replaces.
func inPlaceOf(old, content string) (string, error) {
	switch {
	case text.IsBinary([]byte(old)):
		return content, nil
	case !utf8.ValidString(old) && strings.ContainsRune(content, utf8.RuneError):
		return "", errNotUTF8
	}
	return edit.KeepEncoding(old, content), edit.Whole(old, content)
}

var errNotUTF8 = fmt.Errorf("it is not UTF-8, and the new text has %c in place of its other characters; use edits", utf8.RuneError)

// numberedEdit has its place in the request, counted from 1.
type numberedEdit struct {
	Edit
	number int
}

func (e numberedEdit) apply(content string) (string, error) {
	edited, _, err := edit.Apply(content, []edit.Hunk{{Search: e.Search, Replace: e.Replace}})
	if err != nil {
		return "", fmt.Errorf("edit %d, of %s: %s", e.number, e.Path, strings.TrimPrefix(err.Error(), "edit 1: "))
	}
	return edited, nil
}

func (t *tree) edit(ctx context.Context, e numberedEdit) error {
	return t.rewrite(ctx, e.Path, e.apply)
}

func (t *tree) rewrite(ctx context.Context, name string, anew func(old string) (string, error)) error {
	info, err := t.file(ctx, name)
	if err != nil {
		return err
	}
	old, err := t.ReadToEdit(ctx, info.Path)
	if err != nil {
		return err
	}
	content, err := anew(old)
	if err != nil {
		return err
	}
	return t.put(ctx, info.Path, executor.File, 0, content)
}

func (t *tree) delete(ctx context.Context, name string) error {
	info, err := t.entry(ctx, name)
	if err != nil {
		return err
	}
	if info.Type == executor.Absent {
		return fmt.Errorf("%s does not exist", name)
	}
	holds := func(path string) bool { return policy.Within(info.Path, path) }
	if t.touched[info.Path] || info.Type == executor.Dir && slices.ContainsFunc(slices.Collect(maps.Keys(t.touched)), holds) {
		return fmt.Errorf("%s is both changed and deleted", name)
	}
	return t.remove(ctx, info.Path)
}

// part is what is to become of some lines.
type part struct {
	lines text.Range
	write *Write
	edits []numberedEdit
}

// applyRanges makes the writes and edits that name lines, all of which count as they were before. It returns the others.
func (t *tree) applyRanges(ctx context.Context, req Request) (writes []Write, edits []numberedEdit, err error) {
	parts := map[string][]part{}
	add := func(name string, p part) (isRanged bool, err error) {
		if name, p.lines, err = t.CutRange(ctx, name); err != nil || p.lines.IsAll() {
			return false, err
		}
		info, err := t.file(ctx, name)
		if err == nil {
			parts[info.Path], err = withPart(parts[info.Path], p, name)
		}
		return true, err
	}
	for _, w := range req.Writes {
		if isRanged, err := add(w.Path, part{write: &w}); err != nil {
			return nil, nil, err
		} else if !isRanged {
			writes = append(writes, w)
		}
	}
	for i, given := range req.Edits {
		e := numberedEdit{given, i + 1}
		if isRanged, err := add(e.Path, part{edits: []numberedEdit{e}}); err != nil {
			return nil, nil, err
		} else if !isRanged {
			edits = append(edits, e)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(parts)) {
		if err := t.rewrite(ctx, path, func(old string) (string, error) { return applyParts(t.Show(path), old, parts[path]) }); err != nil {
			return nil, nil, err
		}
	}
	return writes, edits, nil
}

// withPart lets several edits share one range, and refuses any other overlap.
func withPart(parts []part, p part, name string) ([]part, error) {
	i := slices.IndexFunc(parts, func(other part) bool { return other.lines.Overlaps(p.lines) })
	switch {
	case i < 0:
		return append(parts, p), nil
	case parts[i].lines != p.lines || parts[i].write != nil || p.write != nil:
		return nil, fmt.Errorf("%s and %s overlap", parts[i].lines.Of(name), p.lines.Of(name))
	}
	parts[i].edits = append(parts[i].edits, p.edits...)
	return parts, nil
}

// applyParts works from the end, so that no line moves before its turn.
func applyParts(name, content string, parts []part) (string, error) {
	slices.SortFunc(parts, func(a, b part) int { return b.lines.First - a.lines.First })
	for _, p := range parts {
		excerpt, err := p.lines.Cut(name, content)
		if err != nil {
			return "", err
		}
		lines, err := p.apply(excerpt.Text)
		if err != nil {
			return "", err
		}
		content = edit.KeepEncoding(content, excerpt.With(lines))
	}
	return content, nil
}

func (p part) apply(lines string) (_ string, err error) {
	if p.write == nil {
		for _, e := range p.edits {
			if lines, err = e.apply(lines); err != nil {
				return "", err
			}
		}
		return lines, nil
	}
	content := p.write.Content
	if content != "" && strings.HasSuffix(lines, "\n") && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	if content, err = inPlaceOf(lines, content); err != nil {
		return "", fmt.Errorf("%s: %w", p.write.Path, err)
	}
	return content, nil
}
