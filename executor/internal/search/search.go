// Package search finds lines in a tree's text files, skipping what git ignores.
package search

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"understudy/executor"
	"understudy/internal/sys/bounded"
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

// Run searches the file system that this process sees, and returns the matches in the order of their paths.
// Files that only a link leads to come last.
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
