package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/shelf"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// Harvest is what a container wrote to one cache.
type Harvest struct {
	From     Elsewhere // the folder that holds the cache
	Place    cache.Place
	UID, GID int // the workload's
}

// open returns the record of the cache's folder, or nil if nothing was written there.
func (h Harvest) open() view {
	v, err := h.From.Record.top(h.From.Path)
	if err != nil {
		return nil
	}
	for name := range strings.FieldsFuncSeq(h.Place.Path[len(h.From.Path):], func(r rune) bool { return r == filepath.Separator }) {
		outer := v
		s, err := outer.look(name)
		if err == nil && s.typ == executor.Dir {
			v, err = outer.enter(s)
		}
		if _ = outer.Close(); err != nil || s.typ != executor.Dir {
			return nil
		}
	}
	return v
}

// IsEmpty reports whether nothing was written.
func (h Harvest) IsEmpty() bool {
	v := h.open()
	if v == nil {
		return true
	}
	defer v.Close()
	names, _ := v.names()
	return !slices.ContainsFunc(names, func(name string) bool { return !isFleeting(name) })
}

// WasCleared reports whether the cache's folder was removed, as by `cargo clean`. It may have been made anew.
func (h Harvest) WasCleared() bool {
	if v := h.open(); v != nil {
		defer v.Close()
		isNew, _ := v.whole()
		return isNew
	}
	above := h
	above.Place.Path = filepath.Dir(h.Place.Path)
	if !policy.Within(h.From.Path, above.Place.Path) {
		return false
	}
	v := above.open()
	if v == nil {
		return false
	}
	defer v.Close()
	names, _ := v.names()
	return slices.Contains(names, filepath.Base(h.Place.Path))
}

// Into writes it to a cache's layer.
func (h Harvest) Into(layer string) error {
	v := h.open()
	if v == nil {
		return nil
	}
	defer v.Close()
	if err := h.makeWay(layer, h.Place.Path); err != nil {
		return err
	}
	return h.folder(v, cache.In(layer, h.Place.Path))
}

// makeWay makes a folder and those above it. They look as the host's do, since an overlay shows its topmost layer's.
func (h Harvest) makeWay(layer, path string) error {
	if path == filepath.Dir(path) {
		return nil
	}
	if err := h.makeWay(layer, filepath.Dir(path)); err != nil {
		return err
	}
	mode, uid, gid := fs.FileMode(0o755), h.UID, h.GID
	if info, err := os.Stat(path); err == nil && inode.Of(info).UID == h.UID {
		mode, gid = info.Mode().Perm(), inode.Of(info).GID
	}
	return cache.MakeFolder(cache.In(layer, path), mode, uid, gid)
}

func (h Harvest) folder(v view, to string) error {
	names, err := v.names()
	for _, name := range names {
		if err == nil && !isFleeting(name) {
			err = h.entry(v, name, filepath.Join(to, name))
		}
	}
	return err
}

// isFleeting matches what is true only of the moment, as Maven's note of a failed download, and what a build installed there.
func isFleeting(name string) bool {
	isNote := slices.Contains([]string{guest.GoTestExpiry, "maven-metadata-local.xml", "resolver-status.properties"}, name)
	return isNote || strings.HasSuffix(name, ".lastUpdated") || strings.HasSuffix(name, "-SNAPSHOT")
}

var errFromTheFuture = errors.New("the container's clock is ahead, so an edit could pass for older than its build")

func (h Harvest) entry(v view, name, to string) error {
	s, err := v.look(name)
	switch {
	case err != nil, s.typ == executor.Absent, s.typ == executor.Special:
		return err
	case s.typ == executor.Dir:
		sub, err := v.enter(s)
		if err != nil {
			return err
		}
		defer sub.Close()
		if err := cache.MakeFolder(to, 0o755, h.UID, h.GID); err != nil {
			return err
		}
		return h.folder(sub, to)
	case h.Place.Kind == cache.Build && s.written.After(time.Now()):
		return errFromTheFuture
	}
	if upper, ok := v.(upperView); ok {
		return shelf.Link(filepath.Join(upper.Name(), name), to, s.info)
	}
	return h.fetch(s, to)
}

// fetch takes a file or a link from a guest.
func (h Harvest) fetch(s side, to string) error {
	if s.typ == executor.Symlink {
		return os.Symlink(string(s.small), to)
	}
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	err = shelf.WriteWhole(to, s.mode|0o400, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
	if os.Geteuid() == 0 {
		_ = os.Lchown(to, h.UID, h.GID) // in a user namespace the owner may have no id
	}
	return errors.Join(err, os.Chtimes(to, time.Time{}, s.written))
}
