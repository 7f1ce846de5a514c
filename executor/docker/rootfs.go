package docker

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/docker/docker/api/types/mount"
	"github.com/moby/sys/mountinfo"
	"github.com/opencontainers/runtime-spec/specs-go"

	"understudy/executor/engine"
	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/internal/text/lazy"
)

// rootfs turns a blueprint into an engine's mounts, and a skeleton: an archive of what no mount supplies.
type rootfs struct {
	core.Blueprint
	mounts   []mount.Mount
	skeleton *tar.Writer
	made     map[string]bool
	err      error
}

func layOut(b core.Blueprint) (mounts []mount.Mount, skeleton []byte, err error) {
	var buf bytes.Buffer
	r := &rootfs{Blueprint: b, skeleton: tar.NewWriter(&buf), made: map[string]bool{}}
	if b.Image != nil {
		r.openHomes()
	}
	if b.Remote {
		r.addFolders()
	}
	if b.Image != nil {
		r.addFiles()
		r.labelVolumes()
	} else {
		r.addScratch()
	}
	for _, m := range b.Mounts {
		r.addMount(m)
	}
	err = errors.Join(r.err, r.skeleton.Close())
	return r.mounts, buf.Bytes(), err
}

func within(dir, p string) bool { return strings.HasPrefix(p+"/", dir+"/") }

func (r *rootfs) isWritable(p string) bool {
	return slices.ContainsFunc(r.View.Writable, func(dir string) bool { return within(dir, p) })
}

func (r *rootfs) add(p string, h tar.Header, content []byte) {
	if parent := path.Dir(p); r.isWritable(parent) && !r.made[parent] {
		r.addOwn(parent)
	}
	r.made[p], h.Name, h.Size = true, p[1:], int64(len(content))
	headerErr := r.skeleton.WriteHeader(&h)
	_, err := r.skeleton.Write(content)
	r.err = errors.Join(r.err, headerErr, err)
}

func (r *rootfs) addOwn(dir string) {
	h := tar.Header{Typeflag: tar.TypeDir, Mode: 0o755, Uid: r.User.UID, Gid: r.User.GID}
	if dir == "/tmp" || dir == "/var/tmp" {
		h = tar.Header{Typeflag: tar.TypeDir, Mode: 0o1777}
	}
	r.add(dir, h, nil)
}

// shown lists where the host's folders are in the container.
func (r *rootfs) shown() (dirs []string) {
	for _, dir := range r.Copied {
		dirs = append(dirs, guest.Path(dir))
	}
	for _, m := range r.Mounts {
		dirs = append(dirs, m.Destination)
	}
	return dirs
}

var homeFolder = lazy.Compile(`^(/root|/home/[^/]+)/`)

// openHomes lets the workload through an image's private home folder, if the project has its path below that.
func (r *rootfs) openHomes() {
	for _, dir := range r.shown() {
		if home := homeFolder.FindStringSubmatch(dir); home != nil && !r.made[home[1]] {
			r.add(home[1], tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}, nil)
		}
	}
}

// labelVolumes asks for the volumes that the engine would make for the image, unlabelled.
func (r *rootfs) labelVolumes() {
	for _, dir := range r.Image.Volumes {
		if dir = path.Clean(dir); !slices.Contains(r.shown(), dir) {
			labels := map[string]string{engine.CallLabel: r.Scratch.ID()}
			r.mounts = append(r.mounts, mount.Mount{Type: mount.TypeVolume, Target: dir, VolumeOptions: &mount.VolumeOptions{Labels: labels}})
		}
	}
}

// addFolders makes those that a remote guest writes to.
func (r *rootfs) addFolders() {
	for _, dir := range append(slices.Clone(r.View.Writable), path.Dir(core.IndexPath)) {
		r.addOwn(dir)
	}
	for _, dir := range slices.Sorted(slices.Values(r.Copied)) {
		r.add(guest.Path(dir), tar.Header{}, nil) // a file first, in place of whatever the image has there
		r.addOwn(guest.Path(dir))
	}
}

// addFiles puts the view's files and links over an image's.
func (r *rootfs) addFiles() {
	for _, p := range slices.Sorted(maps.Keys(r.View.Files)) {
		r.add(p, tar.Header{Mode: 0o644}, r.View.Files[p])
	}
	shown := r.shown()
	for _, p := range slices.Sorted(maps.Keys(r.View.Links)) {
		link := guest.Path(p)
		if !slices.ContainsFunc(shown, func(dir string) bool { return within(dir, link) || within(link, dir) }) {
			r.add(link, tar.Header{Typeflag: tar.TypeSymlink, Linkname: guest.Path(r.View.Links[p])}, nil)
			shown = append(shown, link)
		}
	}
}

// addScratch shows the root folder that was laid out on the host. An engine takes none from there, so it goes by its entries.
func (r *rootfs) addScratch() {
	entries, err := os.ReadDir(r.Scratch.Rootfs())
	r.err = errors.Join(r.err, err)
	for _, e := range entries {
		p := "/" + e.Name()
		if target, err := os.Readlink(r.Scratch.Rootfs() + p); err == nil {
			r.add(p, tar.Header{Typeflag: tar.TypeSymlink, Linkname: target}, nil)
		} else if !slices.ContainsFunc(r.Mounts, func(m specs.Mount) bool { return m.Destination == p }) {
			r.bind(r.Scratch.Rootfs()+p, p, true)
		}
	}
}

func (r *rootfs) bind(source, target string, readOnly bool) {
	r.mounts = append(r.mounts, mount.Mount{
		Type: mount.TypeBind, Source: source, Target: r.nameFor(target), ReadOnly: readOnly, BindOptions: &mount.BindOptions{NonRecursive: true},
	})
}

// nameFor returns a link to a target that JSON would mangle. An engine mounts in order of depth, so the link is deeper.
func (r *rootfs) nameFor(target string) string {
	if utf8.ValidString(target) {
		return target
	}
	link := fmt.Sprint(guestDir, strings.Repeat("/m", strings.Count(target, "/")), len(r.mounts))
	r.add(link, tar.Header{Typeflag: tar.TypeSymlink, Linkname: target}, nil)
	return link
}

var optionEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`)

func (r *rootfs) addMount(m specs.Mount) {
	if m.Type == "overlay" {
		options := strings.ReplaceAll(strings.Join(m.Options, ","), "../", optionEscaper.Replace(r.Scratch.Dir)+"/")
		r.mounts = append(r.mounts, mount.Mount{
			Type: mount.TypeVolume, Target: r.nameFor(m.Destination),
			VolumeOptions: &mount.VolumeOptions{
				NoCopy: true, Labels: map[string]string{engine.CallLabel: r.Scratch.ID()},
				DriverConfig: &mount.Driver{Name: "local", Options: map[string]string{"type": "overlay", "device": "overlay", "o": options}},
			},
		})
		return
	}
	readOnly := slices.Contains(m.Options, "rro")
	if r.bind(m.Source, m.Destination, readOnly); !readOnly {
		return
	}
	// Before API 1.44, the mounts below a read-only one would be writable. So each is bound by itself.
	below, err := mountinfo.GetMounts(mountinfo.PrefixFilter(m.Source))
	r.err = errors.Join(r.err, err)
	for _, sub := range below {
		if !slices.ContainsFunc(r.mounts, func(o mount.Mount) bool { return o.Target == sub.Mountpoint }) &&
			!slices.ContainsFunc(r.Mounts, func(o specs.Mount) bool {
				return o.Destination != m.Destination && within(m.Destination, o.Destination) && within(o.Destination, sub.Mountpoint)
			}) {
			r.bind(sub.Mountpoint, sub.Mountpoint, true)
		}
	}
}
