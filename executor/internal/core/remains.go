package core

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"understudy/executor"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/layer"
	"understudy/policy"
)

// remainsFile is in a scratch folder whose work is yet to be staged. No sweep takes such a folder for remainsLife.
const (
	remainsFile = "remains.cbor"
	remainsLife = 365 * 24 * time.Hour
)

// noteRemains returns the name that OpenRemains takes.
func (c *container) noteRemains(ctx context.Context) (string, error) {
	var all []layer.Left
	for _, w := range c.written(ctx) {
		all = append(all, w.Left())
	}
	encoded, err := guest.Encode(all)
	path := filepath.Join(c.scratch.Dir, remainsFile)
	return path, errors.Join(err, os.WriteFile(path, encoded, 0o600))
}

func holdsRemains(scratch string) bool {
	info, err := os.Stat(filepath.Join(scratch, remainsFile))
	return err == nil && time.Since(info.ModTime()) < remainsLife
}

type remains struct {
	path  string
	scope *policy.Scope
	roots []layer.Left
}

// OpenRemains takes a name that a Lasting container gave, once that is gone. It fails with fs.ErrNotExist if nothing is left.
func OpenRemains(name string, scope *policy.Scope) (executor.Remains, error) {
	encoded, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	r := &remains{path: name, scope: scope}
	return r, guest.Decode(encoded, &r.roots)
}

func (r *remains) Changes(ctx context.Context, opts executor.DiffOptions) (*executor.Diff, error) {
	var all []layer.Written
	for _, root := range r.roots {
		w, err := root.Written(ctx, r.scope)
		if err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	return layer.Diff(ctx, all, nil, time.Now(), opts)
}

func (r *remains) Written() (paths []string) {
	for _, root := range r.roots {
		upper := layer.Overlay{Dir: root.Overlay}.Upper()
		_ = filepath.WalkDir(upper, func(path string, _ fs.DirEntry, _ error) error { // what cannot be listed is passed over
			paths = append(paths, policy.Rebase(path, upper, root.Root))
			return nil
		})
	}
	return paths
}

// Drop leaves the removal to the back end's next sweep.
func (r *remains) Drop() error { return os.Remove(r.path) }
