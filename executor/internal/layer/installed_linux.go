package layer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"
	"golang.org/x/sys/unix"

	"understudy/executor"
)

// Installed is what one setup step wrote: a layer for each folder that it could write to.
type Installed struct {
	Dir     string
	Outputs []Output
}

// Output is a path in a root that a setup step made, with all below it.
type Output struct {
	Path      []byte // CBOR's strings are UTF-8 only
	Generated bool   // git does not track it, so it may cover what the host has there
}

const manifestName = "outputs.cbor"

// SetupKey names the output of a step that runs after those that prior names.
func SetupKey(prior string, step executor.Setup) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q\n", prior, step.Dir, step.Argv, step.KeyFiles)
	for _, path := range step.KeyFiles {
		f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return "", err
		}
		size, err := io.Copy(hash, f)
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
		in = Installed{Dir: fmt.Sprintf("%s/%s-%d", store, key, generation)}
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
	return parentErr != nil || !parent.IsDir() || !o.Generated && err == nil
}

// CollectInstalled removes the outputs in store that were last used before cutoff.
func CollectInstalled(store string, cutoff time.Time) {
	entries, _ := os.ReadDir(store)
	for _, e := range entries {
		dir := filepath.Join(store, e.Name())
		if info, err := e.Info(); err == nil && e.IsDir() && info.ModTime().Before(cutoff) {
			_ = os.Remove(filepath.Join(dir, manifestName)) // first, so that no half of it is ever found
			_ = RemoveAll(dir)                              // the next collection tries again
		}
	}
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

// Save takes a dead container's upper folders, by the paths that they were
// shown at. It drops what they hold of the roots' own files, and names those that were edited.
func (in Installed) Save(uppers map[string]string, roots []Written) (edited []string, err error) {
	p := &pruner{filter: newFilter(nil)}
	for _, w := range roots {
		if err := atTop(w, p.filter, p.folder); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(RemoveAll(in.Dir), os.MkdirAll(in.Dir, 0o700)); err != nil {
		return nil, err
	}
	for path, upper := range uppers {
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
	if err := errors.Join(err, unix.Syncfs(int(partial.Fd())), partial.Close()); err != nil {
		return nil, err
	}
	return p.edited, os.Rename(partial.Name(), filepath.Join(in.Dir, manifestName))
}

// pruner leaves in an upper folder only what hides none of the project's own files.
type pruner struct {
	filter  *filter
	outputs []Output
	edited  []string
}

func (p *pruner) folder(at place) error {
	entries, err := readDir(at.upper)
	at.rules = at.rules.with(at)
	for _, e := range entries {
		if err == nil {
			err = p.entry(at, e.Name())
		}
	}
	return err
}

func (p *pruner) entry(at place, name string) error {
	old, oldErr := look(at.host, name)
	now, nowErr := look(at.upper, name)
	if err := errors.Join(oldErr, nowErr); err != nil {
		return err
	}
	path := at.path + "/" + name
	generated := isCache(path) || name == "node_modules" || name == ".venv" || at.rules.ignore.Match(path, now.typ == executor.Dir)
	generated = generated && !p.filter.tracked(at, path, name)
	switch {
	case name == ".git", p.filter.masked[path], now.whiteout() && (generated || old.typ == executor.Absent):
	case generated, old.typ == executor.Absent:
		p.outputs = append(p.outputs, Output{Path: []byte(path), Generated: generated})
		return nil
	case old.typ == executor.Dir && now.typ == executor.Dir:
		return p.descend(at, name)
	case old.typ != now.typ:
		p.edited = append(p.edited, path)
	default:
		if same, _ := sameContent(old, now); !same {
			p.edited = append(p.edited, path)
		}
	}
	return at.upper.RemoveAll(name)
}

func (p *pruner) descend(at place, name string) (err error) {
	sub := place{path: at.path + "/" + name, start: at.start.sub(name), rules: at.rules.enter(at.path + "/" + name)}
	if sub.upper, err = at.upper.OpenRoot(name); err != nil {
		return err
	}
	defer sub.upper.Close()
	if sub.host, err = at.host.OpenRoot(name); err != nil {
		return err
	}
	defer sub.host.Close()
	f, err := sub.upper.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	if err := unix.Fremovexattr(int(f.Fd()), "user.overlay.opaque"); err != nil && !errors.Is(err, unix.ENODATA) {
		return err
	}
	if err := p.folder(sub); err != nil {
		return err
	}
	if err := at.upper.Remove(name); !errors.Is(err, fs.ErrExist) { // it stays only if it holds an output
		return err
	}
	return nil
}
