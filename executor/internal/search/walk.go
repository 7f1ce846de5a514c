package search

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// walker hands out the files to search.
type walker struct {
	query         executor.Query
	mark          fs.FileInfo // of NewerThan
	work, inOrder chan *batch
	paths         []string
	skipped       int

	links []link          // to follow once all else is done
	taken []string        // the real paths that were handed out
	seen  map[string]bool // taken, and the folders that links led to; nil until a link is followed
}

// place is a folder, and what git thinks of it.
type place struct {
	path, real string
	ignore     gitrepo.Ignore
	index      func() *gitrepo.Index // gives nil if nothing is tracked
	asked      bool                  // it is in the folder that the caller named
	installed  bool                  // it is in a node_modules
}

type link struct {
	in   place
	name string
}

func (p place) tracks(path string) bool {
	index := p.index()
	return index != nil && index.Tracks(path)
}

func indexOf(repo gitrepo.Repo) func() *gitrepo.Index {
	return sync.OnceValue(func() *gitrepo.Index {
		index, _ := repo.Index() // one that cannot be read tracks nothing
		return index
	})
}

func (w *walker) walk(ctx context.Context, start fs.FileInfo) {
	switch {
	case start.IsDir():
		w.folder(ctx, w.start())
	case start.Mode().IsRegular() || w.query.Names:
		w.paths = []string{w.query.Path}
	default:
		w.skipped++
	}
	for i := 0; i < len(w.links) && ctx.Err() == nil; i++ {
		w.follow(ctx, w.links[i])
	}
	w.flush()
	close(w.work)
	close(w.inOrder)
}

func (w *walker) flush() {
	b := &batch{paths: w.paths, done: make(chan struct{})}
	w.paths = nil
	w.inOrder <- b
	w.work <- b
}

func (w *walker) start() place {
	q := w.query
	repo, ok := gitrepo.Find(q.Path)
	if !ok {
		repo = gitrepo.In(filepath.Join(q.Root, ".git"), q.Root)
	}
	p := place{path: q.Path, real: q.Path, ignore: repo.IgnoreAbove(q.Path), index: indexOf(repo), asked: q.Asked == q.Path}
	if p.ignore.All() {
		p.ignore = gitrepo.Ignore{}
	}
	return p
}

func (w *walker) folder(ctx context.Context, p place) {
	entries, err := os.ReadDir(p.path)
	if err != nil {
		w.skipped++
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if err == nil && len(entries) == 0 && w.query.Entries && w.selects(p.path, filepath.Base(p.path)) {
		w.paths = append(w.paths, p.path)
	}
	if has(".git") && p.path != w.query.Path {
		if repo, ok := gitrepo.At(p.path); ok {
			p.ignore, p.index = repo.IgnoreAbove(p.path), indexOf(repo)
		}
	}
	if has(".gitignore") {
		own, _ := gitrepo.ReadFile(p.path + "/.gitignore")
		p.ignore = p.ignore.With(p.path, own)
	}
	for _, e := range entries {
		switch name := e.Name(); {
		case ctx.Err() != nil:
			return
		case name == ".git":
		case e.IsDir():
			w.enter(ctx, p, name, p.real+"/"+name)
		case e.Type().IsRegular(), w.query.Entries:
			w.file(p, name, p.real+"/"+name)
		case e.Type()&fs.ModeSymlink != 0:
			w.links = append(w.links, link{p, name})
		}
	}
}

func (w *walker) enter(ctx context.Context, in place, name, real string) {
	p := in
	p.path, p.real, p.installed = in.path+"/"+name, real, in.installed || name == "node_modules"
	p.ignore = in.ignore.Enter(p.path)
	if p.path == w.query.Asked {
		p.asked, p.installed = true, false
		if p.ignore.All() {
			p.ignore = gitrepo.Ignore{}
		}
	}
	isLeftOut := p.installed || p.ignore.All() && !w.query.Ignored
	if !isLeftOut || in.tracks(p.path) || policy.Within(p.path, w.query.Asked) {
		w.folder(ctx, p)
	}
}

func (w *walker) file(in place, name, real string) {
	path := in.path + "/" + name
	if w.seen[real] || !w.selects(path, name) || !w.counts(in, path) {
		return
	}
	if w.seen != nil {
		w.seen[real] = true
	} else {
		w.taken = append(w.taken, real)
	}
	if w.paths = append(w.paths, path); len(w.paths) >= batchFiles {
		w.flush()
	}
}

// counts asks the index before the rules, since that is quicker where those are many.
func (w *walker) counts(in place, path string) bool {
	if path == w.query.Asked || !in.installed && (w.query.Ignored || in.asked && !in.ignore.All()) {
		return true
	}
	return in.tracks(path) || !in.installed && !in.ignore.Match(path, false)
}

func (w *walker) selects(path, name string) bool {
	q := w.query
	matchesName := q.AnyDepth && doublestar.MatchUnvalidated(q.Glob, name)
	if q.Glob != "" && !matchesName && !doublestar.MatchUnvalidated(q.Glob, strings.TrimPrefix(path, q.Path+"/")) {
		return false
	}
	if q.Named != nil && !q.Named[name] || slices.ContainsFunc(q.NotEnding, func(end string) bool { return strings.HasSuffix(path, end) }) {
		return false
	}
	if w.mark == nil {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.ModTime().Before(w.mark.ModTime())
}

// follow hands out what a link leads to, unless another path has led there.
func (w *walker) follow(ctx context.Context, l link) {
	if w.seen == nil {
		w.seen = make(map[string]bool, len(w.taken))
		for _, real := range w.taken {
			w.seen[real] = true
		}
	}
	path := l.in.path + "/" + l.name
	if !w.counts(l.in, path) && !policy.Within(path, w.query.Asked) {
		return
	}
	real, info := w.target(path)
	switch {
	case info == nil && w.selects(path, l.name):
		w.skipped++
	case info == nil:
	case info.Mode().IsRegular():
		w.file(l.in, l.name, real)
	case info.IsDir() && !w.seen[real] && !policy.Within(real, l.in.real):
		w.seen[real] = true
		w.enter(ctx, l.in, l.name, real)
	}
}

// target returns no info for a link that leads nowhere, out of the roots, or into git's own files.
func (w *walker) target(link string) (string, fs.FileInfo) {
	real, err := filepath.EvalSymlinks(link)
	inRoots := slices.ContainsFunc(w.query.Roots, func(root string) bool { return policy.Within(root, real) })
	if err != nil || !inRoots || strings.Contains(real+"/", "/.git/") {
		return "", nil
	}
	info, _ := os.Stat(real)
	return real, info
}
