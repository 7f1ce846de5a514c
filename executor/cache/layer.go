package cache

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/inode"
)

// Layer is a folder on the shelf that stands for "/".
type Layer struct {
	Dir string
	measure
}

type measure struct {
	Files int
	Bytes int64
	Sum   uint64 // of each file's name, size, mode and time
}

func measureOf(dir string) (m measure, err error) {
	err = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		hash := fnv.New64a()
		fmt.Fprintln(hash, path[len(dir):], info.Size(), uint32(info.Mode()), info.ModTime().UnixNano())
		m.Files++
		m.Bytes += info.Size()
		m.Sum += hash.Sum64()
		return nil
	})
	return m, err
}

// Damaged returns the layers that are not as they were made, as after a crash or a clean-up by hand.
func Damaged(stacks []Stack) (damaged []Layer) {
	for _, s := range stacks {
		for _, l := range s.Layers {
			if now, err := measureOf(l.Dir); err != nil || now != l.measure {
				damaged = append(damaged, l)
			}
		}
	}
	return damaged
}

// addBeneath gives the folder to what an older layer has and it lacks. It writes through no link.
func addBeneath(to string, older Layer) error {
	return filepath.Walk(older.Dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		target := to + path[len(older.Dir):]
		there, err := os.Lstat(target)
		switch {
		case err == nil && info.IsDir() && !there.IsDir():
			return fs.SkipDir
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case info.IsDir():
			return MakeFolder(target, info.Mode().Perm(), inode.Of(info).UID, inode.Of(info).GID)
		}
		return shelf.Link(path, target, info)
	})
}

// MakeFolder makes one in a layer. Only root gives it another owner.
func MakeFolder(path string, mode fs.FileMode, uid, gid int) error {
	err := errors.Join(os.Mkdir(path, 0o700), os.Chmod(path, mode|0o700))
	if os.Geteuid() == 0 {
		_ = os.Lchown(path, uid, gid) // in a user namespace the owner may have no id
	}
	return err
}

// In returns where a layer has a path of the container's.
func In(layer, path string) string { return layer + path[len(filepath.VolumeName(path)):] }
