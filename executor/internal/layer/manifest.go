package layer

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/guest"
	"understudy/internal/sys/inode"
	"understudy/internal/sys/nolink"
	"understudy/policy"
)

// Manifest lists what a container is given by copy. Content is read only when the guest asks for it.
type Manifest struct {
	Items    []guest.Item
	Warnings []string
	Versions Versions

	uid, gid int
	began    time.Time
	covered  map[string]bool // paths that a later part of the manifest supplies
	closers  []io.Closer
	current  openFolder
}

// openFolder is kept open, since files are asked for in order.
type openFolder struct {
	path string
	view diskView
}

// NewManifest lists trees, less their masks, and then the output of setup steps.
// It holds no file that the workload's user could not read. The caller must close it.
func NewManifest(trees []*Tree, installed []Installed, uid, gid int) (*Manifest, error) {
	m := &Manifest{uid: uid, gid: gid, began: time.Now(), Versions: Versions{}}
	for _, t := range trees {
		m.cover(installed)
		for _, other := range trees {
			m.covered[other.Root] = true
		}
		for _, path := range slices.Concat(t.Mask.Hide, t.Mask.Blank) {
			m.covered[path] = true
		}
		if err := m.addTree(t); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	for i, in := range installed {
		m.cover(installed[i+1:])
		if err := m.addPacked(in); err != nil {
			return nil, errors.Join(fmt.Errorf("read the output of sandbox.setup in %s: %w", in.Dir, err), m.Close())
		}
	}
	return m, nil
}

func (m *Manifest) cover(installed []Installed) {
	m.covered = map[string]bool{}
	for _, in := range installed {
		for _, o := range in.Outputs {
			m.covered[string(o.Path)] = true
		}
	}
}

// Close closes the files that Items read from.
func (m *Manifest) Close() (err error) {
	m.leave()
	for _, c := range m.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (m *Manifest) addTree(t *Tree) error {
	var unreadable []string
	folders := pathSet{t.Root: true}
	var walk func(path string, f *folder)
	walk = func(path string, f *folder) {
		for _, name := range f.names {
			sub := path + sep + name
			info, err := os.Lstat(t.sourceOf(sub))
			switch typ := typeOf(info); {
			case m.covered[sub], errors.Is(err, fs.ErrNotExist):
			case err != nil, !m.mayRead(info), info.Mode()&fs.ModeIrregular != 0: // a junction on Windows
				unreadable = append(unreadable, sub)
			case typ == executor.Special:
			case (typ == executor.Dir) != (f.sub(name) != nil): // it has changed since the scan
			case typ == executor.Dir:
				m.Items, folders[sub] = append(m.Items, itemFor(sub, info)), true
				walk(sub, f.sub(name))
			default:
				m.addFile(t, f, sub, info)
			}
		}
	}
	info, err := os.Stat(t.Source())
	if err != nil {
		return err
	}
	m.Items = append(m.Items, itemFor(t.Root, info))
	if !slices.Contains(t.Mask.Blank, t.Root) {
		walk(t.Root, t.top)
	}
	if len(unreadable) > 0 {
		m.Warnings = append(m.Warnings, "not copied to the container, since they cannot be read as files by its user: "+t.some(unreadable))
	}
	for _, layer := range t.Mask.Layers {
		if err := m.addLayer(t, layer, folders); err != nil {
			return err
		}
	}
	return nil
}

// addLayer lists one of a mask's layers, whose files never change. folders has those that are listed already.
func (m *Manifest) addLayer(t *Tree, layer string, folders pathSet) error {
	blank := setOf(t.Mask.Blank)
	return filepath.Walk(layer, func(inLayer string, info fs.FileInfo, err error) error {
		path := policy.Rebase(inLayer, layer, t.Root)
		switch {
		case errors.Is(err, fs.ErrNotExist): // one that another call is adding
			return nil
		case err != nil, folders[path]:
			return err
		case info.IsDir() && (!m.mayRead(info) || t.find(path) != nil && !blank.covers(path)): // the host's was not copied
			return fs.SkipDir
		}
		item := itemFor(path, info)
		if info.IsDir() {
			folders[path] = true
		} else {
			item.Version, item.Open = version(inode.Of(info).Ino, info.Size(), info.ModTime().UnixNano()), openInLayer(inLayer, info)
		}
		m.Items = append(m.Items, item)
		return nil
	})
}

// AddCaches lists the layers of some stacks, topmost first, over all else. holderOf names the folder of the copy that has a path.
func (m *Manifest) AddCaches(stacks []cache.Stack, holderOf func(path string) string) error {
	if len(stacks) == 0 {
		return nil
	}
	listed := make(map[string]int, len(m.Items))
	for i, item := range m.Items {
		listed[item.Path] = i
	}
	for _, s := range slices.Backward(stacks) {
		for _, l := range slices.Backward(s.Layers) {
			if err := m.addCache(cache.In(l.Dir, holderOf(s.Path)), holderOf(s.Path), listed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Manifest) addCache(layer, holder string, listed map[string]int) error {
	return filepath.Walk(layer, func(inLayer string, info fs.FileInfo, err error) error {
		if err != nil || inLayer == layer {
			return err
		}
		item := itemFor(policy.Rebase(inLayer, layer, holder), info)
		if !info.IsDir() {
			item.Version, item.Open = version(inode.Of(info).Ino, info.Size(), info.ModTime().UnixNano()), openInLayer(inLayer, info)
		}
		switch i, isListed := listed[item.Path]; {
		case !isListed:
			listed[item.Path], m.Items = len(m.Items), append(m.Items, item)
		case m.Items[i].Type != executor.Dir && !info.IsDir():
			m.Items[i] = item
		case m.Items[i].Type != executor.Dir:
			return fs.SkipDir
		}
		return nil
	})
}

func openInLayer(path string, info fs.FileInfo) func() (io.ReadCloser, int64, error) {
	return func() (io.ReadCloser, int64, error) {
		if info.Mode()&fs.ModeSymlink == 0 {
			f, err := os.Open(path)
			return f, info.Size(), err
		}
		target, err := os.Readlink(path)
		return io.NopCloser(strings.NewReader(target)), int64(len(target)), err
	}
}

func typeOf(info fs.FileInfo) executor.Type {
	if info == nil {
		return executor.Absent
	}
	return executor.TypeOf(info.Mode())
}

func (m *Manifest) mayRead(info fs.FileInfo) bool {
	switch st := inode.Of(info); {
	case m.uid <= 0:
		return true
	case st.UID == m.uid:
		return info.Mode()&0o400 != 0
	case st.GID == m.gid, m.uid == os.Geteuid() && inGroup(st.GID):
		return info.Mode()&0o040 != 0
	}
	return info.Mode()&0o004 != 0
}

var ownGroups = sync.OnceValue(func() []int {
	groups, _ := os.Getgroups() // Windows has none
	return append(groups, ownGID)
})

func inGroup(gid int) bool { return slices.Contains(ownGroups(), gid) }

func itemFor(path string, info fs.FileInfo) guest.Item {
	return guest.Item{Path: path, Type: executor.TypeOf(info.Mode()), Mode: info.Mode().Perm(), Time: info.ModTime().UnixNano()}
}

// Versions tells the host's files as they were copied. It finds an edit that kept an old time, where there is no change time.
type Versions map[string]uint64

func (v Versions) differs(path string, now fs.FileInfo) bool {
	was, copied := v[path]
	return copied && !now.IsDir() && was != versionOf(now)
}

func version(of ...any) uint64 {
	hash := fnv.New64a()
	fmt.Fprintln(hash, of...)
	return hash.Sum64()
}

func (m *Manifest) addFile(t *Tree, in *folder, path string, info fs.FileInfo) {
	item := itemFor(path, info)
	if content, replaced := t.Mask.Replace[path]; replaced {
		item.Type, item.Version, item.Open = executor.File, version(string(content), item.Mode), opener(bytes.NewReader(content), 0, int64(len(content)))
		m.Items = append(m.Items, item)
		return
	}
	if m.Versions[path] = versionOf(info); settled(inode.Of(info).Changed, m.began) {
		item.Version = m.Versions[path]
	}
	item.Open = func() (io.ReadCloser, int64, error) {
		if err := m.visit(t, filepath.Dir(path), in); err != nil {
			return nil, 0, err
		}
		s, err := m.current.view.look(info.Name())
		if err != nil || s.typ != item.Type {
			return nil, 0, errors.Join(err, fs.ErrNotExist)
		}
		if s.typ == executor.Symlink { // its size is not its target's everywhere
			target, err := m.current.view.Readlink(s.name)
			target = guest.Path(target)
			return io.NopCloser(strings.NewReader(target)), int64(len(target)), err
		}
		r, err := s.open()
		return r, s.size, err
	}
	m.Items = append(m.Items, item)
}

// visit opens the folder that was scanned, and none that has since taken its path.
func (m *Manifest) visit(t *Tree, path string, scanned *folder) error {
	if m.current.path == path {
		return nil
	}
	m.leave()
	dir, err := nolink.Open(t.Source(), t.sourceOf(path))
	if err != nil {
		return err
	}
	if info, err := dir.Stat("."); err != nil || inode.Of(info).Ino != scanned.ino && t.frozen == "" {
		return errors.Join(fs.ErrNotExist, dir.Close())
	}
	m.current = openFolder{path, diskView{dir}}
	return nil
}

func (m *Manifest) leave() {
	if m.current.path != "" {
		_ = m.current.view.Close()
	}
	m.current = openFolder{}
}

func opener(r io.ReaderAt, offset, size int64) func() (io.ReadCloser, int64, error) {
	return func() (io.ReadCloser, int64, error) {
		return io.NopCloser(io.NewSectionReader(r, offset, size)), size, nil
	}
}

// addPacked lists an archive that a guest made. It is never unpacked on this machine.
func (m *Manifest) addPacked(in Installed) error {
	f, err := os.Open(filepath.Join(in.Dir, packedName))
	if err != nil {
		return err
	}
	m.closers = append(m.closers, f)
	packed, err := f.Stat()
	if err != nil {
		return err
	}
	var output string // the one being read
	for archive := tar.NewReader(f); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		path := guest.HostPath(h.Name)
		if output == "" || !policy.Within(output, path) {
			if output = path; !slices.ContainsFunc(in.Outputs, func(o Output) bool { return string(o.Path) == path }) {
				return fmt.Errorf("%q is no output", path)
			}
		}
		if m.covered[path] || m.covered[filepath.Dir(path)] && path != output {
			m.covered[path] = true
			continue
		}
		offset, err := f.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		item := itemFor(path, h.FileInfo())
		item.Version, item.Open = version(in.Dir, packed.ModTime().UnixNano(), offset), opener(f, offset, h.Size)
		if item.Type == executor.Symlink {
			item.Open = opener(bytes.NewReader([]byte(h.Linkname)), 0, int64(len(h.Linkname)))
		}
		m.Items = append(m.Items, item)
	}
}
