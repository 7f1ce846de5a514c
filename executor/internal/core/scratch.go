package core

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"understudy/executor/internal/layer"
	"understudy/executor/internal/shelf"
	"understudy/policy"
)

// Scratch is the folder that holds all of one container. Its server holds a
// lock beside it, so one without a lock was left by a server that died.
type Scratch struct {
	Dir  string
	lock *flock.Flock
}

const lockSuffix = ".lock"

// ID names the container. No other has it, on any machine.
func (s Scratch) ID() string { return "understudy-" + filepath.Base(s.Dir) }

// Rootfs returns the container's root folder.
func (s Scratch) Rootfs() string { return filepath.Join(s.Dir, "rootfs") }

func makeScratch(parent string) (Scratch, error) {
	s := Scratch{Dir: filepath.Join(parent, strings.ToLower(rand.Text()[:16]))}
	s.lock = flock.New(s.Dir + lockSuffix)
	if err := s.lock.Lock(); err != nil { // first, so that no sweep finds the folder without it
		return s, err
	}
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return s, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

// remove keeps the folder if the runtime fails, so that a later sweep tries again.
func (s Scratch) remove(ctx context.Context, runtime Runtime, p Process) error {
	err := runtime.Remove(ctx, s, p)
	if err == nil {
		err = layer.RemoveAll(s.Dir)
	}
	err = errors.Join(err, s.lock.Close())
	_ = os.Remove(s.Dir + lockSuffix) // a sweep makes it anew
	return err
}

// scratchParent returns a place for scratch folders, outside those that the container shows.
func (e *Executor) scratchParent(ctx context.Context, l layout) (string, error) {
	parent, err := privateFolder(shelf.Candidates(filepath.Join(e.opts.ScratchDir, l.site.Backend), l.site.Backend), l.site, l.shown())
	if err == nil && e.isDue(parent) {
		sweep(context.WithoutCancel(ctx), e.runtime, parent)
	}
	return parent, err
}

// keptLife is how long what serves many containers outlasts its last use.
const keptLife = 7 * 24 * time.Hour

// shelf returns the place for that.
func (e *Executor) shelf(site Site, scope *policy.Scope) (shelf.Shelf, error) {
	dir, err := privateFolder(shelf.Beside(e.opts.ScratchDir), site, scope.Shown())
	if err == nil && e.isDue(dir) {
		shelf.Shelf(dir).Collect("", keptLife)
	}
	return shelf.Shelf(dir), err
}

// isDue reports, to one caller at a time, that a folder should be cleared of leftovers.
func (e *Executor) isDue(dir string) bool {
	last, known := e.swept.LoadOrStore(dir, time.Now())
	return !known || time.Since(last.(time.Time)) > sweepEvery && e.swept.CompareAndSwap(dir, last, time.Now())
}

// privateFolder returns the real path of the first folder that can serve.
func privateFolder[Path ~string](candidates []Path, site Site, shown []string) (string, error) {
	var refusals []error
	for _, parent := range candidates {
		real, err := prepareParent(string(parent), site, shown)
		if err == nil {
			return real, nil
		}
		refusals = append(refusals, fmt.Errorf("%s: %w", parent, err))
	}
	return "", fmt.Errorf("no folder can hold a container's layers; set state_dir to one on a local disk, outside the roots: %w", errors.Join(refusals...))
}

func prepareParent(parent string, site Site, shown []string) (string, error) {
	if !filepath.IsAbs(parent) {
		return "", errors.New("it is not an absolute path")
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	switch real, err := filepath.EvalSymlinks(parent); {
	case err != nil:
		return "", err
	case !shelf.Shelf(parent).IsOwn():
		return "", errors.New("it is not a private folder of this user")
	case slices.ContainsFunc(shown, func(dir string) bool { return policy.Within(dir, real) }):
		return "", errors.New("it lies in a folder that the container shows")
	case site.Remote:
		return real, nil
	case !utf8.ValidString(real):
		return "", errors.New("its name is not UTF-8")
	default:
		return real, canHoldLayers(real)
	}
}

const sweepEvery = 10 * time.Minute

// sweep removes what dead servers left, and old installs. What it cannot remove, the next tries again.
func sweep(ctx context.Context, runtime Runtime, parent string) {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if entry.Name() == installedDir {
			layer.CollectInstalled(dir, keepInstalled)
			continue
		}
		if entry.Name() == frozenDir {
			layer.Freezer{Dir: dir}.Collect(keptLife)
			continue
		}
		if holdsRemains(dir) {
			continue
		}
		if !entry.IsDir() { // a lock with no folder is new, or its server died in between
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Hour {
				continue
			}
			dir = strings.TrimSuffix(dir, lockSuffix)
		}
		s := Scratch{Dir: dir, lock: flock.New(dir + lockSuffix)}
		if dead, _ := s.lock.TryLock(); dead {
			_ = s.remove(ctx, runtime, nil)
		}
	}
}
