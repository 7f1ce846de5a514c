package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/internal/sys/bounded"
)

// swap carries out one commit on the host. It writes every new entry under a
// spare name, and then only renames: the old entry aside, the new one into
// place. So the way back needs no free space, and can be read off the tree.
type swap struct {
	store *Store
	tree  *tree
	steps Ops
	spare []string // for each step, the start of its two spare names

	folders []workFolder
}

const newSuffix, oldSuffix = ".new", ".old"

const maxWorkers = 8

func (s *Store) newSwap(t *tree, commitID string, steps Ops) *swap {
	w := &swap{store: s, tree: t, steps: slices.Clone(steps), spare: make([]string, len(steps))}
	still := make(map[[2]string]string, len(steps)) // for each step, the nearest folder above it that none moves
	for i, step := range steps {
		dir := path.Dir(step.Path)
		if above, moves := still[[2]string{step.Root, dir}]; moves {
			dir = above
		}
		still[[2]string{step.Root, step.Path}] = dir
		w.spare[i] = path.Join(dir, fmt.Sprintf(".understudy-%s-%d", strings.TrimPrefix(commitID, CommitPrefix), i))
	}
	return w
}

// prepare puts every new entry on disk under its spare name.
func (w *swap) prepare(ctx context.Context) error {
	if err := w.openFolders(); err != nil {
		return err
	}
	if err := w.each(runtime.GOMAXPROCS(0), func(w *swap, i int) error { return w.did(w.steps[i], w.writeSpare(ctx, i)) }); err != nil {
		return err
	}
	return errors.Join(w.openFolders(), w.sync()) // those that are new
}

// forward leaves a prepared tree all new, and on disk.
func (w *swap) forward(seen []fs.FileInfo) error {
	inPlace := func(step Op) bool { return hasContent(step.Old) && hasContent(step.New) }
	for i, step := range slices.Backward(w.steps) {
		if !inPlace(step) {
			if err := w.did(step, w.moveAside(i, seen[i])); err != nil {
				return err
			}
		}
	}
	for i, step := range w.steps {
		if !inPlace(step) && step.New.Type != executor.Absent {
			if err := w.moveIn(i); err != nil {
				return err
			}
		}
	}
	err := w.each(runtime.GOMAXPROCS(0), func(w *swap, i int) error {
		if !inPlace(w.steps[i]) {
			return nil
		}
		if err := w.did(w.steps[i], w.moveAside(i, seen[i])); err != nil {
			return err
		}
		return w.moveIn(i) // the file is missing only between two renames
	})
	if err != nil {
		return err
	}
	if w.followFolders() || len(w.lostFolders()) > 0 { // an undo would look in the old place
		return errFolderMoved
	}
	return w.sync()
}

func (w *swap) moveIn(i int) error {
	return w.did(w.steps[i], w.rename(w.steps[i], w.spare[i]+newSuffix, w.steps[i].Path))
}

// each does work that steps can do in any order. A large commit shares it among workers, each with a tree of its own.
func (w *swap) each(workers int, do func(w *swap, i int) error) error {
	some := func(w *swap, from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			err = do(w, i)
		}
		return err
	}
	if len(w.steps) <= syncEachUpTo {
		return some(w, 0, len(w.steps))
	}
	defer w.tree.forget()
	workers = min(workers, maxWorkers)
	var all errgroup.Group
	for n := range workers {
		all.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			own := *w
			own.tree = newTree()
			defer own.tree.close()
			return some(&own, n*len(w.steps)/workers, (n+1)*len(w.steps)/workers)
		})
	}
	return all.Wait()
}

func (w *swap) did(step Op, err error) error {
	if err == nil && w.store.afterStep != nil {
		err = w.store.afterStep()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", step.Abs(), err)
	}
	return nil
}

func (w *swap) writeSpare(ctx context.Context, i int) error {
	step := w.steps[i]
	if step.New.Type == executor.Absent {
		return nil
	}
	content, err := w.store.Content(ctx, step.New)
	if err != nil {
		return err
	}
	dir, err := w.tree.folder(step.Root, path.Dir(w.spare[i]))
	if dir == nil {
		return errors.Join(errChanged, err)
	}
	name := path.Base(w.spare[i]) + newSuffix
	switch step.New.Type {
	case executor.Dir:
		return makeFolder(dir, name, step)
	case executor.Symlink:
		if err := dir.Symlink(string(content), name); err != nil {
			return err
		}
		return dressLink(dir, name, step.newCarried)
	}
	return writeFile(dir, name, content, step, len(w.steps) <= syncEachUpTo)
}

func makeFolder(dir *os.Root, name string, step Op) error {
	if err := dir.Mkdir(name, 0o700); err != nil {
		return err
	}
	f, err := dir.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dress(dir, f, step.New.Mode, step.newCarried), f.Close())
}

func writeFile(dir *os.Root, name string, content []byte, step Op, sync bool) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600) // O_NONBLOCK spares four calls of fcntl
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil {
		err = dress(dir, f, step.New.Mode, step.newCarried)
	}
	if err == nil && sync {
		err = syncFile(f)
	}
	return errors.Join(err, f.Close())
}

var errChanged = errors.New("it changed while the commit was under way")

// moveAside checks the entry after it has moved it, when no editor can still find it.
func (w *swap) moveAside(i int, seen fs.FileInfo) error {
	step, aside := w.steps[i], w.spare[i]+oldSuffix
	if step.Old.Type == executor.Absent {
		return nil
	}
	if err := w.rename(step, step.Path, aside); err != nil {
		return err
	}
	moved, err := w.tree.look(step.Root, aside)
	var inside []string
	if moved.typ() == executor.Dir {
		inside, err = w.tree.names(step.Root, aside)
	}
	if err == nil && (!moved.unchanged(seen) || len(inside) > 0) {
		return errChanged
	}
	return err
}

// rename moves an entry to a name that is free.
func (w *swap) rename(step Op, from, to string) error {
	source, err := w.tree.look(step.Root, from)
	if err != nil {
		return err
	}
	if source.info == nil {
		return errChanged
	}
	var sourceDir *os.File // the tree may close its own at the next look
	if path.Dir(from) != path.Dir(to) {
		if sourceDir, err = source.dir.Open("."); err != nil {
			return err
		}
		defer sourceDir.Close()
	}
	target, err := w.tree.look(step.Root, to)
	if err != nil {
		return err
	}
	if target.dir == nil || target.info != nil {
		return errChanged
	}
	if source.info.IsDir() {
		defer w.tree.forgetBelow(step.Root, from)
		defer w.tree.forgetBelow(step.Root, to)
	}
	if sourceDir == nil {
		return target.dir.Rename(path.Base(from), path.Base(to))
	}
	return withFile(target.dir, func(targetDir *os.File) error {
		return renameAcross(w.tree.roots[step.Root], sourceDir, from, targetDir, to)
	})
}

// sync puts the renames, and the files that were not synced one by one, on disk.
func (w *swap) sync() error {
	done := map[[2]string]bool{}
	for i, step := range w.steps {
		dirs, flush := []string{path.Dir(step.Path), path.Dir(w.spare[i])}, syncFolder
		if len(w.steps) > syncEachUpTo {
			dirs, flush = []string{"."}, syncFileSystem
		}
		for _, dir := range dirs {
			if done[[2]string{step.Root, dir}] {
				continue
			}
			done[[2]string{step.Root, dir}] = true
			folder, err := w.tree.folder(step.Root, dir)
			if folder != nil {
				err = withFile(folder, flush)
			}
			if err != nil {
				return fmt.Errorf("sync %s: %w", step.Root, err)
			}
		}
	}
	return nil
}

func withFile(dir *os.Root, use func(*os.File) error) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}

// tidy removes the spare entries with the given suffixes.
func (w *swap) tidy(suffixes ...string) error {
	return w.each(maxWorkers, func(w *swap, i int) (err error) { // a removal mostly waits for the disk
		for _, suffix := range suffixes {
			err = errors.Join(err, w.remove(w.steps[i].Root, w.spare[i]+suffix))
		}
		return err
	})
}

func (w *swap) remove(root, name string) error {
	e, err := w.tree.look(root, name)
	if e.info == nil {
		return err
	}
	if e.info.IsDir() {
		defer w.tree.forgetBelow(root, name)
	}
	return e.dir.Remove(e.info.Name())
}
