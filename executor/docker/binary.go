package docker

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"understudy/policy"
)

// guestDir is where every container has the guest.
const guestDir = "/.understudy"

// guestFiles is a Linux build of this program, with all that it needs to start in any image.
type guestFiles struct {
	files  map[string]string // the host's paths, by their names in guestDir
	argv   []string
	digest string
}

// findGuest takes this very executable if the engine can run it, and else a static build from beside it.
func findGuest(arch string, scope *policy.Scope) (*guestFiles, error) {
	g := &guestFiles{files: map[string]string{"guest": "/proc/self/exe"}, argv: []string{guestDir + "/guest"}}
	var err error
	if goruntime.GOOS == "linux" && goruntime.GOARCH == arch {
		err = g.addLibraries()
	} else {
		g.files["guest"], err = findBuild("understudy-linux-"+arch, scope)
	}
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	err = g.write(tar.NewWriter(hash))
	g.digest = fmt.Sprintf("%x", hash.Sum(nil))
	return g, err
}

func findBuild(name string, scope *policy.Scope) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, statErr := os.Stat(path); err == nil && statErr == nil {
		return path, nil
	}
	if path, err := scope.Helper(name); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("the engine needs %s to run in its containers; build it with `make guests`, and put it beside understudy or on PATH", name)
}

// addLibraries brings the loader and the libraries that this process has mapped, so that the image's libc does not matter.
func (g *guestFiles) addLibraries() error {
	self, err := elf.Open(g.files["guest"])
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
	g.files["loader"] = string(bytes.TrimRight(loader, "\x00"))
	g.argv = append([]string{guestDir + "/loader", "--library-path", guestDir}, g.argv...)
	needed, err := self.ImportedLibraries()
	for line := range strings.Lines(string(mapped)) {
		if _, path, ok := strings.Cut(line, " /"); ok && strings.Contains(line, " r-xp ") {
			// A library that was upgraded since is taken in its new version, like the loader.
			path = "/" + strings.TrimSuffix(strings.TrimSpace(path), " (deleted)")
			if name := soname(path); slices.Contains(needed, name) {
				g.files[name] = path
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

func (g *guestFiles) write(archive *tar.Writer) error {
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: guestDir[1:], Mode: 0o755}); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(g.files)) {
		if err := addProgram(archive, guestDir[1:]+"/"+name, g.files[name]); err != nil {
			return fmt.Errorf("read the guest: %w", err)
		}
	}
	return archive.Close()
}

func addProgram(archive *tar.Writer, name, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o555, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}
