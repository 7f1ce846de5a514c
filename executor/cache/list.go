package cache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/executor/internal/shelf"
)

// Kept is one project's caches, as a person sees them.
type Kept struct {
	Project  string    `json:"project"`
	Bytes    int64     `json:"bytes"`
	LastUsed time.Time `json:"last_used"`
	Folders  []string  `json:"folders"` // as its containers have them

	shelf shelf.Shelf
	name  string
}

// List returns the caches of the back ends with that executor.Options.ScratchDir, the last used first.
func List(scratchDir string) (all []Kept) {
	for _, on := range shelf.Beside(scratchDir) {
		all = append(all, keptOn(on)...)
	}
	return slices.DeleteFunc(all, func(k Kept) bool { return k.Bytes == 0 })
}

// Clear drops them all. What a running container has goes once that has ended.
func Clear(scratchDir string) {
	for _, on := range shelf.Beside(scratchDir) {
		for _, kept := range keptOn(on) {
			kept.remove()
		}
		on.Drop(warmPrefix, func(string) bool { return true })
	}
}

func keptOn(on shelf.Shelf) (all []Kept) {
	if !on.IsOwn() {
		return nil
	}
	entries, _ := os.ReadDir(string(on))
	for _, e := range entries {
		key, isCache := strings.CutPrefix(e.Name(), prefix)
		if !isCache || !e.IsDir() || strings.ContainsAny(key, "-.") {
			continue
		}
		m := read(on.Path(e.Name()))
		kept := Kept{Project: m.Project, Bytes: m.bytes(), LastUsed: shelf.LastUse(on.Path(e.Name())), shelf: on, name: e.Name()}
		for _, s := range m.Stacks {
			kept.Folders = append(kept.Folders, s.Path)
		}
		slices.Sort(kept.Folders)
		kept.Folders = slices.Compact(kept.Folders)
		all = append(all, kept)
	}
	slices.SortFunc(all, func(a, b Kept) int { return b.LastUsed.Compare(a.LastUsed) })
	return all
}

func (k Kept) remove() {
	_ = os.Remove(filepath.Join(k.shelf.Path(k.name), manifestName)) // it may be gone
	dropUnlisted(k.shelf, k.name)
	Project{Shelf: k.shelf, Path: k.Project}.forgetWarmUps()
}
