package host

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// snapInfo is the part of a snap's meta/snap.yaml that says how it is run.
type snapInfo struct {
	Confinement, Base string
	Apps              map[string]struct{ Command string }
}

// isSnapBin reports the folder of snapd's commands, each of which is a link to `snap`, which needs its daemon.
func isSnapBin(dir string) bool {
	return filepath.Base(dir) == "bin" && filepath.Base(filepath.Dir(dir)) == "snap"
}

// addSnaps has those commands lead straight to their programs. That works for classic snaps, as toolchains are.
func (b *builder) addSnaps(bin string) {
	entries, _ := os.ReadDir(bin)
	known := map[string]snapInfo{}
	for _, e := range entries {
		command := e.Name()
		if target, _ := os.Readlink(filepath.Join(bin, command)); target != "" && !filepath.IsAbs(target) { // an alias, such as npm for node.npm
			command = target
		}
		name, app, _ := strings.Cut(command, ".")
		top := filepath.Join(filepath.Dir(bin), name, "current")
		info, isKnown := known[name]
		if !isKnown {
			info = b.showSnap(top)
			known[name] = info
		}
		program := strings.TrimPrefix(info.Apps[cmp.Or(app, name)].Command, "$SNAP/")
		if filepath.IsLocal(program) && exists(filepath.Join(top, program)) {
			b.Links[filepath.Join(bin, e.Name())] = filepath.Join(top, program)
		}
	}
}

// showSnap shows a classic one with its base, whose libraries it is linked with. For any other it gives nothing.
func (b *builder) showSnap(top string) (info snapInfo) {
	content, _ := os.ReadFile(filepath.Join(top, "meta", "snap.yaml"))
	if yaml.Unmarshal(content, &info) != nil || info.Confinement != "classic" {
		return snapInfo{}
	}
	b.show(Dir{Path: top, Access: ReadOnly})
	b.show(Dir{Path: filepath.Join(top, "..", "..", filepath.Base(cmp.Or(info.Base, "core")), "current"), Access: ReadOnly})
	return info
}
