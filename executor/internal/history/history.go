// Package history makes the copy of git's folders that a container has in place of the host's: the same
// commits under the same ids, and no version of a file that is hidden. Since it is a copy, nothing
// that the user adds, stashes or fetches during a call shows in it.
//
// It reads git's files itself, since the server may have no git, and a remote engine must not be sent them unread.
// Objects are hard links to the host's; only a pack that holds something hidden is written anew.
package history

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/fault"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// Verdict is what becomes of the versions of one path.
type Verdict uint8

// The verdicts, the strictest last.
const (
	Shown    Verdict = iota
	IfClean          // each version is shown unless it holds a token
	Replaced         // likewise, and the container has another text in the work tree
	Hidden
)

// Rules judges the paths of one checkout, which have slashes and start at its top.
type Rules interface {
	Judge(name string, tracked func() bool) Verdict
	// HidesKeyAt reports whether an untracked private key there is hidden.
	HidesKeyAt(name string) bool
	HoldsToken(content []byte) bool
}

// Folder is one git folder.
type Folder struct {
	gitrepo.Repo
	Rules Rules // nil for a checkout that the container does not show
	// IsUsers, if set, reports whether it was surely checked out on this machine.
	IsUsers func() bool
}

// Request asks for the git folders below one folder that a container shows.
type Request struct {
	Root    string
	Folders []Folder
	// Shown lists the folders that objects may be borrowed from.
	Shown []string
	// Denied selects the folders in those that they may not be borrowed from.
	Denied func(dir string) bool
	// Withheld selects the files in git's folders that are not to be copied.
	Withheld func(path string) bool
	// RulesKey differs wherever the config behind Rules does.
	RulesKey string
	// Version differs wherever an answer of Rules, or a listing of a git folder, may. Empty is never equal.
	Version string
	// Confirm is called once git's folders are read, and before any layer is written. Its error ends the request.
	Confirm func() error
}

// Copy is the answer to a Request.
type Copy struct {
	// Layers stand for the root, topmost first.
	Layers []string
	// Failures says of each repository that is not in them why.
	Failures []string
}

// Copier is safe for concurrent use. The zero Copier is ready.
type Copier struct {
	recent sync.Map // the last record, by the name of its folder
}

// record is what was last made for one root under one config.
type record struct {
	Version string
	Copy    Copy
}

func (r record) serves(version string) bool {
	return version != "" && r.Version == version && !slices.ContainsFunc(r.Copy.Layers, func(dir string) bool { return !shelf.Touch(dir) })
}

// lockTime bounds the wait for another process that is copying the same history.
const lockTime = 5 * time.Minute

// Copy returns layers on the shelf, and the same ones for as long as git would answer the same from them.
func (c *Copier) Copy(ctx context.Context, on shelf.Shelf, req Request) (Copy, error) {
	name, version := "git-"+shelf.Key(string(on), req.Root, req.RulesKey), req.version()
	if last, known := c.recent.Load(name); known && last.(record).serves(version) {
		return last.(record).Copy, nil
	}
	waiting, stop := context.WithTimeout(ctx, lockTime)
	defer stop()
	dir, unlock, err := on.Lock(waiting, name)
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return Copy{}, fmt.Errorf("another understudy has been copying git's history in %s for %v; if that is suspended, resume it or end it", req.Root, lockTime)
	} else if err != nil {
		return Copy{}, err
	}
	defer unlock()
	var last record
	load(filepath.Join(dir, "last"), &last)
	if !last.serves(version) {
		m := maker{Request: req, ctx: ctx, shelf: on, name: name, dir: dir}
		if last, err = m.make(); err != nil {
			return Copy{}, fmt.Errorf("copy git's folders in %s for the container: %w", req.Root, err)
		}
		if last.Version = version; len(last.Copy.Failures) > 0 { // the cause may pass unseen
			last.Version = ""
		}
		if err := save(filepath.Join(dir, "last"), last); err != nil {
			return Copy{}, err
		}
		on.Collect(name+"-", time.Minute)
	}
	c.recent.Store(name, last)
	return last.Copy, nil
}

func (r Request) version() string {
	if r.Version == "" {
		return ""
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", r.Version, r.Shown)
	for _, f := range r.Folders {
		fmt.Fprintf(hash, "%q %t\n", f.Repo, f.Rules != nil)
		stamp(hash, f.GitDir)
		if f.GitDir == f.CommonDir {
			r.settingsOf(f).describe(hash)
		}
	}
	return string(hash.Sum(nil))
}

// maker does one Request.
type maker struct {
	Request
	ctx   context.Context
	shelf shelf.Shelf
	name  string
	dir   string

	dirs    []*gitDir
	files   objectFiles
	unlocks []func()
}

// maxTries allows for a `git gc` that removes files while they are read.
const maxTries = 3

func (m *maker) make() (r record, err error) {
	for try := 1; ; try++ {
		r, err = m.try(try == maxTries)
		if !errors.Is(err, fs.ErrNotExist) || try == maxTries {
			return r, err
		}
	}
}

func (m *maker) try(isLast bool) (r record, err error) {
	m.dirs, m.files, m.unlocks = nil, objectFiles{}, nil
	defer func() {
		for _, unlock := range m.unlocks {
			unlock()
		}
	}()
	for _, common := range m.commonDirs() {
		err := m.addRepository(common)
		if m.ctx.Err() != nil || errors.Is(err, fs.ErrNotExist) && !isLast {
			return r, errors.Join(m.ctx.Err(), err)
		} else if err != nil {
			r.Copy.Failures = append(r.Copy.Failures, fmt.Sprintf("%s (%v)", common, err))
		}
	}
	if err := m.Confirm(); err != nil {
		return r, err
	}
	objects, err := m.writeObjects()
	if err != nil {
		return r, err
	}
	rest, err := m.writeRest()
	r.Copy.Layers = []string{rest, objects}
	return r, err
}

// commonDirs is sorted, so that two makers take their locks in one order.
func (m *maker) commonDirs() (dirs []string) {
	for _, f := range m.Folders {
		dirs = append(dirs, f.CommonDir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// addRepository reads refs and indexes before it lists objects, since git writes them the other way round.
func (m *maker) addRepository(commonDir string) error {
	var dirs []*gitDir
	var common *gitDir
	for _, f := range m.Folders {
		if f.CommonDir != commonDir {
			continue
		}
		dir, err := readGitDir(m.Root, f, m.Withheld)
		if err != nil {
			return err
		}
		if dirs = append(dirs, dir); f.GitDir == commonDir {
			common = dir
			common.add(m.settingsOf(f))
		}
	}
	if common == nil {
		return errors.New("the container does not show it")
	}
	sel, err := m.addObjects(common, dirs)
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		dir.exclude(sel.paths, common)
	}
	m.dirs = append(m.dirs, dirs...)
	return nil
}

func (m *maker) addObjects(common *gitDir, dirs []*gitDir) (sel selection, err error) {
	var stores []storeFolder
	for _, store := range common.repo.Stores() {
		i := slices.IndexFunc(m.Shown, func(dir string) bool { return policy.Within(dir, store) })
		isOwn := policy.Within(common.repo.GitDir, store)
		if i >= 0 && !m.Withheld(store) && (isOwn || !m.Denied(store)) {
			stores = append(stores, storeFolder{top: m.Shown[i], path: store})
		}
	}
	s, err := openStore(stores, common.repo.Format())
	if err != nil {
		return sel, err
	}
	defer s.close()
	cache, unlock, err := m.shelf.Lock(m.ctx, "store-"+shelf.Key(common.repo.GitDir, fmt.Sprint(s.format)))
	if err != nil {
		return sel, err
	}
	m.unlocks = append(m.unlocks, unlock) // its packs must stay until the layer has them
	var known names
	load(filepath.Join(cache, "names"), &known)
	changed, err := known.learn(m.ctx, s)
	if err == nil && changed {
		err = save(filepath.Join(cache, "names"), known)
	}
	if err != nil {
		return sel, err
	}
	if sel, err = choose(s, &known, dirs); err != nil {
		return sel, err
	}
	m.files.addLFS(s, sel, common, m.Withheld)
	return sel, m.files.add(m.ctx, s, sel, common, cache)
}

// objectLayer is a layer of objects, and whether each of its files is a stand-in.
type objectLayer struct {
	Name  string
	Files map[string]bool
}

// writeObjects adds to the last layer, or starts another if that has anything which it should not.
func (m *maker) writeObjects() (dir string, err error) {
	var layer objectLayer
	list := filepath.Join(m.dir, "objects")
	load(list, &layer)
	// It is put back once it is true again.
	if err := os.Remove(list); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if layer.Files == nil || !shelf.Touch(m.shelf.Path(layer.Name)) || !m.files.holdsAll(layer.Files) {
		layer = objectLayer{Name: m.name + "-objects-" + rand.Text()[:12], Files: map[string]bool{}}
	}
	if dir, err = m.shelf.Make(layer.Name, func(string) error { return nil }); err != nil {
		return "", err
	}
	if err := m.files.write(newLayerWriter(dir, m.Root), layer.Files); err != nil {
		return "", err
	}
	return dir, save(list, layer)
}

func (m *maker) writeRest() (string, error) {
	hash := sha256.New()
	for _, dir := range m.dirs {
		dir.describe(hash)
	}
	return m.shelf.Make(fmt.Sprintf("%s-%.12x", m.name, hash.Sum(nil)), func(layer string) error {
		to := newLayerWriter(layer, m.Root)
		for _, dir := range m.dirs {
			if err := dir.write(to); err != nil {
				return err
			}
			if dir.repo.GitDir != dir.repo.CommonDir {
				continue
			}
			for _, name := range []string{"pack", "info"} {
				if err := to.folder(filepath.Join(dir.repo.GitDir, "objects", name), dir.owner); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

var errTooManyPaths = fault.OverLimit.Errorf("its history is past the limit of %d paths, or of %d bytes in one", maxPaths, maxPath)

// load leaves into as it is if the file is absent or damaged: all that is kept here can be worked out again.
func load[T any](path string, into *T) {
	decoding, _ := cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, MaxMapPairs: 1 << 30}.DecMode() // they are valid
	var value T
	if content, err := os.ReadFile(path); err == nil && decoding.Unmarshal(content, &value) == nil {
		*into = value
	}
}

func save[T any](path string, value T) error {
	encoding, _ := cbor.EncOptions{String: cbor.StringToByteString}.EncMode() // they are valid
	return shelf.WriteWhole(path, 0o600, func(w io.Writer) error { return encoding.NewEncoder(w).Encode(value) })
}
