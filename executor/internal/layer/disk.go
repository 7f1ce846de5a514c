package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"understudy/executor"
	"understudy/internal/sys/inode"
	"understudy/internal/sys/nolink"
)

// diskView is a folder on this machine. It follows no link.
type diskView struct{ *os.Root }

func (v diskView) names() ([]string, error) {
	f, err := v.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

func (v diskView) look(name string) (side, error) {
	info, err := v.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return side{}, nil
	} else if err != nil {
		return side{}, err
	}
	return side{in: v, name: name, typ: executor.TypeOf(info.Mode()), mode: info.Mode().Perm(), size: info.Size(), written: info.ModTime(), info: info}, nil
}

func (v diskView) enter(s side) (view, error) {
	sub, err := nolink.Enter(v.Root, s.name)
	return diskView{sub}, err
}

func (diskView) whole() (bool, error) { return true, nil }

func (v diskView) open(s side) (io.ReadCloser, error) {
	if s.typ == executor.Symlink {
		target, err := v.Readlink(s.name)
		return io.NopCloser(strings.NewReader(target)), err
	}
	f, err := v.OpenFile(s.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	// os.Root follows links, so one swapped in since the Lstat could lead to a denied file.
	if opened, err := f.Stat(); err != nil || !opened.Mode().IsRegular() || !v.stillNames(s, opened) {
		return nil, errors.Join(errors.New(s.name+" was replaced while it was read"), err, f.Close())
	}
	return f, nil
}

// stillNames accepts the file that was looked at, or one that an editor has since saved over it.
func (v diskView) stillNames(s side, opened fs.FileInfo) bool {
	if os.SameFile(s.info, opened) {
		return true
	}
	again, err := v.Lstat(s.name)
	return err == nil && os.SameFile(again, opened)
}

// upperView is a folder in the upper layer of an overlay, whose container is dead or paused.
type upperView struct{ diskView }

func (o Overlay) top(string) (view, error) {
	info, err := os.Stat(o.Upper())
	if err == nil && info.Mode()&0o700 != 0o700 {
		err = os.Chmod(o.Upper(), info.Mode()|0o700)
	}
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(o.Upper())
	return upperView{diskView{root}}, err
}

func (v upperView) look(name string) (side, error) {
	s, err := v.diskView.look(name)
	if s.typ == executor.Absent || s.info.Mode()&fs.ModeCharDevice != 0 && inode.Of(s.info).Rdev == 0 { // a whiteout
		return side{}, err
	}
	s.in = v
	return s, nil
}

// allow gives the owner rights that the container may have taken away.
func (v upperView) allow(s side, need fs.FileMode) error {
	if s.mode&need == need {
		return nil
	}
	return v.Chmod(s.name, s.mode|need)
}

func (v upperView) enter(s side) (view, error) {
	if err := v.allow(s, 0o500); err != nil {
		return nil, err
	}
	sub, err := v.OpenRoot(s.name)
	return upperView{diskView{sub}}, err
}

func (v upperView) open(s side) (io.ReadCloser, error) {
	if err := v.allow(s, 0o400); err != nil {
		return nil, err
	}
	return v.diskView.open(s)
}

func (v upperView) whole() (bool, error) {
	f, err := v.Open(".")
	if err != nil {
		return false, err
	}
	defer f.Close()
	return isOpaque(f)
}

// merge lets the host's entries show through the folder.
func (v upperView) merge() error {
	f, err := v.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return clearOpaque(f)
}
