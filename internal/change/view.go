package change

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// View is how some ops are to be read.
type View struct {
	Ops     Ops
	Lines   map[string][]text.Range // by path: of that file, only the edits at these lines of its new version
	Summary bool                    // the digest, in place of the patch
}

const maxViewPaths = 1000

// Narrow returns a view of the ops at some paths: files, ranges of their lines, folders or globs. With none, it has all.
func (ops Ops) Narrow(scope *policy.Scope, paths []string) (View, error) {
	if len(paths) == 0 {
		return View{Ops: ops}, nil
	} else if len(paths) > maxViewPaths {
		return View{}, fault.OverLimit.Errorf("%d paths are past the limit of %d; give folders or globs", len(paths), maxViewPaths)
	}
	v, taken, whole := View{Lines: map[string][]text.Range{}}, make([]bool, len(ops)), map[string]bool{}
	for _, given := range paths {
		found, lines, err := ops.at(scope, given)
		if err != nil {
			return View{}, err
		}
		for _, i := range found {
			path := ops[i].Abs()
			taken[i], whole[path] = true, whole[path] || lines.IsAll()
			if v.Lines[path] = append(v.Lines[path], lines); whole[path] {
				delete(v.Lines, path)
			}
		}
	}
	for i, op := range ops {
		if taken[i] {
			v.Ops = append(v.Ops, op)
		}
	}
	return v, nil
}

// at returns the places of the ops that a caller's path names. A file or a folder of that very name wins.
func (ops Ops) at(scope *policy.Scope, given string) (found []int, lines text.Range, err error) {
	where := func(matches func(path string) bool) []int {
		for i, op := range ops {
			if matches(op.Abs()) {
				found = append(found, i)
			}
		}
		return found
	}
	abs, err := scope.Abs(given)
	if err != nil || where(func(path string) bool { return policy.Within(abs, path) }) != nil {
		return found, lines, err
	}
	file, lines, err := text.CutRange(abs)
	if err != nil || where(func(path string) bool { return path == file }) != nil {
		return found, lines, err
	}
	if err := bounded.Glob(given); err != nil {
		return nil, lines, err
	}
	dir, glob := doublestar.SplitPattern(filepath.ToSlash(given))
	base, _ := scope.Abs(filepath.FromSlash(dir)) // it took all of the path
	where(func(path string) bool {
		below, isBelow := strings.CutPrefix(path, base+string(filepath.Separator))
		return isBelow && doublestar.MatchUnvalidated(glob, filepath.ToSlash(below))
	})
	if found == nil {
		return nil, lines, fault.NotFound.Errorf("the change has no file at %q; it has %s", text.Shorten(given, 200), text.Some(ops.Files().Paths(), 3))
	}
	return found, text.Range{}, nil
}

// IsPatch reports whether the view is its ops' whole patch, which git can apply.
func (v View) IsPatch() bool { return !v.Summary && len(v.Lines) == 0 }

// WriteView writes a view that is no patch, with paths that start at root.
func (s *Store) WriteView(ctx context.Context, w io.Writer, v View, root string) error {
	if err := s.checkLines(ctx, v); err != nil {
		return err
	}
	if v.Summary {
		told, err := s.digestOf(ctx, v, root)
		if err == nil {
			_, err = io.WriteString(w, told)
		}
		return err
	}
	var patch strings.Builder
	for _, op := range v.Ops {
		var part strings.Builder
		if err := s.writePatch(ctx, &part, Ops{op}, root, OnlyUTF8, true); err != nil {
			return err
		}
		patch.WriteString(hunksAt(part.String(), v.Lines[op.Abs()]))
	}
	_, err := io.WriteString(w, patch.String())
	return err
}

// ViewFile returns the path of a file that holds what WriteView writes.
func (s *Store) ViewFile(ctx context.Context, v View, root string) (string, error) {
	return s.keptFile(v.Ops, fmt.Sprint(root, v.Summary, v.Lines), ".txt", func(w io.Writer) error { return s.WriteView(ctx, w, v, root) })
}

func (s *Store) checkLines(ctx context.Context, v View) error {
	for _, op := range v.Ops {
		for _, lines := range v.Lines[op.Abs()] {
			content, err := s.Content(ctx, op.New)
			if err == nil {
				_, err = lines.Cut(op.Path, string(content))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var hunkHeader = lazy.Compile(`^(?:# )?@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@`)

// hunksAt leaves of one file's patch the hunks that touch some lines or, with none, all.
func hunksAt(patch string, lines []text.Range) string {
	var kept strings.Builder
	isKept := true
	for line := range strings.Lines(patch) {
		if m := hunkHeader.FindStringSubmatch(line); m != nil && len(lines) > 0 {
			first, _ := strconv.Atoi(m[1]) // they are digits
			count, _ := strconv.Atoi(m[2])
			isKept = slices.ContainsFunc(lines, text.Range{First: first, Last: first + max(count-1, 0)}.Overlaps)
		}
		if isKept {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
