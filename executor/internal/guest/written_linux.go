package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"understudy/executor"
	"understudy/internal/sys/inode"
)

// mark is an entry as it was loaded. No command can set a change time back.
type mark struct {
	mode    fs.FileMode
	ino     uint64
	changed int64
	inside  map[string]*mark
}

// survey marks the roots, and returns once any write would get a later change time than they have.
func (c *copied) survey(roots []string) error {
	c.roots = map[string]*mark{}
	for _, root := range roots {
		var latest int64
		top, err := markOf(root, &latest)
		if err != nil {
			return err
		}
		c.roots[root] = top
		for began := time.Now(); time.Since(began) < 2*time.Second; time.Sleep(time.Millisecond) {
			touchErr := os.Chmod(root, top.mode.Perm())
			if errors.Is(touchErr, fs.ErrPermission) { // a pod's volume
				touchErr = unix.UtimesNano(root, nil)
			}
			info, err := os.Lstat(root)
			if err := errors.Join(touchErr, err); err != nil {
				return err
			}
			if inode.Of(info).Changed.UnixNano() > latest {
				break
			}
		}
	}
	return nil
}

func markOf(path string, latest *int64) (*mark, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	st := inode.Of(info)
	m := &mark{mode: info.Mode(), ino: st.Ino, changed: st.Changed.UnixNano()}
	if !info.IsDir() {
		*latest = max(*latest, m.changed)
		return m, nil
	}
	entries, err := os.ReadDir(path)
	m.inside = make(map[string]*mark, len(entries))
	for _, e := range entries {
		if err == nil {
			m.inside[e.Name()], err = markOf(path+"/"+e.Name(), latest)
		}
	}
	return m, err
}

func (m *mark) sub(name string) *mark {
	if m == nil {
		return nil
	}
	return m.inside[name]
}

// differs reports whether the entry at path, or any below it, may not be as m has it.
func (m *mark) differs(path string) bool {
	info, err := os.Lstat(path)
	if m == nil || err != nil || info.Mode() != m.mode {
		return true
	}
	if st := inode.Of(info); !info.IsDir() {
		return st.Ino != m.ino || st.Changed.UnixNano() != m.changed
	}
	entries, err := os.ReadDir(path)
	if err != nil || len(entries) != len(m.inside) {
		return true
	}
	for _, e := range entries {
		if m.inside[e.Name()].differs(path + "/" + e.Name()) {
			return true
		}
	}
	return false
}

func (c *copied) find(dir string) *mark {
	for root, m := range c.roots {
		if rest, ok := strings.CutPrefix(dir+"/", root+"/"); ok {
			for name := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '/' }) {
				m = m.sub(name)
			}
			return m
		}
	}
	return nil
}

// Small files go with their folder's list, which saves a round trip for each.
const (
	inlineFile   = 64 << 10
	inlineFolder = 4 << 20
)

func (c *copied) written(dir string, answer io.Writer) error {
	if err := allow(dir, 0o500); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	before, present, room := c.find(dir), map[string]bool{}, int64(inlineFolder)
	var list []Changed
	for _, e := range entries {
		path := dir + "/" + e.Name()
		if present[e.Name()] = true; !before.sub(e.Name()).differs(path) {
			continue
		}
		changed := Changed{Name: e.Name(), Type: executor.TypeOf(e.Type())}
		if err := describe(&changed, path, &room); err != nil && !errors.Is(err, unix.ENAMETOOLONG) { // the server leaves that out
			return err
		}
		list = append(list, changed)
	}
	if before != nil {
		for name := range before.inside {
			if !present[name] {
				list = append(list, Changed{Name: name})
			}
		}
	}
	return encoding.NewEncoder(answer).Encode(list)
}

func describe(e *Changed, path string, room *int64) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	e.Mode, e.Size, e.Time = info.Mode().Perm(), info.Size(), info.ModTime().UnixNano()
	switch e.Type {
	case executor.Symlink:
		target, err := os.Readlink(path)
		e.Content, e.Size = []byte(target), int64(len(target))
		return err
	case executor.File:
		if err = allow(path, 0o400); err == nil && e.Size <= min(inlineFile, *room) {
			*room -= e.Size
			e.Content, err = os.ReadFile(path)
		}
	}
	return err
}

// pack writes the files, folders and links at and below paths as a tar archive.
func pack(paths []string, to io.Writer) error {
	buffered := bufio.NewWriterSize(to, 64<<10)
	archive := tar.NewWriter(buffered)
	for _, top := range paths {
		err := filepath.WalkDir(top, func(path string, e fs.DirEntry, err error) error {
			if err != nil || executor.TypeOf(e.Type()) == executor.Special {
				return err
			}
			return packOne(archive, path, path)
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

func packOne(archive *tar.Writer, path, name string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch executor.TypeOf(info.Mode()) {
	case executor.Dir:
		h.Typeflag, err = tar.TypeDir, allow(path, 0o500)
	case executor.Symlink:
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = os.Readlink(path)
	default:
		h.Typeflag, h.Size, err = tar.TypeReg, info.Size(), allow(path, 0o400)
	}
	if err := errors.Join(err, archive.WriteHeader(h)); err != nil || h.Size == 0 {
		return err
	}
	return readFile(path, h.Size, archive)
}

// usage returns the bytes that some folders hold, as far as they can be read.
func usage(dirs []string) (bytes int64) {
	for _, dir := range dirs {
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
			if info == nil {
				return nil
			}
			st := inode.Of(info)
			if !info.IsDir() && st.Links > 1 {
				st.Bytes /= int64(st.Links)
			}
			bytes += st.Bytes
			return nil
		})
	}
	return bytes
}
