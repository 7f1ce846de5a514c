package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"understudy/executor"
	"understudy/internal/sys/inode"
	"understudy/internal/sys/nolink"
	"understudy/policy"
)

// shared is the entries of a folder for Mask.Shared. It is immutable.
type shared struct {
	watched uint64 // the watcher's version, from before they were looked at
	entries map[string]fs.FileInfo
}

func (s *shared) any() bool { return s != nil && len(s.entries) > 0 }

// findShared looks at each entry of a folder, unless the watcher shows that none has changed. It leaves out installed packages.
func (w *walker) findShared(path string, c *contents, old *folder) *shared {
	if !w.opts.Shared || c.secrecy == policy.Installed || policy.HoldsPackages(path) {
		return nil
	}
	s := &shared{watched: w.watcher.Version(c.watch)}
	if old != nil && old.shared != nil && old.contents == c && old.shared.watched == s.watched {
		return old.shared
	}
	for _, name := range c.names {
		if info, err := os.Lstat(path + sep + name); err == nil && isShared(info) {
			if s.entries == nil {
				s.entries = map[string]fs.FileInfo{}
			}
			s.entries[name] = info
		}
	}
	return s
}

// These are the only ids that an ordinary user's namespace maps.
var ownUID, ownGID = os.Geteuid(), os.Getegid()

func isShared(info fs.FileInfo) bool {
	st, mode := inode.Of(info), info.Mode()
	switch {
	case st.UID == ownUID && st.GID == ownGID, executor.TypeOf(mode) == executor.Special:
		return false
	case st.UID == ownUID:
		return true
	case inGroup(st.GID):
		return mode&0o060 == 0o060
	}
	return mode&0o006 == 0o006
}

// Past these, to copy the whole tree is no slower.
const (
	maxShared      = 1000
	maxSharedBytes = 64 << 20
)

// listShared fills Mask.Shared, once the rest of the mask is known.
func (t *Tree) listShared() {
	covered := setOf(t.Mask.Hide, t.Mask.Blank)
	t.top.eachMarked(t.Root, func(dir string, f *folder) {
		if !f.shared.any() {
			return
		}
		for name, info := range f.shared.entries {
			path := dir + sep + name
			if _, replaced := t.Mask.Replace[path]; replaced || covered.covers(path) {
				continue
			}
			if t.Mask.Shared == nil {
				t.Mask.Shared = Versions{}
			}
			if t.Mask.Shared[path] = 0; !info.IsDir() {
				t.Mask.Shared[path] = versionOf(info)
				t.sharedBytes += info.Size()
			}
		}
	})
}

// IsMostlyShared reports whether Mask.Shared is long.
func (t *Tree) IsMostlyShared() bool {
	return len(t.Mask.Shared) > maxShared || t.sharedBytes > maxSharedBytes
}

// copyShared puts a copy of an entry below root in a mask. It leaves out a file that is no longer the version that was scanned.
func copyShared(root, path, to string, version uint64) (isFolder bool, err error) {
	dir, err := nolink.Open(root, filepath.Dir(path))
	if err != nil {
		return false, nil // it is gone
	}
	defer dir.Close()
	s, err := diskView{dir}.look(filepath.Base(path))
	switch {
	case err != nil || s.typ == executor.Absent:
		return false, nil // it is gone
	case s.typ == executor.Dir:
		if err = os.Mkdir(to, 0o700); errors.Is(err, fs.ErrExist) {
			err = nil
		}
		return true, err
	case versionOf(s.info) != version:
		return false, nil
	}
	r, err := s.open()
	if err != nil {
		return false, nil // the container cannot read it either
	}
	defer r.Close()
	if s.typ == executor.Symlink {
		target, _ := io.ReadAll(r) // it is in memory
		return false, os.Symlink(string(target), to)
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return false, err
	}
	_, err = io.Copy(f, r)
	return false, errors.Join(err, f.Chmod(s.mode), f.Close(), os.Chtimes(to, time.Time{}, s.written))
}
