package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"understudy/executor"
	"understudy/internal/text"
)

// Search is the container's, below a real path of the scope that is by default the session's folder.
func (s *Session) Search(ctx context.Context, q executor.Query) (executor.Found, error) {
	q.Path = cmp.Or(q.Path, s.Dir)
	q.Root, q.Roots = s.Top(q.Path), s.Scope.Tops()
	if q.Root == "" { // a check runs around the roots
		q.Root, q.Roots = s.Scope.ShownAbove(q.Path), s.Scope.Shown()
	}
	if q.Asked == q.Root || q.Asked == s.Dir { // to name the project is not to ask for what it ignores
		q.Asked = ""
	}
	return s.Container.Search(ctx, q)
}

// maxLeftOut bounds the files that are listed only to say what a search left out.
const maxLeftOut = 1000

// folderKeepers are there only so that git has their folder.
var folderKeepers = []string{".gitignore", ".gitkeep", ".keep"}

// SearchAsAsked is Search for a caller's own glob or path. If that selects only files that git ignores,
// they count, since a log often is one. The notes say what was left out.
func (s *Session) SearchAsAsked(ctx context.Context, q executor.Query) (found executor.Found, notes []string, err error) {
	if q.Glob != "" || q.Asked != "" && q.Asked != s.Dir {
		if q.Ignored, notes, err = s.weighIgnored(ctx, q); err != nil {
			return found, nil, err
		}
	}
	if found, err = s.Search(ctx, q); found.Skipped > 0 {
		notes = append(notes, text.Count(found.Skipped, "file")+" could not be searched: unreadable, binary, past 16 MiB, or a link that leads out of the project or nowhere")
	}
	return found, notes, err
}

func (s *Session) weighIgnored(ctx context.Context, q executor.Query) (take bool, notes []string, err error) {
	q.Names, q.Count, q.Max, q.Pattern = true, true, maxLeftOut, ""
	usual, err := s.Search(ctx, q)
	if err != nil {
		return false, nil, err
	}
	if !slices.ContainsFunc(usual.Matches, func(m executor.Match) bool { return !slices.Contains(folderKeepers, filepath.Base(m.Path)) }) {
		return true, nil, nil
	}
	q.Ignored, q.Count, q.Max = true, false, usual.Total+maxLeftOut
	all, err := s.Search(ctx, q)
	if err != nil || usual.More || all.Total <= usual.Total {
		return false, nil, ctx.Err()
	}
	counted := map[string]bool{}
	for _, m := range usual.Matches {
		counted[m.Path] = true
	}
	left := slices.DeleteFunc(all.Matches, func(m executor.Match) bool { return counted[m.Path] })
	if len(left) == 0 { // the host has changed meanwhile
		return false, nil, nil
	}
	howMany := text.Count(len(left), "file")
	if all.More {
		howMany = "more than " + howMany
	}
	return false, []string{fmt.Sprintf("of those that match, git ignores %s, such as %s; name one, or its folder, to have it read", howMany, s.Show(left[0].Path))}, nil
}
