// Package fingerprint tells whether a project is as it was, at about the cost of `git status`.
package fingerprint

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// Print stands for the files of some folders, less those that are denied, that git ignores, or that are a tool's cache.
type Print struct {
	// Content is the same for as long as the files are. In a repository, their times and git's own state do not count.
	Content string
	// Touched differs as soon as a file has been written, even if that was taken back.
	Touched string
}

// Of reads the folders tops, under the deny rules of scope. What cannot be read counts as absent.
func Of(scope *policy.Scope, tops []string) Print {
	w := newWalk(scope, tops)
	w.visit = w.sumUp
	w.run(tops)
	return Print{Content: fmt.Sprintf("%x", w.content), Touched: fmt.Sprintf("%x", w.touched)}
}

// sum adds up hashes, so that their order does not count.
type sum [2]uint64

func (s *sum) add(other sum) { s[0], s[1] = s[0]+other[0], s[1]+other[1] }

func hash(data []byte) sum {
	h := sha256.Sum256(data)
	return sum{binary.LittleEndian.Uint64(h[:]), binary.LittleEndian.Uint64(h[8:])}
}

type walk struct {
	scope *policy.Scope
	group errgroup.Group
	visit func(folder place, files []fs.DirEntry)

	mu               sync.Mutex
	content, touched sum
}

func newWalk(scope *policy.Scope, tops []string) *walk {
	w := &walk{scope: scope.Over(tops)}
	w.group.SetLimit(2 * runtime.NumCPU())
	return w
}

func (w *walk) run(tops []string) {
	for i, top := range tops {
		w.folder(start(top, byte(i)))
	}
	_ = w.group.Wait() // none fails
}

// place is a folder, and what git thinks of it.
type place struct {
	path   string
	name   string // stays the same if the project moves
	ignore gitrepo.Ignore
	index  *gitrepo.Index // nil outside a repository
	gitDir string         // if it is the top of one
}

func start(top string, number byte) place {
	p := place{path: top, name: string(number)}
	repo, ok := gitrepo.Find(top)
	if !ok {
		p.ignore = gitrepo.In(filepath.Join(top, ".git"), top).IgnoreAbove(top)
	} else if p.enterRepo(repo); p.ignore.All() { // a root that an outer repository ignores whole is no part of it
		p.ignore, p.index = gitrepo.Ignore{}, nil
	}
	return p
}

func (p *place) enterRepo(repo gitrepo.Repo) {
	p.ignore = repo.IgnoreAbove(p.path)
	p.index, _ = repo.Index() // without one, times stand for content
}

func (w *walk) folder(p place) {
	entries, _ := os.ReadDir(p.path)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if has(".git") {
		if repo, ok := gitrepo.At(p.path); ok {
			p.enterRepo(repo)
			p.gitDir = repo.GitDir
		}
	}
	if has(".gitignore") {
		rules, _ := gitrepo.ReadFile(filepath.Join(p.path, ".gitignore"))
		p.ignore = p.ignore.With(p.path, rules)
	}
	var files []fs.DirEntry
	for _, e := range entries {
		switch {
		case e.Name() == ".git":
		case e.IsDir():
			w.enter(p, p.path+string(filepath.Separator)+e.Name(), e.Name())
		default:
			files = append(files, e)
		}
	}
	w.visit(p, files)
}

func (w *walk) sumUp(p place, files []fs.DirEntry) {
	var touched sum
	if p.gitDir != "" {
		if head, err := os.Lstat(filepath.Join(p.gitDir, "HEAD")); err == nil { // a branch may differ only by files that are gone again
			touched = hash(appendTimes(nil, head))
		}
	}
	var contents, times []byte
	for _, e := range files {
		info, err := e.Info()
		if err != nil {
			continue
		}
		id, seen := w.identify(p, p.path+string(filepath.Separator)+e.Name(), info)
		if id != "" {
			contents = append(append(append(append(contents, e.Name()...), 0), id...), kind(info))
		}
		if seen {
			times = appendTimes(times, info)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.touched.add(touched); len(contents) > 0 {
		w.content.add(hash(append(contents, p.name...)))
		w.touched.add(hash(append(times, p.name...)))
	}
}

func (w *walk) enter(in place, path, name string) {
	p := place{path: path, name: in.name + "/" + name, ignore: in.ignore.Enter(path), index: in.index}
	isTracked := p.index != nil && p.index.Tracks(path)
	if !isTracked && (p.ignore.All() || policy.IsCache(path)) {
		return
	}
	if !w.group.TryGo(func() error { w.folder(p); return nil }) {
		w.folder(p)
	}
}

// maxHashed is the size past which a file that git has not seen is known by its times.
const maxHashed = 4 << 20

// identify returns what stands for a file's content, or "" if the file does not count, and whether a container sees it.
func (w *walk) identify(in place, path string, info fs.FileInfo) (id string, seen bool) {
	var entry gitrepo.Entry
	var isTracked bool
	if in.index != nil {
		entry, isTracked = in.index.Entry(path)
	}
	switch isLink := info.Mode()&fs.ModeSymlink != 0; {
	case isTracked && in.index.Vouches(entry, info):
		return string(entry.ID), true
	case !isLink && !info.Mode().IsRegular(), !isTracked && (in.ignore.Match(path, false) || policy.IsCache(path)):
		return "", false
	case w.scope.DeniedAs(path, false):
		return string(entry.ID), false
	case in.index == nil || info.Size() > maxHashed:
		return string(appendTimes(nil, info)), true
	case isLink:
		target, _ := os.Readlink(path)
		return string(in.index.Format().BlobID(int64(len(target)), strings.NewReader(target))), true
	}
	f, err := gitrepo.OpenIn(in.path, path)
	if err != nil {
		return string(appendTimes(nil, info)), true
	}
	defer f.Close()
	return string(in.index.Format().BlobID(info.Size(), f)), true // so that `git add` changes nothing
}

func kind(info fs.FileInfo) byte {
	if info.Mode()&fs.ModeSymlink != 0 {
		return 'l'
	}
	return byte(info.Mode() & 0o100)
}

func appendTimes(to []byte, info fs.FileInfo) []byte {
	for _, n := range []int64{info.Size(), info.ModTime().UnixNano(), inode.Of(info).Changed.UnixNano()} {
		to = binary.LittleEndian.AppendUint64(to, uint64(n))
	}
	return to
}
