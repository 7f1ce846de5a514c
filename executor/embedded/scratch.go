//go:build linux && cgo

package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"

	"understudy/executor/internal/layer"
	"understudy/policy"
)

// scratch is the folder that holds all of one container. Its server holds a
// lock on it, so one without a lock was left by a server that died.
type scratch struct {
	dir  string
	lock *os.File
}

func (s scratch) id() string        { return "understudy-" + filepath.Base(s.dir) }
func (s scratch) rootfs() string    { return filepath.Join(s.dir, "rootfs") }
func (s scratch) stateRoot() string { return filepath.Join(s.dir, "runtime") }

func (s scratch) remove() error {
	defer s.lock.Close()
	return layer.RemoveAll(s.dir)
}

// scratchParent returns a place for scratch folders, outside those that the container shows.
func (e *Executor) scratchParent(shown []string) (string, error) {
	own := "understudy-" + strconv.Itoa(os.Geteuid())
	var refusals []error
	for _, parent := range []string{e.opts.ScratchDir, filepath.Join("/var/tmp", own), filepath.Join(os.TempDir(), own)} {
		real, err := prepareParent(parent, shown)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("%s: %w", parent, err))
			continue
		}
		if _, done := e.swept.LoadOrStore(real, true); !done {
			sweep(real)
		}
		return real, nil
	}
	return "", fmt.Errorf("no folder can hold a container's layers; set state_dir to one on a local disk, outside the roots: %w", errors.Join(refusals...))
}

func prepareParent(parent string, shown []string) (string, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	var fs unix.Statfs_t
	info, statErr := os.Lstat(parent)
	real, linkErr := filepath.EvalSymlinks(parent)
	switch err := errors.Join(statErr, linkErr, unix.Statfs(parent, &fs)); {
	case err != nil:
		return "", err
	case !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode()&0o077 != 0:
		return "", errors.New("it is not a private folder of this user")
	case slices.ContainsFunc(shown, func(dir string) bool { return policy.Within(dir, real) }):
		return "", errors.New("it lies in a folder that the container shows")
	case fs.Flags&unix.ST_NOEXEC != 0:
		return "", errors.New("it is mounted noexec")
	case fs.Type == unix.OVERLAYFS_SUPER_MAGIC || fs.Type == unix.NFS_SUPER_MAGIC || fs.Type == unix.ECRYPTFS_SUPER_MAGIC:
		return "", errors.New("its file system cannot hold an overlay's upper layer")
	case !utf8.ValidString(real):
		return "", errors.New("its name is not UTF-8")
	}
	return real, nil
}

func makeScratch(parent string) (s scratch, err error) {
	// A sweep must not find the new folder before it is locked.
	making, err := lockDir(parent, unix.LOCK_SH)
	if err != nil {
		return s, err
	}
	defer making.Close()
	if s.dir, err = os.MkdirTemp(parent, ""); err != nil {
		return s, err
	}
	s.lock, err = lockDir(s.dir, unix.LOCK_EX)
	return s, err
}

func lockDir(dir string, how int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// sweep removes what dead servers left. Their containers died with them.
// What it cannot remove, the next server tries again.
func sweep(parent string) {
	listing, err := lockDir(parent, unix.LOCK_EX)
	if err != nil {
		return
	}
	entries, _ := listing.ReadDir(-1)
	_ = listing.Close()
	for _, entry := range entries {
		s := scratch{dir: filepath.Join(parent, entry.Name())}
		if entry.Name() == installedDir {
			layer.CollectInstalled(s.dir, time.Now().Add(-installedLife))
			continue
		}
		if s.lock, err = lockDir(s.dir, unix.LOCK_EX|unix.LOCK_NB); err != nil {
			continue
		}
		if c, err := libcontainer.Load(s.stateRoot(), s.id()); err == nil {
			_ = c.Destroy() // its cgroups
		}
		_ = s.remove()
	}
}
