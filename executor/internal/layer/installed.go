package layer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"

	"understudy/executor"
	"understudy/internal/sys/bounded"
)

// Installed is what one setup step wrote: a layer for each folder that it could
// write to, and an archive of its outputs in those that were copied.
type Installed struct {
	Dir     string
	Outputs []Output
}

// Output is a path that a setup step made, with all below it.
type Output struct {
	Path      []byte // CBOR's strings are UTF-8 only
	Generated bool   // git does not track it, so it may cover what the host has there
	Home      bool   // it is the container's home folder, and in no root
}

const (
	manifestName = "outputs.cbor"
	packedName   = "packed.tar"

	maxKeyFileBytes = 256 << 20
)

// SetupKey names the output of a step that runs after those that prior names.
func SetupKey(prior string, step executor.Setup) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q\n", prior, step.Dir, step.Argv, step.KeyFiles)
	fmt.Fprint(hash, step.Apart)
	for _, path := range slices.Sorted(maps.Keys(step.Instead)) {
		fmt.Fprintf(hash, "%q %q\n", path, step.Instead[path])
	}
	for _, path := range step.KeyFiles {
		if _, replaced := step.Instead[path]; replaced {
			continue
		}
		f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return "", err
		}
		size, err := io.Copy(hash, bounded.Reader(f, path, maxKeyFileBytes))
		if err := errors.Join(err, f.Close()); err != nil {
			return "", err
		}
		fmt.Fprintln(hash, size)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

// FindInstalled returns the output that store keeps under key, and whether there
// is one. If not, Dir is where it belongs. One that would hide a file that the
// host has since made is passed over, but left for the containers that use it.
func FindInstalled(store, key string) (in Installed, found bool) {
	for generation := 0; ; generation++ {
		in = Installed{Dir: filepath.Join(store, fmt.Sprint(key, "-", generation))}
		manifest, err := os.ReadFile(filepath.Join(in.Dir, manifestName))
		if err != nil {
			return in, false
		}
		if cbor.Unmarshal(manifest, &in.Outputs) == nil && !slices.ContainsFunc(in.Outputs, Output.hidesTheHost) {
			_ = os.Chtimes(in.Dir, time.Time{}, time.Now()) // at worst it is collected early
			return in, true
		}
	}
}

func (o Output) hidesTheHost() bool {
	parent, parentErr := os.Lstat(filepath.Dir(string(o.Path)))
	_, err := os.Lstat(string(o.Path))
	return !o.Home && (parentErr != nil || !parent.IsDir() || !o.Generated && err == nil)
}

func (in Installed) layerFor(path string) string {
	return fmt.Sprintf("%s/%x", in.Dir, sha256.Sum256([]byte(path)))
}

// LayersFor returns the layers for the folder at path, topmost first.
func LayersFor(installed []Installed, path string) (layers []string) {
	for _, in := range slices.Backward(installed) {
		if _, err := os.Lstat(in.layerFor(path)); err == nil {
			layers = append(layers, in.layerFor(path))
		}
	}
	return layers
}

// Install is a container in which a setup step has run, and nothing runs now.
type Install struct {
	Roots  []Written
	Uppers map[string]string // the upper folders, by the paths that they were shown at
	Kill   func() error      // called before those are taken
	// Pack archives paths in the container. It is set if the roots were copied.
	Pack func(paths []string, to io.Writer) error
	Home string // set if that is to be packed too
}

// Save keeps what a step wrote. It drops its edits to the roots' own files, and names those.
func (in Installed) Save(from Install) (edited []string, err error) {
	p := &pruner{filter: newFilter(nil, nil)}
	for _, w := range from.Roots {
		if err := atTop(w.followed(), p.filter, p.folder); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(RemoveAll(in.Dir), os.MkdirAll(in.Dir, 0o700)); err != nil {
		return nil, err
	}
	if from.Home != "" {
		p.outputs = append(p.outputs, Output{Path: []byte(from.Home), Home: true})
	}
	if from.Pack != nil {
		if err := in.pack(p.outputs, from.Pack); err != nil {
			return nil, err
		}
	}
	if err := from.Kill(); err != nil {
		return nil, err
	}
	for path, upper := range from.Uppers {
		if entries, _ := os.ReadDir(upper); len(entries) > 0 {
			if err := os.Rename(upper, in.layerFor(path)); err != nil {
				return nil, err
			}
		}
	}
	manifest, err := cbor.Marshal(p.outputs)
	if err != nil {
		return nil, err
	}
	partial, err := os.Create(filepath.Join(in.Dir, "partial"))
	if err != nil {
		return nil, err
	}
	_, err = partial.Write(manifest)
	if err := errors.Join(err, syncFileSystem(partial), partial.Close()); err != nil {
		return nil, err
	}
	return p.edited, os.Rename(partial.Name(), filepath.Join(in.Dir, manifestName))
}

func (in Installed) pack(outputs []Output, pack func([]string, io.Writer) error) error {
	var paths []string
	for _, o := range outputs {
		paths = append(paths, string(o.Path))
	}
	f, err := os.Create(filepath.Join(in.Dir, packedName))
	if err != nil {
		return err
	}
	return errors.Join(pack(paths, f), f.Sync(), f.Close())
}
