// Package search finds lines in a tree's text files, skipping what git ignores.
package search

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/internal/bounded"
	"understudy/internal/gitrepo"
)

const (
	batchFiles = 64
	maxTime    = 20 * time.Second
)

// batch is some files that follow each other in the walk.
type batch struct {
	paths []string
	found executor.Found
	done  chan struct{}
}

// Run searches the file system that this process sees, and returns the matches in the order of their paths. It follows no links.
func Run(ctx context.Context, q executor.Query) (found executor.Found, err error) {
	m, err := newMatcher(q)
	if err != nil {
		return found, err
	}
	if err := bounded.Glob(q.Glob); err != nil {
		return found, err
	}
	w := &walker{query: q, work: make(chan *batch, 16), inOrder: make(chan *batch, 32)}
	start, err := os.Stat(q.Path)
	if err != nil {
		return found, err
	}
	if q.NewerThan != "" {
		if w.mark, err = os.Stat(q.NewerThan); err != nil {
			return found, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	var workers sync.WaitGroup
	workers.Go(func() { w.walk(ctx, start) })
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() { m.serve(ctx, w.work) })
	}
	for b := range w.inOrder {
		if <-b.done; found.More && !q.Count {
			continue
		}
		found.Matches = append(found.Matches, b.found.Matches[:min(len(b.found.Matches), q.Max-len(found.Matches))]...)
		found.Total, found.Files, found.Skipped = found.Total+b.found.Total, found.Files+b.found.Files, found.Skipped+b.found.Skipped
		if found.More = found.Total > q.Max; found.More && !q.Count {
			cancel()
		}
	}
	workers.Wait()
	if found.Skipped += w.skipped; ctx.Err() != nil && (q.Count || !found.More) {
		return executor.Found{}, fmt.Errorf("the search did not end within %v; narrow it to a folder or a glob", maxTime)
	}
	return found, nil
}

// walker hands out the files to search.
type walker struct {
	query         executor.Query
	mark          fs.FileInfo // of NewerThan
	work, inOrder chan *batch
	paths         []string
	skipped       int
}

func (w *walker) walk(ctx context.Context, start fs.FileInfo) {
	switch {
	case start.IsDir():
		w.dir(ctx, w.query.Path, startRules(w.query))
	case start.Mode().IsRegular() || w.query.Names:
		w.paths = []string{w.query.Path}
	default:
		w.skipped++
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

// startRules returns no rules for an ignored folder that was asked for by name.
func startRules(q executor.Query) gitrepo.Ignore {
	repo, ok := gitrepo.Find(q.Path)
	if !ok {
		repo = gitrepo.Repo{Top: q.Root, CommonDir: filepath.Join(q.Root, ".git")}
	}
	if rules := repo.IgnoreAbove(q.Path); !rules.All() {
		return rules
	}
	return gitrepo.Ignore{}
}

func (w *walker) dir(ctx context.Context, dir string, rules gitrepo.Ignore) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.skipped++
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		own, _ := gitrepo.ReadFile(filepath.Join(dir, ".gitignore"))
		rules = rules.With(dir, own)
	}
	for _, e := range entries {
		switch path := dir + "/" + e.Name(); {
		case ctx.Err() != nil:
			return
		case e.Name() == ".git", e.Name() == "node_modules", !w.query.Ignored && rules.Match(path, e.IsDir()):
		case e.IsDir():
			w.dir(ctx, path, rules)
		case e.Type().IsRegular() && w.selects(path, e):
			if w.paths = append(w.paths, path); len(w.paths) == batchFiles {
				w.flush()
			}
		}
	}
}

func (w *walker) selects(path string, e fs.DirEntry) bool {
	q := w.query
	if q.Glob != "" && (q.Names || !doublestar.MatchUnvalidated(q.Glob, e.Name())) && !doublestar.MatchUnvalidated(q.Glob, strings.TrimPrefix(path, q.Path+"/")) {
		return false
	}
	if q.Named != nil && !q.Named[e.Name()] || slices.ContainsFunc(q.NotEnding, func(end string) bool { return strings.HasSuffix(path, end) }) {
		return false
	}
	if w.mark == nil {
		return true
	}
	info, err := e.Info()
	return err == nil && !info.ModTime().Before(w.mark.ModTime())
}
