//go:build linux && cgo

package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/opencontainers/runtime-spec/specs-go"

	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/policy"
)

// rootfs lays out a container's root folder and its layers, and lists its mounts.
type rootfs struct {
	scratch scratch
	plan    plan
	mounts  []specs.Mount
	masked  []string
	written []layer.Written
	made    map[string]bool
}

func buildRootfs(s scratch, p plan) (*rootfs, error) {
	r := &rootfs{scratch: s, plan: p, made: map[string]bool{}}
	if err := errors.Join(r.addWritable(), r.addDirs(), r.addFiles()); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.mounts, func(a, b specs.Mount) int { return strings.Compare(a.Destination, b.Destination) })
	for i, m := range r.mounts {
		// libcontainer passes mounts on as JSON, which would mangle such a name.
		if !utf8.ValidString(m.Destination) {
			r.mounts[i].Destination = "/.mount" + strconv.Itoa(i)
			if err := os.Symlink(m.Destination, s.rootfs()+r.mounts[i].Destination); err != nil {
				return nil, err
			}
		}
	}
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
	dir, mode := r.scratch.rootfs()+path, fs.FileMode(0o755)
	if path == "/tmp" || path == "/var/tmp" {
		mode = fs.ModeSticky | 0o777
	}
	err := errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, mode))
	if !rootless() && slices.ContainsFunc(r.plan.view.Writable, func(w string) bool { return policy.Within(w, path) }) {
		err = errors.Join(err, os.Lchown(dir, r.plan.user.UID, r.plan.user.GID))
	}
	return err
}

func (r *rootfs) mount(m specs.Mount) error {
	r.mounts = append(r.mounts, m)
	return r.mkdir(m.Destination)
}

// addWritable binds folders onto themselves, which keeps them out of the read-only root.
func (r *rootfs) addWritable() error {
	for _, dir := range r.plan.view.Writable {
		if err := r.mount(specs.Mount{Destination: dir, Source: r.scratch.rootfs() + dir, Options: []string{"bind"}}); err != nil {
			return err
		}
	}
	return nil
}

func (r *rootfs) addDirs() error {
	for i, dir := range r.plan.view.Dirs {
		var err error
		if dir.Access == host.Bound {
			r.masked = append(r.masked, dir.Hide...)
			err = r.mount(specs.Mount{Destination: dir.Path, Source: dir.Path, Options: []string{"rbind", "rro", "rnosuid", "rnodev"}})
		} else {
			_, err = r.overlay(dir.Path, r.plan.masks[i], dir.Access == host.Throwaway)
		}
		if err != nil {
			return err
		}
	}
	for _, t := range r.plan.trees {
		o, err := r.overlay(t.Root, t.Mask, true)
		if err != nil {
			return err
		}
		r.written = append(r.written, layer.Written{Tree: t, Overlay: o})
	}
	return nil
}

func (r *rootfs) overlay(source string, mask layer.Mask, writable bool) (layer.Overlay, error) {
	name := strconv.Itoa(len(r.mounts))
	o := layer.Overlay{Dir: filepath.Join(r.scratch.dir, name), Writable: writable}
	if err := o.Create(source, mask); err != nil {
		return o, err
	}
	// libcontainer mounts from the root folder, so no host path has to be escaped for the options.
	return o, r.mount(specs.Mount{Destination: source, Type: "overlay", Source: "overlay", Options: o.MountOptions("../" + name)})
}

// addFiles makes links last and only in real folders, so that nothing is written through one.
func (r *rootfs) addFiles() error {
	for path, content := range r.plan.view.Files {
		file := r.scratch.rootfs() + path
		if err := errors.Join(r.mkdir(filepath.Dir(path)), os.WriteFile(file, content, 0o600), os.Chmod(file, 0o644)); err != nil {
			return err
		}
	}
	var linked []string
	for _, path := range slices.Sorted(maps.Keys(r.plan.view.Links)) {
		if r.made[path] || slices.ContainsFunc(linked, func(link string) bool { return policy.Within(link, path) }) {
			continue
		}
		linked = append(linked, path)
		if err := errors.Join(r.mkdir(filepath.Dir(path)), os.Symlink(r.plan.view.Links[path], r.scratch.rootfs()+path)); err != nil {
			return fmt.Errorf("link %s in the container: %w", path, err)
		}
	}
	return nil
}
