package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, ",", `\,`, "!", `\!`)

// Literal returns the glob that matches only one path, which has slashes.
func Literal(path string) string { return globEscapes.Replace(path) }

// AsNamed escapes the start of a glob where that is a path which exists, such as app/[id]. A relative one starts at dir.
func AsNamed(dir, glob string) string {
	for end := len(glob); end > 0; end = strings.LastIndexByte(glob[:end], '/') {
		path := filepath.FromSlash(glob[:end])
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if _, err := os.Lstat(path); err == nil {
			return Literal(glob[:end]) + glob[end:]
		}
	}
	return glob
}

// Selector chooses files by their paths and, if Containing is set, by a text that they hold.
type Selector struct{ Glob, Containing string }

// Check says why it cannot be used.
func (sel Selector) Check() error {
	if strings.ContainsAny(sel.Containing, "\r\n") || len(sel.Containing) > maxContaining {
		return fmt.Errorf("containing must be one line, of at most %d bytes", maxContaining)
	}
	return nil
}

const maxContaining = 500

// Narrow turns a search for files into one for those that hold the text.
func (sel Selector) Narrow(q executor.Query) executor.Query {
	if sel.Containing != "" {
		q.Names, q.Once, q.Pattern = false, true, text.LiteralPattern(sel.Containing)
	}
	return q
}

func (sel Selector) String() string {
	if sel.Containing == "" {
		return strconv.Quote(sel.Glob)
	}
	return fmt.Sprintf("%q with the text %q", sel.Glob, sel.Containing)
}

// Glob lists the container's files that match, in order. A relative glob starts at each root.
// Which of those that git ignores count is as for SearchAsAsked.
func (s *Session) Glob(ctx context.Context, glob Selector) (paths []string, note string, err error) {
	if err := glob.Check(); err != nil {
		return nil, "", err
	}
	limit := s.Config.Limits.MaxGlobMatches
	var notes []string
	for _, root := range s.Scope.Roots() {
		base, pattern := doublestar.SplitPattern(AsNamed(root.Path, filepath.ToSlash(glob.Glob)))
		dir := filepath.FromSlash(base)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(root.Path, dir)
		}
		dir, kind, err := s.Resolve(ctx, dir)
		if err != nil {
			return nil, "", err
		} else if kind != executor.Dir {
			continue
		}
		q := executor.Query{Path: dir, Glob: pattern, Max: limit, Names: true}
		if slices.Contains([]string{"*", "**", "**/*"}, pattern) {
			q.Asked = dir
		}
		found, more, err := s.SearchAsAsked(ctx, glob.Narrow(q))
		if err != nil {
			return nil, "", err
		}
		for _, m := range found.Matches {
			paths = append(paths, m.Path)
		}
		slices.Sort(paths)
		if paths = slices.Compact(paths); found.More || len(paths) > limit {
			return nil, "", fault.OverLimit.Errorf("more than %d files match %s; narrow it, or raise limits.max_glob_matches", limit, glob)
		}
		notes = append(notes, more...)
	}
	if len(paths) == 0 {
		return nil, "", fmt.Errorf("no file matches %s; ** stands for any folders, and denied files never match", glob)
	}
	return paths, strings.Join(notes, "; "), nil
}

const maxNamed = 50_000

// Named finds the files in the session's folder that have one of names. It returns them by name, and relative to that folder.
func (s *Session) Named(ctx context.Context, names map[string]bool) (map[string][]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	found, err := s.Search(ctx, executor.Query{Names: true, Named: names, Max: maxNamed})
	files := map[string][]string{}
	for _, m := range found.Matches {
		name := filepath.Base(m.Path)
		files[name] = append(files[name], filepath.ToSlash(s.Show(m.Path)))
	}
	return files, err
}

// Matched is the files of a map_files.
type Matched struct {
	Paths    []string
	All      int // that match
	Warnings []string
}

// MapFiles returns the files that match. Unless most asks for only the first so many, more than limits.max_map_files are an error.
func (s *Session) MapFiles(ctx context.Context, glob Selector, most int) (m Matched, err error) {
	if most < 0 {
		return m, errors.New("max_files must be more than 0")
	}
	paths, note, err := s.Glob(ctx, glob)
	if err != nil {
		return m, err
	}
	m.Paths, m.All = paths, len(paths)
	if note != "" {
		m.Warnings = []string{note}
	}
	if most > 0 && len(paths) > most {
		m.Paths = paths[:most]
		m.Warnings = append(m.Warnings, fmt.Sprintf("%d files match, and max_files takes the first %d; the next is %s", len(paths), most, s.Show(paths[most])))
	}
	if limit := s.Config.Limits.MaxMapFiles; len(m.Paths) > limit {
		return Matched{}, fault.OverLimit.Errorf("%d files match %s, past the limit of %d; narrow the glob, or raise limits.max_map_files", len(paths), glob, limit)
	}
	return m, nil
}

// Capped reports whether max_files left some out.
func (m Matched) Capped() bool { return len(m.Paths) < m.All }
