package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"understudy/executor"
)

func stat(path string) (info executor.FileInfo, err error) {
	// Unlike EvalSymlinks, SecureJoin also resolves a path whose end is missing.
	dir, err := securejoin.SecureJoin("/", filepath.Dir(path))
	if err != nil {
		return info, err
	}
	info.Path = filepath.Join(dir, filepath.Base(path))
	if info.Target, err = securejoin.SecureJoin("/", info.Path); errors.Is(err, unix.ELOOP) {
		info.Target = info.Path
	} else if err != nil {
		return info, err
	}
	st, err := os.Lstat(info.Path)
	if securejoin.IsNotExist(err) {
		return info, nil
	} else if err != nil {
		return info, err
	}
	switch info.Type = executor.TypeOf(st.Mode()); info.Type {
	case executor.File:
		info.Mode = st.Mode().Perm()
	case executor.Symlink:
		info.Link, err = os.Readlink(info.Path)
	}
	return info, err
}

func readDir(path string) ([]executor.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	if len(entries) > maxDirEntries {
		return nil, fmt.Errorf("%s has %d entries, past the limit of %d", path, len(entries), maxDirEntries)
	}
	list := make([]executor.DirEntry, len(entries))
	for i, e := range entries {
		list[i] = executor.DirEntry{Name: e.Name(), Type: executor.TypeOf(e.Type())}
	}
	return list, nil
}

func readFile(path string, limit int64, w io.Writer) error {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a pipe must not block the guest
	if err != nil {
		return err
	}
	defer f.Close()
	switch st, err := f.Stat(); {
	case err != nil:
		return err
	case st.IsDir():
		return fmt.Errorf("%s is a folder", path)
	case !st.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case st.Size() > limit:
		return fmt.Errorf("%s has %d bytes, past the limit of %d (limits.max_read_bytes)", path, st.Size(), limit)
	}
	_, err = io.Copy(w, io.LimitReader(f, limit))
	return err
}

func put(path string, typ executor.Type, mode fs.FileMode, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if old, err := os.Lstat(path); err == nil {
		switch {
		case old.IsDir() && typ == executor.Dir:
			return nil
		case old.IsDir():
			return fmt.Errorf("%s is a folder", path)
		case old.Mode().IsRegular() && typ == executor.File:
			mode = cmp.Or(mode, old.Mode().Perm())
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	var err error
	switch typ {
	case executor.Dir:
		err = os.Mkdir(path, 0o777)
	case executor.Symlink:
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	default:
		err = create(path, content)
	}
	if err != nil || mode == 0 {
		return err
	}
	return os.Chmod(path, mode)
}

func create(path string, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

func remove(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

func move(from, to string) error {
	st, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s already exists", to)
	}
	if rel, _ := filepath.Rel(from, to); filepath.IsLocal(rel) {
		return fmt.Errorf("%s cannot move into itself", from)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	// An overlay renames no folder of a lower layer, and each root is a mount of its own.
	if err := os.Rename(from, to); !errors.Is(err, unix.EXDEV) {
		return err
	}
	if err := copyEntry(from, to, st); err != nil {
		return err
	}
	return os.Remove(from)
}

// copyEntry copies a file or a link, and moves what a folder holds.
func copyEntry(from, to string, st fs.FileInfo) error {
	switch executor.TypeOf(st.Mode()) {
	case executor.Dir:
		entries, err := os.ReadDir(from)
		if err == nil {
			err = put(to, executor.Dir, st.Mode().Perm(), nil)
		}
		for _, e := range entries {
			if err == nil {
				err = move(filepath.Join(from, e.Name()), filepath.Join(to, e.Name()))
			}
		}
		return err
	case executor.Symlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case executor.File:
		f, err := os.Open(from)
		if err != nil {
			return err
		}
		defer f.Close()
		return put(to, executor.File, st.Mode().Perm(), f)
	}
	return fmt.Errorf("%s is not a file, folder or link", from)
}
