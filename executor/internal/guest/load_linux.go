package guest

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/sys/inode"
)

// copied is the guest's side of a copy: load, then fill, then any number of written.
type copied struct {
	items   []Item
	lacking []int
	index   string
	roots   map[string]*mark
}

func (c *copied) take(req request, body io.Reader, answer io.Writer) (err error) {
	if req.Packed {
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	if req.Op == opFill {
		return c.fill(req.Paths, body)
	}
	return c.load(req.Paths, req.Path, body, answer)
}

// load brings the folders in line with a list of items, and answers with those whose content it lacks.
func (c *copied) load(folders []string, index string, list io.Reader, answer io.Writer) error {
	if err := decoding.NewDecoder(list).Decode(&c.items); err != nil {
		return err
	}
	var had map[string]uint64
	if saved, err := os.ReadFile(index); err == nil && decoding.Unmarshal(saved, &had) != nil {
		had = nil
	}
	wanted, kept := make(map[string]Item, len(c.items)), map[string]bool{}
	for _, item := range c.items {
		wanted[item.Path] = item
	}
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, e fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			item := wanted[path]
			if path != folder && (item.Type != executor.TypeOf(e.Type()) || !e.IsDir() && (item.Version == 0 || item.Version != had[path])) {
				if err := purge(path); err != nil || !e.IsDir() {
					return err
				}
				return filepath.SkipDir
			}
			if kept[path] = true; e.IsDir() {
				return allow(path, 0o700)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, item := range c.items {
		if kept[item.Path] {
			continue
		} else if item.Type != executor.Dir {
			c.lacking = append(c.lacking, i)
		} else if err := os.Mkdir(item.Path, 0o700); err != nil {
			return err
		}
	}
	c.index = index
	return encoding.NewEncoder(answer).Encode(c.lacking)
}

// allow gives the owner rights on a file or folder, and touches none that has them.
func allow(path string, need fs.FileMode) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&need == need {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()|need)
}

// purge removes an entry, whatever the modes of its folders.
func purge(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = allow(path, 0o700) // a failure shows below
		}
		return nil
	})
	return os.RemoveAll(path)
}

func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		err = errors.Join(err, purge(filepath.Join(dir, e.Name())))
	}
	return err
}

// fill takes the content that load asked for, and notes how the roots then are.
func (c *copied) fill(roots []string, body io.Reader) error {
	contents := bufio.NewReaderSize(body, 64<<10)
	for _, i := range c.lacking {
		if err := receive(c.items[i], contents); err != nil {
			return err
		}
	}
	versions := map[string]uint64{}
	for _, item := range slices.Backward(c.items) {
		if item.Type != executor.Dir {
			versions[item.Path] = item.Version
			continue
		}
		info, err := os.Lstat(item.Path)
		if err == nil && isOwn(info) && (info.Mode().Perm() != item.Mode || info.ModTime().Unix() != item.Time/1e9) {
			err = finish(item)
		}
		if err != nil {
			return err
		}
	}
	if c.items, c.lacking = nil, nil; c.index != "" {
		saved, err := encoding.Marshal(versions)
		if err := errors.Join(err, os.WriteFile(c.index, saved, 0o600)); err != nil {
			return err
		}
	}
	return c.survey(roots)
}

// isOwn is false only of a pod's volume, which belongs to root and is open to all.
func isOwn(info fs.FileInfo) bool { return inode.Of(info).UID == os.Geteuid() }

func receive(item Item, from io.Reader) error {
	var size int64
	if err := binary.Read(from, binary.BigEndian, &size); err != nil || size == vanished {
		return err
	}
	content := io.LimitReader(from, size)
	if item.Type == executor.Symlink {
		return put(item.Path, item.Type, 0, content)
	}
	if err := create(item.Path, content); err != nil {
		return err
	}
	return finish(item)
}

func finish(item Item) error {
	return errors.Join(os.Chtimes(item.Path, time.Time{}, time.Unix(0, item.Time)), os.Chmod(item.Path, item.Mode))
}
