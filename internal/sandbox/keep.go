package sandbox

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/internal/sys/fault"
)

// Keep marks a path as written on purpose, so that it is staged even if git ignores it.
func (s *Session) Keep(path string) { s.kept = append(s.kept, path) }

const (
	maxKeepGlobs = 100
	maxKept      = 50_000
)

// KeepMatching is Keep for the files that match now, or will when the session stages. A glob starts at
// the session's folder, and a folder stands for all in it. What is denied is left out all the same.
func (s *Session) KeepMatching(ctx context.Context, globs []string) (err error) {
	if len(globs) > maxKeepGlobs {
		return fault.OverLimit.Errorf("keep has %d globs, past the limit of %d", len(globs), maxKeepGlobs)
	}
	before := s.keepGlobs
	defer func() {
		if err != nil {
			s.keepGlobs = before
		}
	}()
	for _, given := range globs {
		glob := path.Clean(strings.TrimPrefix(filepath.ToSlash(given), filepath.ToSlash(s.Dir)+"/"))
		if glob == "." || !filepath.IsLocal(glob) {
			return fmt.Errorf("keep: %q must name something in %s, such as dist or *.xml", given, s.Dir)
		}
		if !doublestar.ValidatePattern(AsNamed(s.Dir, glob)) {
			return fmt.Errorf("keep: %q is not a valid glob", given)
		}
		s.keepGlobs = append(s.keepGlobs, glob)
	}
	_, err = s.keepMatches(ctx)
	return err
}

func withAllBelow(dir, glob string) string { return fmt.Sprintf("{%s,%[1]s/**}", AsNamed(dir, glob)) }

// keepMatches returns the globs that match nothing.
func (s *Session) keepMatches(ctx context.Context) (unmatched []string, err error) {
	for _, glob := range s.keepGlobs {
		found, err := s.Search(ctx, executor.Query{Glob: withAllBelow(s.Dir, glob), Names: true, Entries: true, Ignored: true, Max: maxKept})
		switch {
		case err != nil:
			return nil, fmt.Errorf("keep: %w", err)
		case found.More:
			return nil, fault.OverLimit.Errorf("keep: more than %d files match %q", maxKept, glob)
		case len(found.Matches) == 0:
			unmatched = append(unmatched, glob)
		}
		for _, m := range found.Matches {
			s.Keep(m.Path)
		}
	}
	return unmatched, nil
}

// keepLast is keepMatches for the end of the work. If it fails, the work is staged as unfinished.
func (s *Session) keepLast(ctx context.Context) (unfinished string) {
	unmatched, err := s.keepMatches(ctx)
	if err != nil {
		return err.Error()
	}
	s.unmatched, s.kept = slices.Compact(unmatched), slices.Compact(slices.Sorted(slices.Values(s.kept)))
	return ""
}

// Unmatched warns of the globs to keep that matched nothing when it last staged.
func (s *Session) Unmatched() (warnings []string) {
	for _, glob := range s.unmatched {
		warnings = append(warnings, fmt.Sprintf("keep: no file matches %q", glob))
	}
	return warnings
}

// WantMatches fails if one of some globs that KeepMatching was just given matches nothing, and then forgets them.
func (s *Session) WantMatches(ctx context.Context, globs []string) error {
	unmatched, err := s.keepMatches(ctx)
	given := s.keepGlobs[len(s.keepGlobs)-len(globs):]
	if i := slices.IndexFunc(given, func(glob string) bool { return slices.Contains(unmatched, glob) }); i >= 0 {
		s.keepGlobs = s.keepGlobs[:len(s.keepGlobs)-len(globs)]
		return fmt.Errorf("keep: no file matches %q", globs[i])
	}
	return err
}
