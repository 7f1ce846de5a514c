//go:build linux

package layer

import (
	"errors"
	"testing"

	"understudy/executor/internal/history"
	"understudy/executor/internal/shelf"
	"understudy/internal/dev/testkit"
)

func TestGitIsNotCopiedByAnOlderScan(t *testing.T) {
	testkit.NeedPrograms(t, "git")
	for _, link := range []string{"ln -s", "ln"} {
		root, kept := testkit.Dir(t), testkit.Dir(t)
		scope := testkit.Scope(t, root)
		var scanner Scanner
		opts := ScanOptions{Shelf: func() (shelf.Shelf, error) { return shelf.Shelf(kept), nil }}
		scan := func() ([]*Tree, error) {
			return scanner.Scan(t.Context(), scope, scope.Shown(), opts)
		}
		testkit.Shell(t, root, `git init -q; echo a >a; git add a; git commit -qm first`)
		before, err := scan()
		testkit.Check(t, err)

		secret := testkit.Shell(t, root, `echo SECRET >target; `+link+` target .env; git add -f .; git commit -qm linked; git rev-parse HEAD:target | cut -c3-`)
		if err := CopyGit(t.Context(), new(history.Copier), before, scan, opts.Shelf); !errors.Is(err, ErrOutdated) {
			t.Errorf("%s: got %v", link, err)
		}
		testkit.Equal(t, testkit.Shell(t, kept, `find . -name $1`, secret), "")

		after, err := scan()
		testkit.Check(t, err)
		testkit.Check(t, CopyGit(t.Context(), new(history.Copier), after, scan, opts.Shelf))
	}
}
