package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/internal/sys/inode"
)

// Index is what a repository tracks. It is immutable.
type Index struct {
	Entries []Entry // by name
	// Written is the time of its file. Git trusts no entry that is as new as that.
	Written time.Time

	top    string
	format Format
	trees  string // the extension that caches the ids of folders
	sparse bool
}

// maxIndexBytes is room for two million files.
const maxIndexBytes = 256 << 20

// Tracks reports whether abs is a tracked file, or a folder that holds one.
func (x *Index) Tracks(abs string) bool {
	rel, inside := strings.CutPrefix(abs, x.top+string(filepath.Separator))
	if !inside {
		return false
	}
	rel = filepath.ToSlash(rel)
	if x.Has(rel) {
		return true
	}
	i, _ := x.search(rel + "/")
	return i < len(x.Entries) && strings.HasPrefix(x.Entries[i].Name, rel+"/")
}

// HasFile is Tracks for what is no folder.
func (x *Index) HasFile(abs string) bool {
	rel, inside := strings.CutPrefix(abs, x.top+string(filepath.Separator))
	return inside && x.Has(filepath.ToSlash(rel))
}

// Entry returns what the index has on the file abs.
func (x *Index) Entry(abs string) (Entry, bool) {
	rel, inside := strings.CutPrefix(abs, x.top+string(filepath.Separator))
	if i, found := x.search(filepath.ToSlash(rel)); inside && found {
		return x.Entries[i], true
	}
	return Entry{}, false
}

// Vouches reports whether a file has not been written since git took e from it.
func (x *Index) Vouches(e Entry, file fs.FileInfo) bool {
	changed := inode.Of(file).Changed
	return e.flags == 0 && e.number(9) == uint32(file.Size()) && e.time(0).Equal(changed) && e.time(2).Equal(file.ModTime()) && changed.Before(x.Written)
}

// Format returns the repository's.
func (x *Index) Format() Format { return x.format }

// Has reports whether there is an entry of that name.
func (x *Index) Has(name string) bool {
	_, found := x.search(name)
	return found
}

func (x *Index) search(name string) (int, bool) {
	return slices.BinarySearchFunc(x.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
}

// Tracked reports whether the innermost repository around abs tracks it. An index that cannot be read tracks nothing.
func Tracked(abs string) bool {
	repo, ok := Find(filepath.Dir(abs))
	if !ok {
		return false
	}
	index, err := repo.Index()
	return err == nil && index.Tracks(abs)
}

// Edited reports whether a regular file that git tracks is gone, or has other content than the index. It knows no filter.
func Edited(abs string) bool {
	repo, ok := Find(filepath.Dir(abs))
	if !ok {
		return false
	}
	index, err := repo.Index()
	if err != nil {
		return true
	}
	e, tracked := index.Entry(abs)
	if !tracked || e.flags != 0 || e.Mode().IsLink() || e.Mode().IsSubmodule() {
		return false
	}
	if info, err := os.Lstat(abs); err == nil && index.Vouches(e, info) {
		return false
	}
	content, err := readRegular(repo.Top, abs, maxIndexBytes)
	return err != nil || index.format.BlobID(int64(len(content)), bytes.NewReader(content)) != e.ID
}

// indexes keeps each repository's index until its file changes.
var indexes struct {
	sync.Mutex
	read map[Repo]cachedIndex
}

const maxCached = 256

type cachedIndex struct {
	file  inode.Status
	index *Index
	err   error
}

// Index returns the repository's index, and the very same one until its file changes.
func (r Repo) Index() (*Index, error) {
	var file inode.Status
	info, err := os.Lstat(filepath.Join(r.GitDir, "index"))
	if err == nil {
		file = inode.Of(info)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	indexes.Lock()
	defer indexes.Unlock()
	last, known := indexes.read[r]
	if known && last.file == file {
		return last.index, last.err
	}
	last = cachedIndex{file: file}
	if info == nil {
		last.index = &Index{top: r.Top, format: r.Format()}
	} else {
		last.index, last.err = r.readIndex(info.ModTime())
	}
	if indexes.read == nil || len(indexes.read) >= maxCached {
		indexes.read = map[Repo]cachedIndex{}
	}
	indexes.read[r] = last
	return last.index, last.err
}

func (r Repo) readIndex(written time.Time) (*Index, error) {
	read := func(name string) ([]byte, error) {
		return readRegular(r.GitDir, filepath.Join(r.GitDir, name), maxIndexBytes)
	}
	content, err := read("index")
	if err != nil {
		return nil, err
	}
	x, err := decodeIndex(content, r.Format(), read)
	if err != nil {
		return nil, fmt.Errorf("read the index in %s: %w", r.GitDir, err)
	}
	x.top, x.Written = r.Top, written
	return x, nil
}
