// Package program finds a Linux build of the guest, for a container that does not have the host's files.
package program

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"understudy/policy"
)

// Files is the guest with all that it needs to start in any image: the host's paths, by their names in the container.
type Files map[string]string

// Find takes this very executable if that can run on Linux with the processor, and else a Build.
func Find(arch string, scope *policy.Scope) (Files, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != arch {
		return Build(arch, scope)
	}
	files := Files{Guest: "/proc/self/exe"}
	return files, files.addLibraries()
}

// Guest is the name of the program itself.
const Guest = "guest"

// Argv starts the guest, once the files are in dir.
func (g Files) Argv(dir string) []string {
	if g["loader"] == "" {
		return []string{dir + "/" + Guest}
	}
	return []string{dir + "/loader", "--library-path", dir, dir + "/" + Guest}
}

// Build finds what `make guests` made, beside this executable or on PATH.
func Build(arch string, scope *policy.Scope) (Files, error) {
	name := "understudy-linux-" + arch
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, statErr := os.Stat(path); err == nil && statErr == nil {
		return Files{Guest: path}, nil
	}
	if path, err := scope.Helper(name); err == nil {
		return Files{Guest: path}, nil
	}
	return nil, fmt.Errorf("its containers need %s; build it with `make guests`, and put it beside understudy or on PATH", name)
}

// addLibraries brings the loader and the libraries that this process has mapped, so that the image's libc does not matter.
func (g Files) addLibraries() error {
	self, err := elf.Open(g[Guest])
	if err != nil {
		return err
	}
	defer self.Close()
	i := slices.IndexFunc(self.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return nil
	}
	loader, loaderErr := io.ReadAll(self.Progs[i].Open())
	mapped, mapsErr := os.ReadFile("/proc/self/maps")
	if err := errors.Join(loaderErr, mapsErr); err != nil {
		return err
	}
	g["loader"] = string(bytes.TrimRight(loader, "\x00"))
	needed, err := self.ImportedLibraries()
	for line := range strings.Lines(string(mapped)) {
		if _, path, ok := strings.Cut(line, " /"); ok && strings.Contains(line, " r-xp ") {
			// A library that was upgraded since is taken in its new version, like the loader.
			path = "/" + strings.TrimSuffix(strings.TrimSpace(path), " (deleted)")
			if name := soname(path); slices.Contains(needed, name) {
				g[name] = path
			}
		}
	}
	return err
}

func soname(path string) string {
	library, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer library.Close()
	names, _ := library.DynString(elf.DT_SONAME)
	return strings.Join(names, "")
}
