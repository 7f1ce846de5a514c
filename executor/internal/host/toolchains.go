package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/sys/inode"
	"understudy/policy"
)

func (b *builder) addToolchains() {
	for _, t := range toolchains {
		for _, dir := range b.paths("", t.dirs) {
			b.showTool(dir)
		}
		for _, cache := range b.paths("", t.caches) {
			b.showCache(cache)
		}
	}
	var seen []string
	for _, dir := range filepath.SplitList(b.env["PATH"]) {
		real, err := filepath.EvalSymlinks(dir)
		if err != nil || !filepath.IsAbs(dir) || !b.canBeLayer(real) {
			continue
		}
		if isSnapBin(dir) && !b.scope.Shows(real) {
			b.addSnaps(dir)
			continue
		}
		b.show(Dir{Path: dir, Access: ReadOnly, Vet: true, Programs: true})
		if !slices.Contains(seen, real) && !b.scope.Shows(real) && !b.scope.Shows(dir) { // no link in a project chooses what is shown
			seen = append(seen, real)
			b.showInstalls(real)
		}
	}
}

// paths expands a list from the table. A path with an unset variable is dropped.
func (b *builder) paths(prefix, list string) (paths []string) {
	for template := range strings.FieldsSeq(list) {
		known, isGlob := true, strings.Contains(template, "*")
		literal := func(s string) string {
			if isGlob {
				return globEscaper.Replace(s)
			}
			return s
		}
		path := filepath.Join(literal(prefix), os.Expand(template, func(name string) string {
			value, _, _ := strings.Cut(b.variable(name), ":") // GOPATH is a list
			known = known && value != ""
			return literal(value)
		}))
		if known && isGlob {
			matches, _ := filepath.Glob(path) // the patterns are well formed
			paths = append(paths, matches...)
		} else if known {
			paths = append(paths, path)
		}
	}
	return paths
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Variables lists those of the server's that shape a view.
func Variables() (names []string) {
	for _, t := range toolchains {
		for v := range strings.FieldsSeq(t.vars) {
			name, _, _ := strings.Cut(v, "=")
			names = append(names, name)
		}
	}
	return slices.Concat(names, bundleVariables, []string{"PIP_CONFIG_FILE", "GIT_CONFIG_GLOBAL"})
}

// readVars passes on the toolchains' variables that are set, unless they hold a password.
func (b *builder) readVars() {
	saved := goEnvFile()
	for _, t := range toolchains {
		for v := range strings.FieldsSeq(t.vars) {
			name, fallback, _ := strings.Cut(v, "=")
			b.defaults[name] = fallback
			if value := cmp.Or(b.env[name], withoutSecret(os.Getenv(name)), withoutSecret(saved[name])); value != "" {
				b.env[name] = value
			}
		}
	}
	for _, item := range os.Environ() {
		if name, value, _ := strings.Cut(item, "="); choosesVersion(name) {
			b.setDefault(name, value)
		}
	}
}

// choosesVersion matches what `mise shell` and `asdf shell` set.
func choosesVersion(name string) bool {
	return (strings.HasPrefix(name, "MISE_") || strings.HasPrefix(name, "ASDF_")) && strings.HasSuffix(name, "_VERSION")
}

func withoutSecret(value string) string {
	if _, afterScheme, _ := strings.Cut(value, "://"); strings.ContainsAny(afterScheme, "@?") {
		return ""
	}
	return value
}

// variable returns the value or the default that a variable has on the host.
func (b *builder) variable(name string) string {
	if name == "HOME" {
		return b.hostHome
	}
	return cmp.Or(b.env[name], os.Expand(b.defaults[name], b.variable))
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

func (b *builder) hideAll(paths []string) {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
			b.hide = append(b.hide, filepath.Join(dir, filepath.Base(path)))
		}
	}
}

func (b *builder) owns(path string) bool {
	info, err := os.Stat(path)
	return err == nil && inode.Of(info).UID == b.user.UID
}

// showTool spares the cost of an upper layer where the workload could not write anyway.
func (b *builder) showTool(path string) {
	isBin := filepath.Base(path) == "bin" // of a prefix such as ~/.local, which holds the user's scripts too
	dir := Dir{Path: path, Access: ReadOnly, Vet: isBin, Programs: isBin}
	if b.owns(path) && !isSystem(path) {
		dir.Access = Throwaway
	}
	b.show(dir)
}

// showCache shows an empty folder in place of a cache that the workload could not write to.
func (b *builder) showCache(path string) {
	if b.owns(path) {
		b.show(Dir{Path: path, Access: Throwaway})
	} else if filepath.IsAbs(path) && !policy.Within(b.hostHome, path) && !b.scope.Shows(path) && !isSystem(path) {
		b.Writable = append(b.Writable, path)
	}
}

// showInstalls shows the toolchains whose programs are in bin, or are linked from there.
func (b *builder) showInstalls(bin string) {
	for _, t := range toolchains {
		for _, in := range t.installs {
			prefix := filepath.Dir(bin)
			if in.program != "" {
				program := filepath.Join(bin, in.program)
				if _, err := os.Stat(program); err != nil {
					continue
				}
				program, _ = filepath.EvalSymlinks(program)
				prefix = filepath.Dir(filepath.Dir(program))
			}
			if isSystem(prefix) && in.secrets == "" || !slices.ContainsFunc(b.paths(prefix, in.marker), exists) {
				continue
			}
			for _, dir := range b.paths(prefix, in.dirs) {
				b.showTool(dir)
			}
			b.hideAll(b.paths(prefix, in.secrets))
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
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
