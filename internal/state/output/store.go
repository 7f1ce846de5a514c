// Package output keeps results small without losing any of them: what is cut
// is saved under an id, to be paged or searched.
package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

const folder = "outputs"

var idPattern = lazy.Compile(`^(out_[0-9a-f]{16}|[0-9a-f]{64})$`)

// Store holds saved outputs. It is safe for concurrent use.
type Store struct {
	db       *state.DB
	maxBytes int64
}

// NewStore returns a store that keeps the first maxBytes of each output, and its end.
func NewStore(db *state.DB, maxBytes int64) *Store { return &Store{db: db, maxBytes: maxBytes} }

// Collect deletes old outputs.
func (s *Store) Collect(_ context.Context, before state.Cutoff) error {
	return s.db.RemoveOlder(folder, before.Work, nil)
}

func (s *Store) create() (id string, f *os.File, err error) {
	if err := os.MkdirAll(s.db.Path(folder), 0o700); err != nil {
		return "", nil, err
	}
	id = "out_" + state.NewID()
	f, err = os.OpenFile(s.db.Path(folder, id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return id, f, err
}

// IsID reports whether a name has the form of a saved output's id.
func IsID(name string) bool { return idPattern.MatchString(name) }

func (s *Store) find(id string) (path string, size int64, err error) {
	path = s.db.Path(folder, id)
	var info fs.FileInfo
	if err = fs.ErrNotExist; IsID(id) {
		info, err = os.Stat(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", 0, fault.NotFound.Errorf("unknown output id %q: it has expired, or is not one; use the out_… id from a result that was cut, or a reversible_key", text.Shorten(id, 40))
	} else if err != nil {
		return "", 0, err
	}
	return path, info.Size(), nil
}

// Content returns all of a saved output.
func (s *Store) Content(id string) ([]byte, error) {
	path, _, err := s.find(id)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Save keeps a text under a new id.
func (s *Store) Save(content string) (id string, err error) {
	id, f, err := s.create()
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	return id, nil
}

// Page is part of a saved output.
type Page struct {
	ID         string `json:"id"`
	TotalBytes int64  `json:"total_bytes"`
	NextOffset int64  `json:"next_offset,omitempty"` // absent at the end
	Text       string `json:"text"`
	Note       string `json:"note,omitempty"`
}

// Read returns the text from a byte offset on or, with a pattern, the lines
// there that match it, each behind its own offset. The page fits maxBytes of JSON.
func (s *Store) Read(id string, offset int64, pattern string, maxBytes int) (page Page, err error) {
	path, size, err := s.find(id)
	if err != nil {
		return page, err
	}
	page = Page{ID: id, TotalBytes: size}
	room := maxBytes - 150
	if pattern == "" {
		page.Text, page.NextOffset, err = ReadPage(path, offset, room)
		return page, err
	}
	re, err := CompilePattern(pattern)
	if err != nil {
		return page, err
	}
	if page.Text, page.NextOffset, err = matchingLines(path, offset, re, room); page.Text == "" {
		page.Note = "No line matches."
	}
	return page, err
}

// openAt returns a file from an offset on, and its size.
func openAt(path string, offset int64) (*os.File, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && (offset < 0 || offset > size) {
		err = fmt.Errorf("offset %d is outside the text, which has %d bytes; start at 0 and follow next_offset", offset, size)
	}
	if err == nil {
		_, err = f.Seek(offset, io.SeekStart)
	}
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, size, nil
}

// ReadPage returns as much of a file as fits in room bytes of JSON, in whole
// lines if it can, or all of it if room is zero. At the end, next is zero.
func ReadPage(path string, offset int64, room int) (page string, next int64, err error) {
	f, size, err := openAt(path, offset)
	if err != nil {
		return "", 0, err
	}
	defer f.Close()
	if room == 0 {
		all, err := io.ReadAll(f)
		return string(all), 0, err
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(room)+1))
	page = text.Head(string(data), room)
	for Size(page) > room {
		page = text.Head(page, len(page)*9/10)
	}
	if offset+int64(len(page)) == size {
		return page, 0, err
	}
	if end := strings.LastIndexByte(page, '\n'); end >= 0 {
		page = page[:end+1]
	}
	return page, offset + int64(len(page)), err
}
