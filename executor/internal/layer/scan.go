// Package layer stands between a root and a container: it lists the root, masks
// what is denied, lays out an overlay or a copy, and compares what was written.
package layer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"understudy/executor/internal/shelf"
	"understudy/executor/internal/watch"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

const sep = string(filepath.Separator)

// Scanner lists trees, and rereads only the folders that changed since it last
// did. The zero Scanner is ready, and safe for concurrent use.
type Scanner struct {
	// Watcher has each folder from before it was listed.
	Watcher watch.Watcher

	mu   sync.Mutex
	last map[listingKey]*folder
}

// maxListings is far more folders than one container shows.
const maxListings = 256

type listingKey struct {
	root, denyKey             string
	programs, watched, shared bool
}

// ScanOptions says how a Scanner is to look at some folders.
type ScanOptions struct {
	// Programs is set for a folder on PATH, whose scripts may hold tokens.
	Programs bool
	// Watch is set if the container may be shown the folders themselves, rather than a copy.
	Watch bool
	// Shared is set for a root that an ordinary user's overlay may show. See Mask.Shared.
	Shared bool
	// Shelf returns where to note, for other processes, which files were read and hold no key.
	Shelf func() (shelf.Shelf, error)
}

// folder is one folder as it was listed. It is immutable, so scans share it.
type folder struct {
	*contents
	subs   []*folder // one for each of dirs
	shared *shared   // nil unless ScanOptions.Shared asks for it
	vetted *vetted   // nil if no file in it has to be read
	ofGit  bool      // it is a repository's own, or a store of objects, and no part of another
	marked bool      // it, or one below it, holds a repository, a link or something to mask
}

// contents is what stays true of a folder for as long as its change time does.
type contents struct {
	ino, dev uint64
	ctime    time.Time
	settled  bool // ctime was old enough that the next change must move it
	watch    watch.Folder

	names    []string // sorted
	dirs     []string // those of names that are folders
	links    []string // those that are symlinks, unless they were installed
	suspects suspects // those but the folders whose names may make them secrets
	plain    []string // the files that only their content can

	secrecy    policy.Secrecy // of the folder itself
	private    bool           // only its owner may list it
	unreadable bool
	gitDir     bool

	inodesOnce sync.Once
	inodes     []uint64 // one for each of names; read only to find hard links
}

type suspect struct {
	name  string
	class policy.Class
}

type suspects []suspect

func (all suspects) has(name string) bool {
	return slices.ContainsFunc(all, func(s suspect) bool { return s.name == name })
}

func (c *contents) holds(name string) bool {
	_, found := slices.BinarySearch(c.names, name)
	return found
}

func (f *folder) has(name string) bool { return f != nil && f.holds(name) }

func (f *folder) sub(name string) *folder {
	if f == nil {
		return nil
	}
	if i, found := slices.BinarySearch(f.dirs, name); found {
		return f.subs[i]
	}
	return nil
}

// Scan lists the given folders of a scope and works out their masks.
func (s *Scanner) Scan(ctx context.Context, scope *policy.Scope, roots []string, opts ScanOptions) ([]*Tree, error) {
	s.Watcher.Now() // so that the folders' versions are up to date
	trees := make([]*Tree, len(roots))
	for i, root := range roots {
		var err error
		if trees[i], err = s.scan(ctx, scope, root, opts); err != nil {
			return nil, err
		}
	}
	buildMasks(trees)
	return trees, nil
}

func (s *Scanner) scan(ctx context.Context, scope *policy.Scope, root string, opts ScanOptions) (*Tree, error) {
	key := listingKey{root, scope.DenyKey(), opts.Programs, opts.Watch, opts.Shared}
	s.mu.Lock()
	old := s.last[key]
	s.mu.Unlock()
	w := walker{ctx: ctx, scope: scope, hidden: scope.Hidden(), began: time.Now(), watcher: &s.Watcher, opts: opts}
	w.vetter = vetter{root: root, programs: opts.Programs, began: w.began, shelf: opts.Shelf}
	var at position
	if repo, ok := gitrepo.Find(root); ok {
		at.index, _ = repo.Index() // one that cannot be read tracks nothing
	}
	top := w.list(root, old, at)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if top.unreadable {
		_, err := os.ReadDir(root)
		return nil, errors.Join(errors.New("cannot list "+root), err)
	}
	w.vetter.remember(top)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil || len(s.last) >= maxListings {
		s.last = map[listingKey]*folder{}
	}
	s.last[key] = top
	return &Tree{Root: root, Unwatched: w.unwatched, top: top, scope: scope, programs: opts.Programs}, nil
}

type walker struct {
	ctx     context.Context
	scope   *policy.Scope
	hidden  []string
	began   time.Time
	watcher *watch.Watcher
	opts    ScanOptions
	vetter  vetter

	unwatched error
}

// position is what the folders above say of one.
type position struct {
	index *gitrepo.Index // of the innermost repository, or nil
	inGit bool
}

// list returns old itself if nothing at or below path has changed.
func (w *walker) list(path string, old *folder, at position) *folder {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() || w.ctx.Err() != nil {
		return &folder{contents: &contents{unreadable: !errors.Is(err, fs.ErrNotExist)}, marked: true}
	}
	f := folder{contents: w.contentsOf(path, info, old, at)}
	if !at.inGit {
		f.ofGit = f.isGits(path, at.index)
	}
	if f.holds(".git") {
		at = position{}
		if repo, ok := gitrepo.At(path); ok {
			at.index, _ = repo.Index()
		}
	}
	if at.inGit = at.inGit || f.ofGit; !at.inGit {
		f.vetted = w.vet(path, f.contents, old, at.index)
		f.shared = w.findShared(path, f.contents, old)
	}
	for _, name := range f.dirs {
		f.subs = append(f.subs, w.list(path+sep+name, old.sub(name), at))
	}
	if old != nil && f.contents == old.contents && f.vetted == old.vetted && f.shared == old.shared && f.ofGit == old.ofGit && slices.Equal(f.subs, old.subs) {
		return old
	}
	return w.mark(f)
}

func (w *walker) mark(f folder) *folder {
	holdsSecrets := len(f.suspects) > 0 || f.vetted != nil && len(f.vetted.secrets) > 0 || slices.ContainsFunc(npmSettings, f.holds)
	isSecret := f.secrecy >= policy.Mixed || f.unreadable || f.private && w.opts.Programs
	f.marked = holdsSecrets || f.shared.any() || isSecret || len(f.links) > 0 || f.ofGit || f.gitDir || f.holds(".git") ||
		slices.ContainsFunc(f.subs, func(sub *folder) bool { return sub.marked })
	return &f
}

// isGits leaves out a repository that is another's test data, or came in a package.
func (c *contents) isGits(path string, outer *gitrepo.Index) bool {
	isStore := filepath.Base(path) == "objects" && c.holds("pack") && c.holds("info")
	if !c.gitDir && !isStore || c.secrecy == policy.Installed {
		return false
	}
	return outer == nil || filepath.Base(path) == ".git" || !outer.Tracks(path)
}

func (w *walker) contentsOf(path string, info fs.FileInfo, old *folder, at position) *contents {
	st := inode.Of(info)
	wanted := w.opts.Watch && (!at.inGit || old.has(".git"))
	if old != nil && old.settled && old.ino == st.Ino && old.ctime.Equal(st.Changed) && (old.watch != 0 || !wanted) {
		return old.contents
	}
	c := &contents{ino: st.Ino, dev: st.Dev, ctime: st.Changed, settled: settled(st.Changed, w.began), private: info.Mode()&0o055 == 0}
	c.secrecy = w.scope.Classify(path, true).Secrecy
	if slices.Contains(w.hidden, path) {
		c.watch = needsNoWatch
		return c
	}
	if wanted {
		c.watch = w.startWatching(path)
	}
	w.read(path, c)
	if w.opts.Watch && !wanted && c.holds(".git") { // a work tree in a bare repository's folder
		return w.contentsOf(path, info, nil, position{})
	}
	return c
}

// needsNoWatch stands for the watch on a folder whose mask no new file can change.
const needsNoWatch watch.Folder = -1

func (w *walker) startWatching(path string) watch.Folder {
	if w.scope.HidesNothingIn(path) || w.scope.HidesAllIn(path) {
		return needsNoWatch
	}
	folder, err := w.watcher.Add(path)
	if err != nil && !isOutOfReach(err) {
		w.unwatched = cmp.Or(w.unwatched, fmt.Errorf("%s cannot be watched for new secrets: %w", path, err))
	}
	return folder
}

// settled reports whether a change after now must move a change time.
func settled(changed, now time.Time) bool {
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return changed.Add(tick).Before(now)
}

func (w *walker) read(path string, c *contents) {
	entries, err := os.ReadDir(path)
	if err != nil {
		c.unreadable, c.settled = !errors.Is(err, fs.ErrNotExist), false
		return
	}
	c.names = make([]string, len(entries))
	rules := w.scope.In(path)
	for i, e := range entries {
		if c.names[i] = e.Name(); e.IsDir() {
			c.dirs = append(c.dirs, e.Name())
			continue
		}
		class := rules.Classify(e.Name())
		if class.Secrecy >= policy.IfIgnored {
			c.suspects = append(c.suspects, suspect{e.Name(), class})
		}
		if e.Type().IsRegular() && class.MayHoldKey() {
			c.plain = append(c.plain, e.Name())
		} else if e.Type()&fs.ModeSymlink != 0 && class.Secrecy != policy.Installed && !policy.HoldsPackages(path) {
			c.links = append(c.links, e.Name())
		}
	}
	c.gitDir = c.holds("HEAD") && (c.holds("objects") && c.holds("refs") || c.holds("commondir"))
}

// eachMarked calls visit for the marked folders at and below f, which lies at path. Of git's own, it visits only the top.
func (f *folder) eachMarked(path string, visit func(path string, f *folder)) {
	visit(path, f)
	for i, sub := range f.subs {
		if sub.marked && (!f.ofGit || sub.has(".git")) {
			sub.eachMarked(path+sep+f.dirs[i], visit)
		}
	}
}

// each calls visit for f and every folder below it.
func (f *folder) each(path string, visit func(path string, f *folder)) {
	visit(path, f)
	for i, sub := range f.subs {
		sub.each(path+sep+f.dirs[i], visit)
	}
}
