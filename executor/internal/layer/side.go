package layer

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"time"

	"understudy/executor"
	"understudy/internal/sys/inode"
)

// view is one folder of the host's tree, or of a record of what was written.
// A record lists an entry that was deleted, and finds it absent.
type view interface {
	io.Closer
	names() ([]string, error)
	look(name string) (side, error)
	enter(folder side) (view, error)
	open(fileOrLink side) (io.ReadCloser, error)
	// whole reports whether an entry that it does not list is gone.
	whole() (bool, error)
}

// side is one entry of a view.
type side struct {
	in      view
	name    string
	typ     executor.Type
	mode    fs.FileMode // permission bits
	size    int64
	written time.Time
	info    fs.FileInfo // nil unless it is on this machine
	small   []byte      // all of a small file, once load has read it
}

func look(v view, name string) (side, error) {
	if v == nil {
		return side{}, nil
	}
	return v.look(name)
}

func (s side) larger(limit int64) bool { return s.typ == executor.File && s.size > limit }

func (s side) changedSince(t time.Time) bool {
	ctime := inode.Of(s.info).Changed
	if ctime.Nanosecond() == 0 { // a file system that keeps whole seconds
		t = t.Truncate(time.Second)
	}
	return !ctime.Before(t)
}

// open returns a file's bytes or a link's target.
func (s side) open() (io.ReadCloser, error) {
	if s.small != nil {
		return io.NopCloser(bytes.NewReader(s.small)), nil
	}
	return s.in.open(s)
}

// load reads a small file, which would otherwise be read once to compare it and once to save it.
func (s *side) load() error {
	if s.typ != executor.File || s.size > 64<<10 {
		return nil
	}
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	s.small = make([]byte, s.size)
	n, err := io.ReadFull(r, s.small)
	if s.small = s.small[:n]; errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil // the host has cut it short, which shows as a conflict
	}
	return err
}

func (s side) save(save func(io.Reader) (string, error)) (executor.State, error) {
	state := executor.State{Type: s.typ}
	if s.typ == executor.File || s.typ == executor.Dir {
		state.Mode = s.mode
	}
	if s.typ != executor.File && s.typ != executor.Symlink {
		return state, nil
	}
	r, err := s.open()
	if err != nil {
		return state, err
	}
	defer r.Close()
	rest := &io.LimitedReader{R: r, N: s.size + 1}
	state.Digest, err = save(rest)
	state.Size = s.size + 1 - rest.N
	return state, err
}

// sameContent compares two entries of one type by their bytes, never their times.
func sameContent(a, b side) (bool, error) {
	if a.typ == executor.Dir {
		return true, nil
	}
	if a.size != b.size {
		return false, nil
	}
	var readers [2]io.Reader
	for i, s := range []side{a, b} {
		r, err := s.open()
		if err != nil {
			return false, err
		}
		defer r.Close()
		readers[i] = r
	}
	size := min(a.size+1, 64<<10)
	for buffers := [2][]byte{make([]byte, size), make([]byte, size)}; ; {
		var chunks [2][]byte
		for i, r := range readers {
			n, err := io.ReadFull(r, buffers[i])
			if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				return false, err
			}
			chunks[i] = buffers[i][:n]
		}
		if same := bytes.Equal(chunks[0], chunks[1]); !same || int64(len(chunks[0])) < size {
			return same, nil
		}
	}
}
