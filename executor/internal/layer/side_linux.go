package layer

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"understudy/executor"
)

// side is one entry of the host's tree or of the upper folder.
type side struct {
	dir   *os.Root
	typ   executor.Type
	info  fs.FileInfo // nil if absent
	small []byte      // all of a small file, once load has read it
}

func look(dir *os.Root, name string) (side, error) {
	if dir == nil {
		return side{}, nil
	}
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return side{}, nil
	} else if err != nil {
		return side{}, err
	}
	return side{dir: dir, typ: executor.TypeOf(info.Mode()), info: info}, nil
}

func (s side) stat() *syscall.Stat_t { return s.info.Sys().(*syscall.Stat_t) }

func (s side) whiteout() bool {
	return s.typ == executor.Special && s.info.Mode()&fs.ModeCharDevice != 0 && s.stat().Rdev == 0
}

func (s side) larger(limit int64) bool { return s.typ == executor.File && s.info.Size() > limit }

// ownerNeeds returns the permissions without which the entry cannot be read.
func (s side) ownerNeeds() fs.FileMode {
	if s.typ == executor.Dir {
		return 0o500
	}
	return 0o400
}

func (s side) changedSince(t time.Time) bool {
	ctime := time.Unix(s.stat().Ctim.Unix())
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
	if s.typ == executor.Symlink {
		target, err := s.dir.Readlink(s.info.Name())
		return io.NopCloser(strings.NewReader(target)), err
	}
	f, err := s.dir.OpenFile(s.info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	// os.Root follows links, so one swapped in since the Lstat could lead to a denied file.
	if opened, err := f.Stat(); err != nil || !opened.Mode().IsRegular() || !s.stillNames(opened) {
		return nil, errors.Join(errors.New(s.info.Name()+" was replaced while it was read"), err, f.Close())
	}
	return f, nil
}

// load reads a small file, which would otherwise be read once to compare it and once to save it.
func (s *side) load() error {
	if s.typ != executor.File || s.info.Size() > 64<<10 {
		return nil
	}
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	s.small = make([]byte, s.info.Size())
	n, err := io.ReadFull(r, s.small)
	if s.small = s.small[:n]; errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil // the host has cut it short, which shows as a conflict
	}
	return err
}

// stillNames accepts the file that was looked at, or one that an editor has since saved over it.
func (s side) stillNames(opened fs.FileInfo) bool {
	if os.SameFile(s.info, opened) {
		return true
	}
	again, err := s.dir.Lstat(s.info.Name())
	return err == nil && os.SameFile(again, opened)
}

func (s side) save(save func(io.Reader) (string, error)) (executor.State, error) {
	state := executor.State{Type: s.typ}
	if s.typ == executor.File || s.typ == executor.Dir {
		state.Mode = s.info.Mode().Perm()
	}
	if s.typ != executor.File && s.typ != executor.Symlink {
		return state, nil
	}
	r, err := s.open()
	if err != nil {
		return state, err
	}
	defer r.Close()
	rest := &io.LimitedReader{R: r, N: s.info.Size() + 1}
	state.Digest, err = save(rest)
	state.Size = s.info.Size() + 1 - rest.N
	return state, err
}

// sameContent compares two entries of one type by their bytes, never their times.
func sameContent(a, b side) (bool, error) {
	if a.typ == executor.Dir {
		return true, nil
	}
	if a.info.Size() != b.info.Size() {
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
	size := min(a.info.Size()+1, 64<<10)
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
