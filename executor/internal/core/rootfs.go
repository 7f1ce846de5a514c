package core

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/limit"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// rootfs lays out a container's root folder and its layers, and lists its mounts.
type rootfs struct {
	scratch Scratch
	layout  layout
	mounts  []specs.Mount
	masked  []string
	roots   []layer.Overlay
	uppers  map[string]string // where the writes to each folder go, but for the temporary ones
	made    map[string]bool
	layers  errgroup.Group // the overlays' folders are made alongside
}

func buildRootfs(s Scratch, l layout) (*rootfs, error) {
	r := &rootfs{scratch: s, layout: l, uppers: map[string]string{}, made: map[string]bool{}}
	if err := errors.Join(r.addWritable(), r.addDirs(), r.addFiles(), r.layers.Wait()); err != nil {
		return nil, err
	}
	r.mounts = append(r.mounts, l.loan.Mounts...) // each on a file of the view
	slices.SortStableFunc(r.mounts, func(a, b specs.Mount) int { return strings.Compare(a.Destination, b.Destination) })
	return r, nil
}

// mkdir makes a folder and those above it. What lies in a writable folder belongs to the workload.
func (r *rootfs) mkdir(path string) error {
	if r.made[path] {
		return nil
	}
	if path != "/" {
		if err := r.mkdir(filepath.Dir(path)); err != nil {
			return err
		}
	}
	r.made[path] = true
	dir, mode := r.scratch.Rootfs()+path, fs.FileMode(0o755)
	if isTemporary(path) {
		mode = fs.ModeSticky | 0o777
	}
	return errors.Join(os.Mkdir(dir, mode), r.finish(path, mode))
}

// finish gives a new entry the mode that the umask withheld, and its owner.
func (r *rootfs) finish(path string, mode fs.FileMode) (err error) {
	if uint32(mode)&Umask != 0 {
		err = os.Chmod(r.scratch.Rootfs()+path, mode)
	}
	if !rootless() && slices.ContainsFunc(r.layout.view.Writable, func(w string) bool { return policy.Within(w, path) }) {
		err = errors.Join(err, os.Lchown(r.scratch.Rootfs()+path, r.layout.user.UID, r.layout.user.GID))
	}
	return err
}

func (r *rootfs) mount(m specs.Mount) error {
	r.mounts = append(r.mounts, m)
	return r.mkdir(m.Destination)
}

// addWritable binds folders onto themselves, which keeps them out of the read-only root.
func (r *rootfs) addWritable() error {
	for _, dir := range r.layout.view.Writable {
		own := r.scratch.Rootfs() + dir
		err := r.mkdir(dir)
		if layers := r.layout.lowersFor(dir); len(layers) > 0 && err == nil {
			_, err = r.overlay(dir, append([]string{own}, layers...), layer.Mask{}, true)
		} else if r.mounts = append(r.mounts, specs.Mount{Destination: dir, Source: own, Options: []string{"bind"}}); !isTemporary(dir) {
			r.uppers[dir] = own
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isTemporary(dir string) bool { return dir == "/tmp" || dir == "/var/tmp" }

func (r *rootfs) addDirs() error {
	dirs := r.layout.view.Dirs
	for i, s := range r.layout.sources {
		dir := host.Dir{Access: host.Throwaway} // a root
		if i < len(dirs) {
			dir = dirs[i]
		} else if r.layout.staging == executor.Copy {
			if err := r.addEmpty(s.path); err != nil {
				return err
			}
			continue
		}
		source := s.path
		if r.layout.lasting {
			source = cmp.Or(r.layout.frozen[i], source)
		}
		if dir.Access == host.Bound && !dir.Partial && source == s.path {
			r.masked = append(r.masked, r.layout.masks[i].Hide...)
			if err := r.mount(specs.Mount{Destination: s.path, Source: s.path, Options: []string{"rbind", "rro", "rnosuid", "rnodev"}}); err != nil {
				return err
			}
			continue
		}
		o, err := r.overlay(s.path, append(r.layout.lowersFor(s.path), source), r.layout.masks[i], dir.Access == host.Throwaway)
		if err != nil {
			return err
		}
		if i >= len(dirs) {
			r.roots = append(r.roots, o)
		}
	}
	return nil
}

// addEmpty gives the workload a folder for the copy of a root.
func (r *rootfs) addEmpty(path string) error {
	dir := filepath.Join(r.scratch.Dir, limit.CopyPrefix+strconv.Itoa(len(r.mounts)))
	err := os.Mkdir(dir, 0o700)
	if !rootless() {
		err = errors.Join(err, os.Chown(dir, r.layout.user.UID, r.layout.user.GID))
	}
	return errors.Join(err, r.mount(specs.Mount{Destination: path, Source: dir, Options: []string{"bind"}}))
}

func (r *rootfs) overlay(path string, lowers []string, mask layer.Mask, writable bool) (layer.Overlay, error) {
	name := strconv.Itoa(len(r.mounts))
	o := layer.Overlay{Dir: filepath.Join(r.scratch.Dir, name), Path: path, Mask: mask, Lowers: lowers, Writable: writable, Volatile: r.layout.site.Volatile}
	r.layers.Go(func() (err error) {
		defer bounded.CatchPanic(&err)
		return o.Create()
	})
	if writable {
		r.uppers[path] = o.Upper()
	}
	return o, r.mount(specs.Mount{Destination: path, Type: "overlay", Source: "overlay", Options: o.MountOptions("../" + name)})
}

// addFiles makes links last and only in real folders, so that nothing is written through one.
func (r *rootfs) addFiles() error {
	for path, content := range r.layout.view.Files {
		file := r.scratch.Rootfs() + path
		if err := errors.Join(r.mkdir(filepath.Dir(path)), os.WriteFile(file, content, 0o644), r.finish(path, 0o644)); err != nil {
			return err
		}
	}
	var linked []string
	for _, path := range slices.Sorted(maps.Keys(r.layout.view.Links)) {
		if r.made[path] || slices.ContainsFunc(linked, func(link string) bool { return policy.Within(link, path) }) {
			continue
		}
		linked = append(linked, path)
		if err := errors.Join(r.mkdir(filepath.Dir(path)), os.Symlink(r.layout.view.Links[path], r.scratch.Rootfs()+path)); err != nil {
			return fmt.Errorf("link %s in the container: %w", path, err)
		}
	}
	return nil
}
