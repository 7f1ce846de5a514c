package docker

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"understudy/executor/internal/program"
	"understudy/policy"
)

// guestDir is where every container has the guest.
const guestDir = "/.understudy"

// guestFiles is the guest as a layer of an image.
type guestFiles struct {
	files  program.Files
	argv   []string
	digest string
}

func findGuest(arch string, scope *policy.Scope) (*guestFiles, error) {
	files, err := program.Find(arch, scope)
	if err != nil {
		return nil, err
	}
	g, hash := &guestFiles{files: files, argv: files.Argv(guestDir)}, sha256.New()
	err = g.write(tar.NewWriter(hash))
	g.digest = fmt.Sprintf("%x", hash.Sum(nil))
	return g, err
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
