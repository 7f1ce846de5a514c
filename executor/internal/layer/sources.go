package layer

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// isCargoTarget reports whether an entry of a folder is where Cargo builds.
func (f *folder) isCargoTarget(name string) bool { return name == "target" && f.has("Cargo.toml") }

// BuildFolders returns the places in the tree that Cargo may build in.
func (t *Tree) BuildFolders() (places []cache.Place) {
	t.top.each(t.Root, func(path string, f *folder) {
		isOwn := f.secrecy != policy.Installed && f.secrecy < policy.Mixed
		if isOwn && f.isCargoTarget("target") && (!f.has("target") || f.sub("target") != nil) && !gitrepo.Tracked(path+sep+"target") {
			places = append(places, cache.Place{Path: path + sep + "target", Kind: cache.Build})
		}
	})
	return places
}

// isSource reports whether a build may have gone by the time of an entry of a folder. It need not exist.
func (f *folder) isSource(path string) bool {
	name := filepath.Base(path)
	if sub := f.sub(name); sub != nil && (sub.ofGit || sub.secrecy == policy.Installed) {
		return false
	}
	return !f.isCargoTarget(name) && !policy.IsCache(path) && name != "Cargo.lock" // Cargo goes by that one's content
}

// Undisturbed reports whether a container built the sources that the host has now: it made none and wrote
// to none, not even to take that back, and the host has changed none since it began.
func (w Written) Undisturbed(since time.Time) bool {
	upper, err := w.Record.top(w.Tree.Root)
	if err != nil {
		return false
	}
	defer upper.Close()
	isNewer := func(info fs.FileInfo) bool { return side{info: info}.changedSince(since) }
	return w.Tree.where() == w.Tree.Root && !w.Tree.top.wroteSource(upper, w.Tree.Root) && !w.Tree.top.anySource(w.Tree.Root, isNewer)
}

func (f *folder) wroteSource(v view, dir string) bool {
	names, err := v.names()
	if replaced, _ := v.whole(); err != nil || replaced {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		if !f.isSource(dir + sep + name) {
			return false
		}
		entry, err := v.look(name)
		if err != nil || entry.typ != executor.Dir || f.sub(name) == nil {
			return true
		}
		sub, err := v.enter(entry)
		if err != nil {
			return true
		}
		defer sub.Close()
		left, _ := sub.names()
		return len(left) == 0 || f.sub(name).wroteSource(sub, dir+sep+name) // an empty one had a file for a while
	})
}

// HasBackdated reports a source that has changed since a build, and is dated before it, as after `mv` or `cp -p`.
// Cargo would take it for built.
func (t *Tree) HasBackdated(built cache.Span) bool {
	return t.top.anySource(t.Root, func(info fs.FileInfo) bool {
		return side{info: info}.changedSince(time.Unix(0, built.Began)) && info.ModTime().UnixNano() <= built.Ended
	})
}

// anySource looks at the host's files and folders. One that is gone counts.
func (f *folder) anySource(dir string, matches func(fs.FileInfo) bool) bool {
	return slices.ContainsFunc(f.names, func(name string) bool {
		path := dir + sep + name
		if !f.isSource(path) {
			return false
		}
		info, err := os.Lstat(path)
		return err != nil || matches(info) || f.sub(name) != nil && f.sub(name).anySource(path, matches)
	})
}
