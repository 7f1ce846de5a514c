package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"understudy/policy"
)

// toolchain says where one language's tools keep their files. Paths may name variables.
type toolchain struct {
	vars     []string  // NAME or NAME=default; passed on where the user has set them
	dirs     []string  // installed programs and libraries
	caches   []string  // of use only if the workload may write to them
	secrets  []string  // credential files that may lie in any of these
	installs []install // found through PATH
}

// install recognises a toolchain unpacked at any prefix, by a program in
// prefix/bin and a path that only this toolchain has.
type install struct {
	program string
	marker  string
	dirs    []string // below the prefix
}

var toolchains = []toolchain{
	{ // Go
		vars: []string{
			"GOROOT", "GOPATH=$HOME/go", "GOMODCACHE=$GOPATH/pkg/mod", "GOCACHE=$XDG_CACHE_HOME/go-build", "XDG_CACHE_HOME=$HOME/.cache",
			"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOPRIVATE", "GONOSUMDB", "CGO_ENABLED",
		},
		dirs:     []string{"$GOROOT", "$GOMODCACHE", "$GOPATH/pkg/sumdb"},
		caches:   []string{"$GOCACHE"},
		secrets:  []string{"$GOMODCACHE/cache/vcs"}, // clones, with the URLs that they came from
		installs: []install{{"go", "pkg/tool", []string{"."}}},
	},
}

func (b *builder) addToolchains() {
	vars := b.toolVars()
	expand := func(template string) string {
		known := true
		path := os.Expand(template, func(name string) string {
			value, _, _ := strings.Cut(vars(name), ":") // GOPATH is a list
			known = known && value != ""
			return value
		})
		if !known {
			return ""
		}
		return path
	}
	for _, t := range toolchains {
		for _, dir := range t.dirs {
			b.show(Dir{Path: expand(dir), Access: Throwaway})
		}
		for _, cache := range t.caches {
			b.showCache(expand(cache))
		}
		for _, secret := range t.secrets {
			if path := expand(secret); path != "" {
				dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
				b.hide = append(b.hide, filepath.Join(dir, filepath.Base(path)))
			}
		}
		for _, in := range t.installs {
			b.showInstall(in)
		}
	}
	for _, dir := range filepath.SplitList(b.env["PATH"]) {
		if b.canBeLayer(dir) {
			b.show(Dir{Path: dir, Access: ReadOnly, Vet: true})
		}
	}
}

// toolVars passes on the toolchains' variables that are set, and returns a
// function that gives each one's value or default.
func (b *builder) toolVars() func(name string) string {
	saved := goEnvFile()
	defaults := map[string]string{}
	for _, t := range toolchains {
		for _, v := range t.vars {
			name, fallback, _ := strings.Cut(v, "=")
			defaults[name] = fallback
			for _, value := range []string{os.Getenv(name), saved[name]} {
				if b.env[name] == "" && value != "" {
					b.env[name] = value
				}
			}
		}
	}
	var value func(name string) string
	value = func(name string) string {
		if name == "HOME" {
			return b.hostHome
		}
		if set := b.env[name]; set != "" {
			return set
		}
		return os.Expand(defaults[name], value)
	}
	return value
}

// goEnvFile reads what "go env -w" saved. The file stays out: a proxy's URL may hold a password.
func goEnvFile() map[string]string {
	dir, _ := os.UserConfigDir()
	content, _ := os.ReadFile(filepath.Join(dir, "go", "env"))
	saved := map[string]string{}
	for line := range strings.Lines(string(content)) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			saved[name] = value
		}
	}
	return saved
}

// showCache shows an empty folder in place of a cache that the workload could not write to.
func (b *builder) showCache(path string) {
	if info, err := os.Stat(path); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == b.user.UID {
		b.show(Dir{Path: path, Access: Throwaway})
	} else if filepath.IsAbs(path) && !policy.Within(b.hostHome, path) && !b.scope.Contains(path) {
		b.Writable = append(b.Writable, filepath.Clean(path))
	}
}

func (b *builder) showInstall(in install) {
	for _, dir := range filepath.SplitList(b.env["PATH"]) {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, in.program))
		if err != nil || !filepath.IsAbs(dir) || b.scope.Contains(dir) { // no link in a project chooses what is shown
			continue
		}
		prefix := filepath.Dir(filepath.Dir(program))
		if _, err := os.Stat(filepath.Join(prefix, in.marker)); err == nil {
			for _, sub := range in.dirs {
				b.show(Dir{Path: filepath.Join(prefix, sub), Access: ReadOnly})
			}
		}
	}
}

// canBeLayer rules out the Windows drives that WSL puts on PATH.
func (b *builder) canBeLayer(dir string) bool {
	kind := ""
	for _, m := range b.mounts {
		if policy.Within(m.Mountpoint, dir) {
			kind = m.FSType
		}
	}
	return !slices.Contains([]string{"9p", "drvfs", "vfat", "exfat"}, kind)
}
