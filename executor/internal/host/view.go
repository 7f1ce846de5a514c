// Package host chooses what a container sees of this machine besides the roots:
// the system's programs, a few files of /etc, and the user's toolchains.
package host

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/depend"
	"understudy/policy"
)

// View is a container's root file system, without the roots. Paths are absolute,
// and the same inside as outside.
type View struct {
	Dirs     []Dir
	Links    map[string]string
	Files    map[string][]byte
	Writable []string // empty folders: the home folder and the temporary ones
	Caches   []cache.Place
	Env      []string
	Warnings []string
	// MountInRoot is a mount point below a root, which an overlay cannot show.
	MountInRoot string
}

// Access is the way in which a folder is shown.
type Access int

const (
	// ReadOnly is an overlay with no upper layer, through which no socket can be reached.
	ReadOnly Access = iota
	// Throwaway is an overlay whose writes are dropped.
	Throwaway
	// Bound is a read-only bind mount, for what cannot be a layer.
	Bound
)

// Dir is one of the host's folders, by its real path.
type Dir struct {
	Path   string
	Access Access
	Hide   []string
	Vet    bool // its content is unknown, so the deny globs apply to it
	// Programs is set, with Vet, on a folder that is shown unasked for the programs in it.
	Programs bool
	// Partial is set on a store of packages of which only the entries of Only are shown.
	Partial bool
	Only    []string
}

// User is who runs the workload.
type User struct{ UID, GID int }

// systemDirs are shown whole. Where /usr is merged, all but it are links.
var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return policy.Within(dir, path) })
}

// Target is the container that a view is for.
type Target struct {
	User     User
	GitParts []string // the folders outside the roots that their repositories need
	Secrets  []string // outside the roots, by their real paths
	Image    *Image   // nil: the host's own programs are shown
	Remote   bool     // every folder is copied
	Lasting  bool     // a toolchain's secret may be made while it lives
}

// Look returns the view for a container.
func Look(spec executor.Spec, target Target) (_ *View, err error) {
	scope := spec.Scope
	b := &builder{
		View:     View{Links: scope.Aliases(), Files: map[string][]byte{}, Writable: []string{"/tmp", "/var/tmp"}},
		scope:    scope,
		user:     target.User,
		lasting:  target.Lasting,
		env:      map[string]string{},
		defaults: map[string]string{},
		hide:     slices.Concat(scope.Hidden(), target.Secrets),
	}
	for _, item := range spec.Env {
		name, value, _ := strings.Cut(item, "=")
		b.env[name] = value
	}
	if !target.Remote {
		if b.mounts, err = mountinfo.GetMounts(nil); err != nil {
			return nil, err
		}
	}
	for _, root := range scope.Shown() {
		b.MountInRoot = cmp.Or(b.MountInRoot, b.mountBelow(root))
	}
	b.hostHome = filepath.Clean(b.env["HOME"])
	b.realHome, _ = filepath.EvalSymlinks(b.hostHome)
	b.readVars()
	for _, t := range toolchains {
		b.hideAll(b.paths("", t.secrets))
	}
	if target.Image != nil {
		b.addImage(spec.Env, *target.Image)
	} else {
		b.addHome()
		for _, path := range systemDirs {
			b.show(Dir{Path: path, Access: ReadOnly})
		}
		b.addEtc()
	}
	b.addUser()
	b.addGitSettings()
	for _, dir := range spec.Mounts {
		if !b.show(Dir{Path: dir, Access: Throwaway, Vet: true}) {
			b.Warnings = append(b.Warnings, "sandbox.mounts: "+dir+" is not shown: it must be a folder, and not one that holds the home folder, /tmp, /etc or /run")
		}
	}
	for _, dir := range target.GitParts {
		b.show(Dir{Path: dir, Access: Throwaway, Vet: true})
	}
	if target.Image == nil {
		first := len(b.Dirs)
		b.addShims()
		b.addSelectors()
		b.addToolchains()
		if needs := scope.Dependencies(); needs != nil {
			b.limitPackages(depend.Of(needs), first)
		}
		b.addSettings()
	}
	if spec.Hosts.Empty() {
		b.failAtOnce()
	} else {
		b.addProxy()
		b.addTrust(target.Image != nil)
	}
	b.findCaches(target.Image != nil)
	return b.finish(), nil
}

type builder struct {
	View

	scope    *policy.Scope
	user     User
	mounts   []*mountinfo.Info
	env      map[string]string
	defaults map[string]string // of the toolchains' variables
	home     string            // the container's
	hostHome string
	realHome string
	hide     []string
	lasting  bool
}

// SpareHome is the home folder where the host's path cannot serve.
const SpareHome = "/var/tmp/home"

// addHome gives the container an empty home folder at the host's path, unless
// what is written there would land in a root.
func (b *builder) addHome() {
	home := b.realHome
	if !filepath.IsAbs(home) || home == "/" || b.scope.Shows(home) || isSystem(home) {
		if home != "" && !b.scope.Shows(home) {
			b.hide = append(b.hide, home)
		}
		home = SpareHome
		b.env["HOME"] = home
	} else if home != b.hostHome {
		b.Links[b.hostHome] = home
	}
	b.home, b.Writable = home, append(b.Writable, home)
}

// show adds a folder, and the link by which it was named. It reports false if the host has none, or it is private.
func (b *builder) show(dir Dir) bool {
	named := filepath.Clean(dir.Path)
	if info, err := os.Stat(named); err != nil || !info.IsDir() || !filepath.IsAbs(named) {
		return false
	}
	real, err := filepath.EvalSymlinks(named)
	if err != nil || slices.ContainsFunc([]string{b.realHome, "/tmp", "/etc", "/run"},
		func(private string) bool { return policy.Within(real, private) }) && !slices.Contains(systemDirs, named) {
		return false
	}
	if dir.Path = real; real != named {
		b.Links[named] = real
	}
	if b.scope.Shows(real) {
		return true
	}
	if below := b.mountBelow(real); below != "" && dir.canBeBound() {
		dir.Access = Bound
	} else if below != "" {
		b.leaveOut(real, below)
		return true
	}
	b.Dirs = append(b.Dirs, dir)
	return true
}

// canBeBound reports whether a bind mount can stand in for the overlay. It can hide a file, but neither replace one nor shut off a socket.
func (d Dir) canBeBound() bool {
	if isSystem(d.Path) { // the system's folder around it is bound already
		return !d.Vet || d.Programs
	}
	return d.Access == ReadOnly && !d.Vet
}

// leaveOut drops a folder that holds a mount.
func (b *builder) leaveOut(dir, mount string) {
	if isSystem(dir) && !slices.Contains(systemDirs, dir) { // or it would show there, with its secrets
		b.hide = append(b.hide, dir)
	}
	warning := fmt.Sprintf("%s is not in the container, since it holds the mount %s", dir, mount)
	if !slices.Contains(b.Warnings, warning) {
		b.Warnings = append(b.Warnings, warning)
	}
}

func (b *builder) mountBelow(dir string) string {
	for _, m := range b.mounts {
		if m.Mountpoint != dir && policy.Within(dir, m.Mountpoint) {
			return m.Mountpoint
		}
	}
	return ""
}

// covers reports whether d already shows another folder as that should be shown.
func (d Dir) covers(inner Dir) bool {
	switch {
	case !policy.Within(d.Path, inner.Path), inner.Partial && !d.Vet && d.Path != inner.Path:
		return false
	case inner.Access == Throwaway:
		return d.Access == Throwaway && (d.Vet || !inner.Vet || inner.Programs)
	case inner.Programs && d.Path == "/usr": // what no package manager put there is the user's own
		return !policy.Within("/usr/local", inner.Path)
	}
	return true
}

// finish drops the folders that another already shows, and hands out what is to be hidden.
func (b *builder) finish() *View {
	slices.SortStableFunc(b.Dirs, func(x, y Dir) int { return strings.Compare(x.Path, y.Path) })
	slices.Sort(b.hide)
	b.hide = slices.Compact(b.hide)
	var dirs []Dir
	for _, dir := range b.Dirs {
		covers := func(outer Dir) bool { return outer.covers(dir) }
		if slices.ContainsFunc(dirs, covers) || slices.ContainsFunc(b.hide, func(h string) bool { return h != b.hostHome && policy.Within(h, dir.Path) }) {
			continue
		}
		for _, path := range b.hide {
			if path != dir.Path && policy.Within(dir.Path, path) && (exists(path) || b.lasting && dir.Access != Bound && exists(filepath.Dir(path))) {
				dir.Hide = append(dir.Hide, path)
			}
		}
		dirs = append(dirs, dir)
	}
	b.Dirs = dirs
	slices.Sort(b.Writable)
	b.Writable = slices.Compact(b.Writable)
	b.env["TMPDIR"] = "/tmp"
	for _, name := range slices.Sorted(maps.Keys(b.env)) {
		b.Env = append(b.Env, name+"="+b.env[name])
	}
	return &b.View
}
