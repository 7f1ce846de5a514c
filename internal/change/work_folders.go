package change

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"understudy/executor"
	"understudy/internal/state"
	"understudy/internal/sys/inode"
)

// workFolder is one that a commit leaves in place, and keeps spare names in. The user may move it meanwhile, and it may be read-only.
type workFolder struct {
	step       int // the first that uses it
	identity   string
	isReadOnly bool // and this user owns it
}

const ownerWrites = 0o200

// whereIs returns a work folder's root, and its path there.
func (w *swap) whereIs(f workFolder) (root, dir string) {
	return w.steps[f.step].Root, path.Dir(w.spare[f.step])
}

// findFolders refuses one that this user can in no way write in.
func (w *swap) findFolders() error {
	seen := map[[2]string]bool{}
	for i := range w.steps {
		f := workFolder{step: i}
		root, dir := w.whereIs(f)
		if seen[[2]string{root, dir}] {
			continue
		}
		seen[[2]string{root, dir}] = true
		abs := filepath.Join(root, dir)
		info, err := os.Lstat(abs)
		if err != nil {
			return fmt.Errorf("%s: %w", abs, errChanged)
		}
		f.identity, f.isReadOnly = inode.Identity(abs), !mayWriteIn(abs)
		if canBeOpened := inode.Of(info).UID == os.Geteuid() && info.Mode()&ownerWrites == 0; f.isReadOnly && !canBeOpened {
			return fmt.Errorf("%s cannot be replaced at one stroke, since you may not write in the folder %s; get that right, or apply the patch of `diff`", w.steps[i].Abs(), abs)
		}
		w.folders = append(w.folders, f)
	}
	return nil
}

func insertFolders(ctx context.Context, tx *sql.Tx, owner string, folders []workFolder) error {
	for _, f := range folders {
		if _, err := tx.ExecContext(ctx, `INSERT INTO work_folders VALUES (?, ?, ?, ?)`, owner, f.step, f.identity, f.isReadOnly); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) readFolders(ctx context.Context, owner string) ([]workFolder, error) {
	return state.Rows(ctx, s.db, func(rows *sql.Rows) (f workFolder, err error) {
		err = rows.Scan(&f.step, &f.identity, &f.isReadOnly)
		return f, err
	}, `SELECT step, identity, read_only FROM work_folders WHERE owner = ?`, owner)
}

// openFolders lets their owner write in the commit's read-only folders, until closeFolders.
func (w *swap) openFolders() error  { return w.chmodReadOnly(ownerWrites) }
func (w *swap) closeFolders() error { return w.chmodReadOnly(0) }

func (w *swap) chmodReadOnly(write fs.FileMode) (err error) {
	chmod := func(root, name string) error {
		defer w.tree.forgetBelow(root, name) // it may be yet to come
		dir, err := w.tree.folder(root, name)
		if dir == nil {
			return err
		}
		return withFile(dir, func(f *os.File) error {
			info, err := f.Stat()
			if err != nil || info.Mode()&ownerWrites == write {
				return err
			}
			return f.Chmod(info.Mode()&^ownerWrites | write)
		})
	}
	for _, f := range w.folders {
		if f.isReadOnly {
			err = errors.Join(err, chmod(w.whereIs(f)))
		}
	}
	for i, step := range w.steps { // one that it removes or makes is under one of its names
		if isReadOnlyFolder(step.Old) || isReadOnlyFolder(step.New) {
			err = errors.Join(err, chmod(step.Root, step.Path), chmod(step.Root, w.spare[i]+oldSuffix), chmod(step.Root, w.spare[i]+newSuffix))
		}
	}
	return err
}

func isReadOnlyFolder(s executor.State) bool {
	return s.Type == executor.Dir && s.Mode&ownerWrites == 0
}

// followFolders points the steps to where their folders are now, and reports whether any had moved within its root.
func (w *swap) followFolders() (hasMoved bool) {
	w.tree.forget()
	places := map[string]map[string]string{} // by root and identity
	newDirs := map[[2]string]string{}
	for i, f := range w.folders {
		root, dir := w.whereIs(f)
		found := inode.Identity(filepath.Join(root, dir))
		if f.identity == "" || found == f.identity {
			continue
		}
		if places[root] == nil {
			places[root] = foldersByIdentity(root)
		}
		if now, isThere := places[root][f.identity]; isThere {
			newDirs[[2]string{root, dir}] = now
		} else if found != "" { // as on an overlay, where the first write makes a folder anew
			w.folders[i].identity = found
		}
	}
	for i, step := range w.steps {
		dir := path.Dir(w.spare[i])
		if now, moved := newDirs[[2]string{step.Root, dir}]; moved {
			w.steps[i].Path = path.Join(now, strings.TrimPrefix(step.Path, dir+"/"))
			w.spare[i] = path.Join(now, path.Base(w.spare[i]))
		}
	}
	return len(newDirs) > 0
}

func foldersByIdentity(root string) map[string]string {
	all := map[string]string{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(dir string, e fs.DirEntry, err error) error { // what cannot be read is passed over
		if err == nil && e.IsDir() {
			all[inode.Identity(filepath.Join(root, dir))] = dir
		}
		return nil
	})
	return all
}

var errFolderMoved = errors.New("one of its folders was moved or deleted while it was under way")

// inFolders does some mending with the folders found and writable, and again if one moves meanwhile.
func (w *swap) inFolders(mend func() error) (err error) {
	w.followFolders()
	for range maxTries {
		if err = w.openFolders(); err == nil {
			err = mend()
		}
		if hasMoved := w.followFolders(); !hasMoved && !errors.Is(err, errFolderMoved) {
			return errors.Join(err, w.closeFolders(), w.sync())
		}
	}
	return errFolderMoved
}

// lostFolders returns those that were deleted, or taken out of their root.
func (w *swap) lostFolders() (paths []string) {
	for _, f := range w.folders {
		if dir, _ := w.tree.folder(w.whereIs(f)); dir == nil {
			paths = append(paths, filepath.Join(w.whereIs(f)))
		}
	}
	return paths
}
