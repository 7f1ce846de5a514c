package history

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/inode"
)

// layerWriter fills a folder that stands for root. Its paths are the host's.
type layerWriter struct {
	dir, root string
	made      map[string]bool
}

func newLayerWriter(dir, root string) *layerWriter {
	return &layerWriter{dir: dir, root: root, made: map[string]bool{}}
}

func (w *layerWriter) path(onHost string) string { return w.dir + strings.TrimPrefix(onHost, w.root) }

// folder makes one, and those above it, with the owner and mode of the git folder that they are for.
func (w *layerWriter) folder(onHost string, like fs.FileInfo) error {
	if w.made[onHost] {
		return nil
	}
	if onHost != w.root {
		if err := w.folder(filepath.Dir(onHost), like); err != nil {
			return err
		}
	}
	path := w.path(onHost)
	if err := os.Mkdir(path, 0o700); err != nil {
		if info, _ := os.Lstat(path); info == nil || !info.IsDir() { // nothing is written through a link
			return err
		}
	}
	w.made[onHost] = true
	return errors.Join(os.Chmod(path, like.Mode().Perm()|0o700), own(path, like))
}

func (w *layerWriter) file(onHost string, mode fs.FileMode, content []byte, like fs.FileInfo) error {
	if mode.IsDir() {
		return w.folder(onHost, like)
	}
	if err := w.folder(filepath.Dir(onHost), like); err != nil {
		return err
	}
	path := w.path(onHost)
	if mode&fs.ModeSymlink != 0 {
		return os.Symlink(string(content), path)
	}
	err := shelf.WriteWhole(path, mode.Perm()|0o400, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
	if err != nil {
		return err
	}
	return own(path, like)
}

// share gives the layer a file of objects. It stays its owner's.
func (w *layerWriter) share(from, onHost string, like fs.FileInfo) error {
	if err := w.folder(filepath.Dir(onHost), like); err != nil {
		return err
	}
	return shelf.Share(from, w.path(onHost))
}

func own(path string, like fs.FileInfo) error {
	if os.Geteuid() != 0 {
		return nil
	}
	if err := os.Lchown(path, inode.Of(like).UID, inode.Of(like).GID); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil // this is root of a user namespace, in which the owner has no id
}
