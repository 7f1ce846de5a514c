package layer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/inode"
)

// Partial returns the mask of a store of packages of which only some entries are shown, by their paths in it.
// They are put in a layer of their own, so that what the host adds to the store later does not show.
func Partial(ctx context.Context, store string, only []string, on func() (shelf.Shelf, error)) (Mask, error) {
	mask := Mask{Blank: []string{store}}
	if len(only) == 0 {
		return mask, nil
	}
	kept, err := on()
	if err != nil {
		return mask, err
	}
	versions := []string{store}
	for _, name := range only {
		if info, err := os.Lstat(filepath.Join(store, name)); err == nil {
			versions = append(versions, fmt.Sprint(name, inode.Of(info).Ino, info.ModTime().UnixNano()))
		}
	}
	layer, err := kept.Make("packages-"+shelf.Key(versions...), func(dir string) error {
		s := sharer{ctx: ctx, from: store, to: dir, made: pathSet{".": true}}
		for _, name := range only {
			if err := s.entry(name); err != nil {
				return err
			}
		}
		return s.own(".")
	})
	if err != nil {
		return mask, fmt.Errorf("pick the project's packages from %s: %w", store, err)
	}
	mask.Layers = []string{layer}
	return mask, nil
}

// sharer gives one folder some entries of another.
type sharer struct {
	ctx      context.Context
	from, to string
	made     pathSet
}

func (s sharer) entry(name string) error {
	if err := s.folder(filepath.Dir(name)); err != nil {
		return err
	}
	return filepath.WalkDir(filepath.Join(s.from, name), func(path string, e fs.DirEntry, err error) error {
		if isOutOfReach(err) {
			return nil
		} else if err := errors.Join(err, s.ctx.Err()); err != nil {
			return err
		}
		name := path[len(s.from)+1:]
		switch {
		case e.IsDir():
			return s.folder(name)
		case s.made[name]:
		case e.Type().IsRegular():
			err = shelf.Share(path, filepath.Join(s.to, name))
		case e.Type() == fs.ModeSymlink:
			if target, gone := os.Readlink(path); gone == nil {
				err = os.Symlink(target, filepath.Join(s.to, name))
			}
		}
		s.made[name] = true
		return err
	})
}

func (s sharer) folder(name string) error {
	if s.made[name] {
		return nil
	}
	if err := s.folder(filepath.Dir(name)); err != nil {
		return err
	}
	s.made[name] = true
	if err := os.Mkdir(filepath.Join(s.to, name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.own(name)
}

// own makes a folder as the host's is, but writable, so that it can be filled and removed.
func (s sharer) own(name string) error {
	path := filepath.Join(s.to, name)
	if err := mirror(filepath.Join(s.from, name), path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()|0o700)
}
