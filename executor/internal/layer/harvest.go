package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/shelf"
	"understudy/internal/sys/gitrepo"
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
	return len(names) == 0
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

// isFleeting matches what Maven takes for true of the moment: a failed download, and what a build installed.
func isFleeting(name string) bool {
	return strings.HasSuffix(name, ".lastUpdated") || strings.HasSuffix(name, "-SNAPSHOT") || name == "maven-metadata-local.xml" || name == "resolver-status.properties"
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

// isCargoTarget reports whether an entry of a folder is where Cargo builds.
func (f *folder) isCargoTarget(name string) bool { return name == "target" && f.has("Cargo.toml") }

// BuildFolders returns the places in the tree that Cargo may build in.
func (t *Tree) BuildFolders() (places []cache.Place) {
	t.top.each(t.Root, func(path string, f *folder) {
		isOwn := f.secrecy != policy.Installed && f.secrecy < policy.Mixed
		if isOwn && f.isCargoTarget("target") && (!f.has("target") || f.sub("target") != nil) && !gitrepo.Tracked(path+sep+"target") {
			places = append(places, cache.Place{Path: path + sep + "target", Kind: cache.Build})
		}
	})
	return places
}

// Undisturbed reports whether a container built the sources that the host has now: it wrote to none of them,
// not even to take that back, and the host has changed none since it began.
func (w Written) Undisturbed(since time.Time) bool {
	upper, err := w.Record.top(w.Tree.Root)
	if err != nil {
		return false
	}
	defer upper.Close()
	s := sources{since: since}
	if repo, ok := gitrepo.Find(w.Tree.Root); ok {
		s.index, _ = repo.Index() // without one, every file counts
	}
	return w.Tree.where() == w.Tree.Root && !s.wereWritten(upper, w.Tree.Root, w.Tree.top) && !s.changedOnHost(w.Tree.Root, w.Tree.top)
}

// sources picks the files that a build may have read.
type sources struct {
	since time.Time
	index *gitrepo.Index
}

func (s sources) has(in *folder, path string) bool {
	name := filepath.Base(path)
	if sub := in.sub(name); sub != nil {
		return !sub.ofGit && sub.secrecy != policy.Installed && !in.isCargoTarget(name) && !policy.IsCache(path)
	}
	isKept := s.index == nil || s.index.HasFile(path) || policy.IsSource(name)
	return in.has(name) && isKept && name != "Cargo.lock" // Cargo goes by that one's content
}

func (s sources) wereWritten(v view, dir string, f *folder) bool {
	names, err := v.names()
	if replaced, _ := v.whole(); err != nil || replaced {
		return true
	}
	for _, name := range names {
		if !s.has(f, dir+sep+name) {
			continue
		}
		entry, err := v.look(name)
		if err != nil || entry.typ != executor.Dir || f.sub(name) == nil {
			return true
		}
		sub, err := v.enter(entry)
		if err != nil {
			return true
		}
		written := s.wereWritten(sub, dir+sep+name, f.sub(name))
		if _ = sub.Close(); written {
			return true
		}
	}
	return false
}

func (s sources) changedOnHost(dir string, f *folder) bool {
	for _, name := range f.names {
		path := dir + sep + name
		if !s.has(f, path) {
			continue
		}
		if sub := f.sub(name); sub != nil {
			if s.changedOnHost(path, sub) {
				return true
			}
		} else if info, err := os.Lstat(path); err != nil || (side{info: info}).changedSince(s.since) {
			return true
		}
	}
	return false
}
