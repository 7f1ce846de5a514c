package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/internal/text"
)

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, ",", `\,`, "!", `\!`)

// Literal returns the glob that matches only one path, which has slashes.
func Literal(path string) string { return globEscapes.Replace(path) }

// Glob lists the container's files that match, in order. A relative glob starts at each root. Those that git
// ignores count only if no other matches, since a log often is one; if some are left out, note says so.
func (s *Session) Glob(ctx context.Context, glob string) (paths []string, note string, err error) {
	paths, err = s.glob(ctx, glob, false)
	if err != nil {
		return nil, "", err
	}
	all, err := s.glob(ctx, glob, true)
	switch {
	case len(paths) == 0 && len(all) == 0 && err == nil:
		return nil, "", fmt.Errorf("no file matches %q; ** stands for any folders, and denied files never match", glob)
	case len(paths) == 0:
		return all, "", err
	case err != nil:
		note = fmt.Sprintf("files that match %q and that git ignores were left out", glob)
	case len(all) > len(paths):
		all = slices.DeleteFunc(all, func(path string) bool { return slices.Contains(paths, path) })
		note = fmt.Sprintf("of those that match %q, git ignores %s, such as %s; they were left out", glob, text.Count(len(all), "file"), s.Show(all[0]))
	}
	return paths, note, nil
}

func (s *Session) glob(ctx context.Context, glob string, ignored bool) (paths []string, err error) {
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(glob))
	limit := s.Config.Limits.MaxGlobMatches
	for _, root := range s.Scope.Roots() {
		dir := filepath.FromSlash(base)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(root.Path, dir)
		}
		dir, kind, err := s.Resolve(ctx, dir)
		if err != nil {
			return nil, err
		} else if kind != executor.Dir {
			continue
		}
		found, err := s.Search(ctx, executor.Query{Path: dir, Glob: pattern, Max: limit, Names: true, Ignored: ignored})
		if err != nil {
			return nil, err
		}
		for _, m := range found.Matches {
			paths = append(paths, m.Path)
		}
		slices.Sort(paths)
		if paths = slices.Compact(paths); found.More || len(paths) > limit {
			return nil, fmt.Errorf("more than %d files match %q; narrow it, or raise limits.max_glob_matches", limit, glob)
		}
	}
	return paths, nil
}

// Search is the container's, below a real path of the scope that is by default the session's folder.
func (s *Session) Search(ctx context.Context, q executor.Query) (executor.Found, error) {
	q.Path = cmp.Or(q.Path, s.Dir)
	q.Root = s.Top(q.Path)
	return s.Container.Search(ctx, q)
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
	Capped   bool
	Warnings []string
}

// MapFiles returns the first files that match: at most limits.max_map_files, and at most most unless that is zero.
func (s *Session) MapFiles(ctx context.Context, glob string, most int) (m Matched, err error) {
	if most < 0 {
		return m, errors.New("max_files must be more than 0")
	}
	var note string
	if m.Paths, note, err = s.Glob(ctx, glob); note != "" {
		m.Warnings = []string{note}
	}
	limit := s.Config.Limits.MaxMapFiles
	if most = min(cmp.Or(most, limit), limit); len(m.Paths) > most {
		m.Warnings = append(m.Warnings, fmt.Sprintf("%d files match, and only the first %d were taken (max_files, limits.max_map_files); the next is %s", len(m.Paths), most, s.Show(m.Paths[most])))
		m.Paths, m.Capped = m.Paths[:most], true
	}
	return m, err
}
