package layer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"understudy/executor"
	"understudy/executor/internal/watch"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// Guard tells when the host has made a secret that a container's masks do not cover. An overlay
// shows it at once, so from then on nothing that the container says or writes may be used.
type Guard struct {
	watcher *watch.Watcher
	trees   []*Tree

	mu      sync.Mutex
	at      *watch.Cursor
	exposed error
	places  map[watch.Folder][]watched // filled at the first event
	covered pathSet
	aliases []alias
	leaving map[uint32]string // where the renames that are under way began
	read    map[string]int64  // how far the files that are being written have been read
}

// watched is a folder or a file of a tree, by the path that the container has for it.
type watched struct {
	tree *Tree
	path string
}

func (w watched) sub(name string) watched { return watched{w.tree, w.path + sep + name} }

func (w watched) onHost() string { return policy.Rebase(w.path, w.tree.Root, w.tree.where()) }

// NewGuard guards trees that were scanned after from.
func NewGuard(watcher *watch.Watcher, from *watch.Cursor, trees []*Tree) *Guard {
	return &Guard{watcher: watcher, at: from, trees: trees}
}

// Keep checks at each event, so that a file which is soon removed is still seen. It returns once done is closed, or with an error.
func (g *Guard) Keep(done <-chan struct{}) error {
	for {
		g.mu.Lock()
		more, err := g.at.More, g.exposed
		g.mu.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case <-more:
			_ = g.Check()
		}
	}
}

// Check returns an *executor.ExposedError if the container could have read a secret before the call.
func (g *Guard) Check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.exposed != nil {
		return g.exposed
	}
	var events []watch.Event
	if events, g.at = g.watcher.Since(g.at); len(events) > 0 && g.places == nil {
		g.prepare()
	}
	seen := map[watch.Event]bool{}
	for _, e := range events {
		if e.Op == watch.Lost {
			g.exposed = &executor.ExposedError{Why: "more files changed on the host than could be checked for secrets"}
		}
		for _, dir := range g.places[e.In] {
			if g.exposed == nil && e.Name != "" && !seen[e] {
				g.exposed = g.judge(dir.sub(e.Name), e)
			}
		}
		seen[e] = !e.IsDir
	}
	return g.exposed
}

func (g *Guard) prepare() {
	g.places, g.covered = map[watch.Folder][]watched{}, pathSet{}
	g.leaving, g.read = map[uint32]string{}, map[string]int64{}
	for _, t := range g.trees {
		t.top.each(t.Root, func(path string, f *folder) {
			if f.watch > 0 {
				g.places[f.watch] = append(g.places[f.watch], watched{t, path})
			}
		})
		for _, path := range slices.Concat(t.Mask.Hide, t.Mask.Blank) {
			g.covered[path] = true
		}
		for path := range t.Mask.Replace {
			g.covered[path] = true
		}
		for _, a := range t.aliases {
			if !slices.Contains(g.aliases, a) {
				g.aliases = append(g.aliases, a)
			}
		}
	}
}

func exposed(path string) error {
	return &executor.ExposedError{Why: path + ", which the container must not have, was made on the host while it ran"}
}

func (g *Guard) judge(entry watched, e watch.Event) error {
	isNew := e.Op == watch.Made || e.Op == watch.Arrived
	from := g.leaving[e.Cookie]
	switch {
	case e.Op == watch.Left:
		g.leaving[e.Cookie] = entry.path
		if e.IsDir {
			g.forget(entry.path)
		}
		return nil
	case e.Op == watch.Arrived:
		delete(g.leaving, e.Cookie)
	case e.IsDir && !isNew:
		return nil
	}
	if !g.covered.covers(entry.path) {
		return g.inspect(entry, e.IsDir, e.Op == watch.Written)
	}
	if e.Op == watch.Arrived && from != "" && !g.covered.covers(from) { // it was written under a name that the container could open
		return exposed(entry.path)
	}
	if isNew {
		return g.followLink(entry)
	}
	return nil
}

// forget drops the paths of a folder that was renamed. If it is still in a tree, its arrival follows.
func (g *Guard) forget(dir string) {
	for folder, places := range g.places {
		g.places[folder] = slices.DeleteFunc(slices.Clone(places), func(w watched) bool { return policy.Within(dir, w.path) })
	}
}

// inspect looks at an entry that no mask covers, and that may be gone again. growing says that it is being written.
func (g *Guard) inspect(entry watched, isDir, growing bool) error {
	onHost := entry.onHost()
	class := classOf(entry.tree.scope.Classify(entry.path, isDir), entry.path, isDir, g.aliases)
	if isDir {
		return g.inspectFolder(entry, class)
	}
	if class.Hides(onHost) || g.completesRepository(entry, class) {
		return exposed(entry.path)
	}
	info, err := os.Lstat(onHost)
	switch {
	case err != nil:
		return nil //nolint:nilerr // it is gone, and its name made it no secret
	case info.Mode()&fs.ModeSymlink != 0:
		return g.followLink(entry)
	case info.Mode().IsRegular() && g.isSecretFile(entry, class, info, growing):
		return exposed(entry.path)
	}
	return nil
}

// completesRepository reports the making of a git folder, whatever that is called.
func (g *Guard) completesRepository(entry watched, class policy.Class) bool {
	if filepath.Base(entry.path) != "HEAD" || class.Secrecy == policy.Installed || gitrepo.Tracked(entry.onHost()) {
		return false
	}
	_, err := os.Lstat(filepath.Join(filepath.Dir(entry.onHost()), "refs"))
	return err == nil
}

func (g *Guard) isSecretFile(entry watched, class policy.Class, info fs.FileInfo, growing bool) bool {
	onHost, st := entry.onHost(), inode.Of(info)
	if st.Links > 1 && entry.tree.secrets[fileID{st.Dev, st.Ino}] {
		return true
	}
	if slices.Contains(npmSettings, info.Name()) && mayHoldNpmToken(onHost) {
		return true
	}
	const overlap = 16 << 10
	var from int64
	if growing { // a log is not read anew for each line
		from, g.read[entry.path] = max(min(g.read[entry.path], info.Size())-overlap, 0), info.Size()
	} else {
		delete(g.read, entry.path)
	}
	if !class.MayHoldKey() || from >= policy.MaxScanBytes || !holdsSecret(onHost, info, entry.tree.programs, from) {
		return false
	}
	return entry.tree.programs || !gitrepo.Tracked(onHost)
}

func (g *Guard) inspectFolder(dir watched, class policy.Class) error {
	isGit := filepath.Base(dir.path) == ".git" && class.Secrecy != policy.Installed
	if class.Secrecy == policy.Secret || isGit {
		return exposed(dir.path)
	}
	if dir.tree.scope.HidesNothingIn(dir.path) {
		return nil
	}
	folder, err := g.watcher.Add(dir.onHost())
	var entries []fs.DirEntry
	if err == nil {
		if !slices.Contains(g.places[folder], dir) {
			g.places[folder] = append(g.places[folder], dir)
		}
		entries, err = os.ReadDir(dir.onHost())
	}
	if errors.Is(err, fs.ErrPermission) || err != nil && !isOutOfReach(err) {
		return &executor.ExposedError{Why: fmt.Sprintf("%s was made on the host, and cannot be checked for secrets: %v", dir.path, err)}
	}
	for _, e := range entries {
		if entry := dir.sub(e.Name()); !g.covered[entry.path] {
			if err := g.inspect(entry, e.IsDir(), false); err != nil {
				return err
			}
		}
	}
	return nil
}

// followLink looks at what a new link leads to, under the link's name too.
func (g *Guard) followLink(link watched) error {
	if policy.HoldsPackages(filepath.Dir(link.path)) {
		return nil
	}
	a, ok := aliasOf(link.onHost(), link.tree.scope)
	a.link, a.real = link.path, policy.Rebase(a.real, link.tree.where(), link.tree.Root)
	if !ok || slices.Contains(g.aliases, a) {
		return nil
	}
	g.aliases = append(g.aliases, a)
	for _, t := range g.trees {
		target := watched{t, a.real}
		if !policy.Within(t.Root, a.real) || g.covered.covers(a.real) {
			continue
		}
		if info, err := os.Lstat(target.onHost()); err == nil {
			return g.inspect(target, info.IsDir(), false)
		}
	}
	return nil
}
