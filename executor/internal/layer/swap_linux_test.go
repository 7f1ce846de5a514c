package layer

import (
	"context"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"understudy/executor/internal/history"
	"understudy/executor/internal/shelf"
	"understudy/internal/dev/testkit"
)

// A mask holds content of its own: settings without their tokens, and copies of git's folders.
func TestAMaskTakesNothingThroughALinkThatIsSwappedIn(t *testing.T) {
	testkit.NeedPrograms(t, "git")
	for _, target := range []string{"../outside", "secrets"} {
		dir := testkit.Dir(t)
		root := dir + "/root"
		testkit.Tree{
			"root/swapped/.npmrc": "_auth=x\nfund=false", "root/swapped/file": "public", "root/spare": testkit.Link + target,
			"root/" + target + "/.npmrc": "_auth=x\nfund=SECRET", "root/" + target + "/file": "SECRET",
		}.Write(t, dir)
		commit := `cd "$1"; git init -q; git add file; git commit -qm first; git branch "$2"; git rev-parse HEAD:file | cut -c3-`
		testkit.Shell(t, root, commit, "swapped", "public")
		secretObject := testkit.Shell(t, root, commit, target, "SECRET")
		scope := testkit.Scope(t, root)
		kept := shelf.Shelf(testkit.Dir(t))
		stop := keepSwapping(t.Context(), root+"/swapped", root+"/spare")
		for range 300 {
			trees, err := new(Scanner).Scan(t.Context(), scope, []string{root}, ScanOptions{})
			testkit.Check(t, err)
			for path, content := range trees[0].Mask.Replace {
				testkit.Equal(t, path+": "+string(content), path+": \nfund=false")
			}
			_ = CopyGit(t.Context(), new(history.Copier), trees, func() ([]*Tree, error) { return trees, nil }, func() (shelf.Shelf, error) { return kept, nil }) // it may find its folder gone
		}
		stop()
		testkit.Equal(t, testkit.Shell(t, string(kept), `find . -name secrets -prune -o \( -name SECRET -o -name $1 \) -print`, secretObject), "")
	}
}

func keepSwapping(ctx context.Context, a, b string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var swapping sync.WaitGroup
	swapping.Go(func() {
		for pause := (unix.Timespec{Nsec: 20_000}); ctx.Err() == nil; _ = unix.Nanosleep(&pause, nil) {
			_ = unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
		}
	})
	return func() {
		cancel()
		swapping.Wait()
	}
}
