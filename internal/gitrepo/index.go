package gitrepo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// Index is the set of paths that a repository tracks.
type Index struct {
	Sample []index.Entry // a few, spread over the whole

	top   string
	names []string
}

func (r Repo) readIndex() (_ *Index, err error) {
	x := &Index{top: r.Top}
	f, err := openRegular(filepath.Join(r.GitDir, "index"))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	defer func() {
		if p := recover(); p != nil { // the decoder trusts lengths in the file
			err = fmt.Errorf("read %s: %v", f.Name(), p)
		}
	}()
	var decoded index.Index
	// With index.skipHash, git writes zeros for the checksum.
	if err := index.NewDecoder(f).Decode(&decoded); err != nil && !errors.Is(err, index.ErrInvalidChecksum) {
		return nil, fmt.Errorf("read %s: %w", f.Name(), err)
	}
	for i, e := range decoded.Entries {
		if i%(len(decoded.Entries)/32+1) == 0 {
			x.Sample = append(x.Sample, *e)
		}
		x.names = append(x.names, e.Name)
	}
	slices.Sort(x.names)
	return x, nil
}

// Tracks reports whether abs is a tracked file, or a folder that holds one.
func (x *Index) Tracks(abs string) bool {
	rel, err := filepath.Rel(x.top, abs)
	if err != nil {
		return false
	}
	rel = filepath.ToSlash(rel)
	if _, found := slices.BinarySearch(x.names, rel); found {
		return true
	}
	i, _ := slices.BinarySearch(x.names, rel+"/")
	return i < len(x.names) && strings.HasPrefix(x.names[i], rel+"/")
}

// Indexes keeps each repository's index until its file changes. The zero
// Indexes is ready, and safe for concurrent use.
type Indexes struct {
	mu   sync.Mutex
	read map[string]cachedIndex // by GitDir
}

type cachedIndex struct {
	file  fs.FileInfo
	index *Index
	err   error
}

// Of returns a repository's index. Split, sparse and SHA-256 indexes are an error.
func (c *Indexes) Of(r Repo) (*Index, error) {
	file, err := os.Lstat(filepath.Join(r.GitDir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return &Index{top: r.Top}, nil
	} else if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last, ok := c.read[r.GitDir]
	if !ok || !os.SameFile(last.file, file) || !last.file.ModTime().Equal(file.ModTime()) || last.file.Size() != file.Size() {
		last = cachedIndex{file: file}
		last.index, last.err = r.readIndex()
		if c.read == nil {
			c.read = map[string]cachedIndex{}
		}
		c.read[r.GitDir] = last
	}
	return last.index, last.err
}
