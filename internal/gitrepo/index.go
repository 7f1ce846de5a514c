package gitrepo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/index"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

// Index is the set of paths that a repository tracks.
type Index struct {
	Sample []index.Entry // a few, spread over the whole

	top   string
	names []string
}

// maxIndexBytes is room for two million files.
const maxIndexBytes = 256 << 20

func (r Repo) readIndex() (*Index, error) {
	path := filepath.Join(r.GitDir, "index")
	content, err := readRegular(r.GitDir, path, maxIndexBytes)
	if err != nil {
		return nil, err
	}
	x, err := decodeIndex(r.Top, content)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return x, nil
}

// namesFit adds up the names of version 4, in which each is told by how it differs from the last, so a small file can stand for any amount.
func namesFit(content []byte) bool {
	const fixed, extendedFlag = 62, 0x40
	rest, isV4 := bytes.CutPrefix(content, []byte("DIRC\x00\x00\x00\x04"))
	if !isV4 || len(rest) < 4 {
		return true
	}
	var name, total int64
	count, rest := binary.BigEndian.Uint32(rest), rest[4:]
	for ; count > 0 && len(rest) > fixed+2 && total <= maxIndexBytes; count-- {
		entry := bytes.NewBuffer(rest[fixed:])
		if rest[fixed-2]&extendedFlag != 0 {
			entry.Next(2)
		}
		dropped, _ := gitbinary.ReadVariableWidthInt(entry) // the decoder meets the same fault
		added, after, _ := bytes.Cut(entry.Bytes(), []byte{0})
		name = min(max(name-dropped, 0), name) + int64(len(added))
		total, rest = total+name, after
	}
	return total <= maxIndexBytes
}

func decodeIndex(top string, content []byte) (_ *Index, err error) {
	if !namesFit(content) {
		return nil, fmt.Errorf("its names are past the limit of %d MiB", maxIndexBytes>>20)
	}
	x := &Index{top: top}
	defer func() {
		if p := recover(); p != nil { // the decoder trusts lengths in the file
			err = fmt.Errorf("%v", p)
		}
	}()
	var decoded index.Index
	// With index.skipHash, git writes zeros for the checksum.
	if err := index.NewDecoder(bytes.NewReader(content)).Decode(&decoded); err != nil && !errors.Is(err, index.ErrInvalidChecksum) {
		return nil, err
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

const maxCached = 256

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
		if c.read == nil || len(c.read) >= maxCached {
			c.read = map[string]cachedIndex{}
		}
		c.read[r.GitDir] = last
	}
	return last.index, last.err
}
