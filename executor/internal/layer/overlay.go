package layer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"understudy/internal/sys/inode"
)

// The folders of one overlay, below its own.
const (
	lowerDir = "lower" // with a number: a link to a lower layer, whose name may hold anything
	maskDir  = "mask"
	blankDir = "blank" // takes from the host's folder what the mask's layers stand in for
	upperDir = "upper"
	workDir  = "work"
)

// Overlay is the scratch folder that holds one overlay's layers.
type Overlay struct {
	Dir      string
	Path     string // where it is shown
	Mask     Mask
	Lowers   []string // below the mask and its layers, topmost first; the last is the host's folder
	Writable bool
	Volatile bool // the unmount syncs nothing, and leaves files of the mounter's in the work folder
}

// Upper returns the folder that takes what is written.
func (o Overlay) Upper() string { return filepath.Join(o.Dir, upperDir) }

// Touched reports whether anything may have been written.
func (o Overlay) Touched() bool {
	entries, err := os.ReadDir(o.Upper())
	return err != nil || len(entries) > 0
}

// Create makes the layers.
func (o Overlay) Create() error {
	if err := o.create(); err != nil {
		return fmt.Errorf("prepare the overlay of %s: %w", o.Path, err)
	}
	return nil
}

func (o Overlay) create() error {
	if err := os.Mkdir(o.Dir, 0o700); err != nil {
		return err
	}
	for i, lower := range slices.Concat(o.Mask.Layers, o.Lowers) {
		if err := os.Symlink(lower, fmt.Sprint(o.Dir, "/", lowerDir, i)); err != nil {
			return err
		}
	}
	if o.hasMask() {
		if err := writeMask(filepath.Join(o.Dir, maskDir), o.Path, o.Mask); err != nil {
			return err
		}
	}
	if len(o.Mask.Blank) > 0 {
		inside := slices.DeleteFunc(slices.Clone(o.Mask.Blank), func(path string) bool { return path == o.Path })
		if err := writeMask(filepath.Join(o.Dir, blankDir), o.Path, Mask{Hide: inside}); err != nil {
			return err
		}
	}
	if !o.Writable {
		return nil
	}
	return errors.Join(os.Mkdir(filepath.Join(o.Dir, workDir), 0o700), os.Mkdir(o.Upper(), 0o700), mirror(o.Lowers[len(o.Lowers)-1], o.Upper()))
}

// hasMask is also true where there would be just one layer, which the kernel refuses.
func (o Overlay) hasMask() bool {
	inFolder := slices.ContainsFunc(o.Mask.Blank, func(path string) bool { return filepath.Dir(path) != o.Path })
	return len(o.Mask.Hide)+len(o.Mask.Replace)+len(o.Mask.Shared) > 0 || inFolder || !o.Writable
}

func (o Overlay) isAllBlank() bool { return slices.Contains(o.Mask.Blank, o.Path) }

// MountOptions names the layers by way of dir, the path to o.Dir from where the
// mount is made. The upper folder is then a plain record of what was written.
func (o Overlay) MountOptions(dir string) []string {
	var lowers []string
	if o.hasMask() {
		lowers = append(lowers, dir+"/"+maskDir)
	}
	last := len(o.Mask.Layers) + len(o.Lowers) - 1
	for i := range last {
		lowers = append(lowers, fmt.Sprint(dir, "/", lowerDir, i))
	}
	if len(o.Mask.Blank) > 0 {
		lowers = append(lowers, dir+"/"+blankDir)
	}
	if !o.isAllBlank() {
		lowers = append(lowers, fmt.Sprint(dir, "/", lowerDir, last))
	}
	options := []string{"nosuid", "nodev", "userxattr", "index=off", "metacopy=off", "lowerdir=" + strings.Join(lowers, ":")}
	if !o.Writable {
		return append(options, "ro")
	}
	if o.Volatile {
		options = append(options, "volatile")
	}
	return append(options, "upperdir="+dir+"/"+upperDir, "workdir="+dir+"/"+workDir)
}

func writeMask(dir, source string, mask Mask) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	made := []string{""} // below dir, each before those in it
	seen := map[string]bool{"": true}
	var place func(rel string) (string, error)
	place = func(rel string) (string, error) {
		if parent := rel[:strings.LastIndexByte(rel, '/')]; !seen[parent] {
			path, err := place(parent)
			if err == nil {
				err = os.Mkdir(path, 0o700)
			}
			if err != nil {
				return "", err
			}
			seen[parent], made = true, append(made, parent)
		}
		return dir + rel, nil
	}
	for _, hidden := range mask.Hide {
		path, err := place(strings.TrimPrefix(hidden, source))
		if err == nil {
			err = makeWhiteout(path)
		}
		if err != nil {
			return fmt.Errorf("hide %s: %w", hidden, err)
		}
	}
	for _, blank := range mask.Blank { // so that the folders above it look as the host's do
		if blank == source {
			continue
		}
		if _, err := place(strings.TrimPrefix(blank, source)); err != nil {
			return err
		}
	}
	for replaced, content := range mask.Replace {
		rel := strings.TrimPrefix(replaced, source)
		path, err := place(rel)
		if err == nil {
			err = os.WriteFile(path, content, 0o600)
		}
		if err != nil {
			return err
		}
		made = append(made, rel)
	}
	for _, shared := range slices.Sorted(maps.Keys(mask.Shared)) {
		rel := strings.TrimPrefix(shared, source)
		path, err := place(rel)
		if err != nil {
			return err
		}
		if isFolder, err := copyShared(source, shared, path, mask.Shared[shared]); err != nil {
			return err
		} else if isFolder && !seen[rel] {
			seen[rel], made = true, append(made, rel)
		}
	}
	for i := len(made) - 1; i >= 0; i-- {
		if err := mirror(source+made[i], dir+made[i]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// mirror gives a layer's entry the owner, mode and time of the one that it
// covers, since an overlay shows those of its topmost layer.
func mirror(real, layer string) error {
	info, err := os.Stat(real)
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if st := inode.Of(info); os.Geteuid() == 0 {
		if err = os.Lchown(layer, st.UID, st.GID); errors.Is(err, syscall.EINVAL) {
			err = nil // this is root of a user namespace, in which the owner has no id
		}
	}
	return errors.Join(err, os.Chtimes(layer, time.Time{}, info.ModTime()), os.Chmod(layer, mode))
}
