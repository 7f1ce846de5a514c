package core

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/shelf"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// caching is a plan's part in its project's build caches.
type caching struct {
	project cache.Project
	filling executor.Filling
	// pureOnly is set for a setup step, whose output must not depend on what may be dropped.
	pureOnly bool
}

// cachesFor gives none where they are turned off, or have no place.
func cachesFor(spec executor.Spec, p plan, kept func() (shelf.Shelf, error)) caching {
	want := spec.Cache
	if want.MaxBytes == 0 || want.Project == "" {
		return caching{}
	}
	on, err := kept()
	if err != nil {
		return caching{}
	}
	isLimited := spec.Scope.Dependencies() != nil
	if spec.Lasting || isLimited && len(spec.Setup) > 0 { // what a step installs, the version that is not trusted chose
		want.Filling = executor.FillsNone
	}
	terms := fmt.Sprint(spec.Scope.RulesKey(), isLimited, p.user, cmp.Or(p.site.Image, &host.Image{}).ID)
	return caching{
		project: cache.Project{Shelf: on, Path: want.Project, Terms: terms, MaxBytes: want.MaxBytes, MaxBytesOfAll: want.MaxBytesOfAll},
		filling: want.Filling,
	}
}

// forSetup returns the part of a step that runs for the plan. It fills the caches if it runs on the project's own files.
func (c caching) forSetup(spec executor.Spec, step executor.Setup, site Site) caching {
	if site.Remote || spec.Scope.Dependencies() != nil { // a remote step's whole home folder is its output
		return caching{}
	}
	c.pureOnly, c.filling = true, executor.FillsNone
	if step.Instead == nil {
		c.filling = executor.FillsTrusted
	}
	return c
}

// showCaches picks the stacks that still hold. It comes once the plan has what was installed.
func (p *plan) showCaches() {
	p.caches = nil
	all := slices.DeleteFunc(p.caching.project.Stacks(), p.dropIfMisleading)
	for _, apart := range []bool{false, true} {
		for _, s := range all {
			isWanted := s.Apart == apart && (!apart || p.caching.filling == executor.FillsApart) && p.mayCache(s.Place)
			if isWanted && s.Under == p.under(s.Place, apart) {
				p.caches = slices.Insert(p.caches, 0, s)
			}
		}
	}
}

// dropIfMisleading drops a build that Cargo would take for that of the sources, though it is not.
func (p plan) dropIfMisleading(s cache.Stack) (dropped bool) {
	roots := p.trees[len(p.view.Dirs):]
	if s.Kind != cache.Build || !slices.ContainsFunc(roots, func(t *layer.Tree) bool { return t.HasBackdated(s.Built) }) {
		return false
	}
	_ = p.caching.project.Drop(s.Layers) // or else the next start finds it again
	return true
}

func (p plan) mayCache(place cache.Place) bool {
	isInProject := place.Kind == cache.Build && policy.Within(p.caching.project.Path, place.Path)
	isKnown := isInProject || slices.Contains(p.view.Caches, place)
	return isKnown && p.holderOf(place.Path) != "" && (!p.caching.pureOnly || place.Kind == cache.Pure)
}

// holderOf returns the innermost of the container's folders that holds a path, or "" if its writes there cannot be kept.
func (l layout) holderOf(path string) (holder string) {
	for _, dir := range slices.Concat(l.view.Writable, l.shown()) {
		if policy.Within(dir, path) && len(dir) > len(holder) {
			holder = dir
		}
	}
	isReadOnly := slices.ContainsFunc(l.view.Dirs, func(d host.Dir) bool { return d.Path == holder && d.Access != host.Throwaway })
	if isReadOnly || isTemporary(holder) {
		return ""
	}
	return holder
}

// cargoWrites matches the folders that Cargo writes to whenever it builds or fetches.
var cargoWrites = map[cache.Kind][]string{cache.Build: {"*/deps", "*/*/deps"}, cache.Store: {"cache/*-*"}}

// builtOnHost returns the times of those that the host has in a place.
func builtOnHost(place cache.Place) (times []time.Time) {
	for _, pattern := range cargoWrites[place.Kind] {
		names, _ := fs.Glob(os.DirFS(place.Path), pattern) // the patterns are well formed
		for _, name := range names {
			if info, err := os.Lstat(filepath.Join(place.Path, name)); err == nil {
				times = append(times, info.ModTime())
			}
		}
	}
	return times
}

// under stands for all that lies beneath a cache's layers, where a mix of the two could mislead its tool.
func (l layout) under(place cache.Place, apart bool) string {
	if place.Kind == cache.Pure {
		return ""
	}
	var parts []string
	for _, in := range l.installed {
		parts = append(parts, in.Dir)
	}
	for _, s := range l.caches {
		if apart && !s.Apart && s.Place == place {
			parts = append(parts, s.Layers[0].Dir)
		}
	}
	for _, built := range builtOnHost(place) {
		parts = append(parts, fmt.Sprint(built.UnixNano()))
	}
	if info, err := os.Lstat(filepath.Dir(place.Path)); err == nil && place.Kind == cache.Build { // or the layer would bring back a folder that is gone
		parts = append(parts, fmt.Sprint(inode.Of(info).Ino, info.Mode()))
	}
	return shelf.Key(parts...)
}

// lowersFor returns what is shown over the host's folder at path, topmost first.
func (l layout) lowersFor(path string) (lowers []string) {
	for _, s := range l.caches {
		for _, one := range s.Layers {
			if l.holderOf(s.Path) == path {
				lowers = append(lowers, cache.In(one.Dir, path))
			}
		}
	}
	return append(lowers, layer.LayersFor(l.installed, path)...)
}

// copiedCaches returns the stacks that no overlay shows.
func (l layout) copiedCaches() []cache.Stack {
	roots := l.shown()[len(l.view.Dirs):]
	return slices.DeleteFunc(slices.Clone(l.caches), func(s cache.Stack) bool {
		return !l.site.Remote && !slices.Contains(roots, l.holderOf(s.Path))
	})
}

// damagedError reports layers of a cache that are not as they were kept.
type damagedError struct{ layers []cache.Layer }

func (damagedError) Error() string { return "a build cache was damaged" }

func checkCaches(stacks []cache.Stack) error {
	if damaged := cache.Damaged(stacks); len(damaged) > 0 {
		return damagedError{damaged}
	}
	return nil
}

// recordOf returns what was written in one of the container's folders.
func (c *container) recordOf(ctx context.Context, holder string) layer.Elsewhere {
	if upper := c.fs.uppers[holder]; upper != "" {
		return layer.Elsewhere{Path: holder, Record: layer.Folder(upper)}
	}
	return layer.Elsewhere{Path: holder, Record: layer.Copy{Context: ctx, Guest: c.Client}}
}

// keepCaches adds what the container wrote to its project's caches, once. It may end the container.
// It returns the places that it took. A failure means only that the next build is slower.
func (c *container) keepCaches(ctx context.Context) (taken []cache.Place) {
	filling := c.plan.caching.filling
	c.plan.caching.filling = executor.FillsNone
	if filling == executor.FillsNone || !c.ran.any || c.ran.cutOff || c.cutShort {
		return nil
	}
	if c.layout.staging == executor.Overlay && c.kill() != nil { // a copy's guest has ended all else, and is needed
		return nil
	}
	c.dropCleared(ctx, filling == executor.FillsApart)
	for _, h := range c.harvests(ctx) {
		if c.guard.Check() != nil {
			break
		}
		on := cache.Stack{Place: h.Place, Apart: filling == executor.FillsApart}
		if i := slices.IndexFunc(c.layout.caches, func(s cache.Stack) bool { return s.Place == on.Place && s.Apart == on.Apart }); i >= 0 {
			on = c.layout.caches[i]
		}
		on.Under, on.Built = c.layout.under(on.Place, on.Apart), cache.Span{Began: c.since.UnixNano(), Ended: time.Now().UnixNano()}
		if slices.ContainsFunc(builtOnHost(on.Place), c.since.Before) { // while the container ran
			continue
		}
		if err := c.plan.caching.project.Keep(on, h.Into); err != nil {
			slog.Debug("a build cache was not kept", "cache", h.Place.Path, "cause", err)
		} else {
			taken = append(taken, h.Place)
		}
	}
	return taken
}

// dropCleared drops the builds whose folders the container removed, of those that it could have added to.
func (c *container) dropCleared(ctx context.Context, apart bool) {
	for _, s := range c.layout.caches {
		h := layer.Harvest{From: c.recordOf(ctx, c.layout.holderOf(s.Path)), Place: s.Place}
		if s.Kind == cache.Build && s.Apart == apart && h.WasCleared() {
			_ = c.plan.caching.project.Drop(s.Layers) // or else it stays, and is still true of the sources
		}
	}
}

// harvests returns what is worth keeping, and safe to keep.
func (c *container) harvests(ctx context.Context) (all []layer.Harvest) {
	places := slices.Clone(c.layout.view.Caches)
	for _, t := range c.trees {
		if t.Root == c.plan.caching.project.Path {
			places = append(places, t.BuildFolders()...)
		}
	}
	undisturbed := sync.OnceValue(func() bool {
		return !slices.ContainsFunc(c.written(ctx), func(w layer.Written) bool { return !w.Undisturbed(c.since) })
	})
	for _, place := range places {
		if !c.plan.mayCache(place) || place.Kind == cache.Store && (!c.ran.online || c.ran.failed) {
			continue
		}
		h := layer.Harvest{From: c.recordOf(ctx, c.layout.holderOf(place.Path)), Place: place, UID: c.layout.user.UID, GID: c.layout.user.GID}
		if !h.IsEmpty() && (place.Kind != cache.Build || undisturbed()) {
			all = append(all, h)
		}
	}
	return all
}

// commands sums up those that a container has run.
type commands struct{ any, failed, cutOff, online bool }

func (all *commands) add(exit executor.Exit, err error) {
	all.any = true
	all.failed = all.failed || exit.Code != 0
	all.cutOff = all.cutOff || err != nil || exit.Limit != "" || exit.Code > 128
	all.online = all.online || exit.Online
}
