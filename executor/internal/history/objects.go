package history

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/gitrepo"
)

// StandIn is what git shows in place of each version of a hidden file.
const StandIn = "understudy keeps this file out of the container.\n"

// objectFile is one file of a layer of objects.
type objectFile struct {
	from  string // the file to share; "" for a stand-in
	owner fs.FileInfo
}

// objectFiles is all that a layer of objects is to hold, by the paths that a container sees.
type objectFiles map[string]objectFile

// add lists a store's files, less the selection. A pack that must be written anew is kept in cache.
func (files objectFiles) add(ctx context.Context, s *store, sel selection, common *gitDir, cache string) error {
	objects := filepath.Join(common.repo.GitDir, "objects")
	loosePath := func(id gitrepo.ID) string { return filepath.Join(objects, id.String()[:2], id.String()[2:]) }
	for id, from := range s.loose {
		if !sel.omit[id] {
			files[loosePath(id)] = objectFile{from, common.owner}
		}
	}
	for id := range sel.standIns {
		if s.has(id) {
			files[loosePath(id)] = objectFile{"", common.owner}
		}
	}
	inUse := map[string]bool{}
	for _, p := range s.packs {
		from, err := s.packWithout(ctx, p, sel.omit, cache)
		if err != nil {
			return fmt.Errorf("%s.pack: %w", p.path, err)
		}
		inUse[from] = true
		shown := filepath.Join(objects, "pack", filepath.Base(from))
		files[shown+".pack"], files[shown+".idx"] = objectFile{from + ".pack", common.owner}, objectFile{from + ".idx", common.owner}
		if _, err := os.Lstat(p.path + ".promisor"); err == nil { // only its name counts
			files[shown+".promisor"] = objectFile{"", common.owner}
		}
	}
	removePacksBut(cache, inUse)
	return nil
}

// packWithout returns p itself, unless it holds an object to omit.
func (s *store) packWithout(ctx context.Context, p *pack, omit idSet, cache string) (string, error) {
	var held []string
	for id := range omit {
		if _, found := p.find(id); found {
			held = append(held, id.String())
		}
	}
	if held == nil {
		return p.path, nil
	}
	slices.Sort(held)
	path := filepath.Join(cache, "pack-"+shelf.Key(p.path, strings.Join(held, "")))
	if _, err := os.Lstat(path + ".idx"); err == nil {
		return path, nil
	}
	return path, s.repack(ctx, p, omit, path)
}

// removePacksBut frees nothing that a layer still has, since that is another name of the file.
func removePacksBut(cache string, inUse map[string]bool) {
	entries, _ := os.ReadDir(cache)
	for _, e := range entries {
		path := filepath.Join(cache, e.Name())
		isPack := strings.HasPrefix(e.Name(), "pack-") || strings.HasPrefix(e.Name(), "tmp_")
		if isPack && !inUse[strings.TrimSuffix(path, filepath.Ext(path))] {
			_ = os.Remove(path) // the next call tries again
		}
	}
}

// holdsAll reports whether a layer that has those files has none but these. held says of each whether it is a stand-in.
func (files objectFiles) holdsAll(held map[string]bool) bool {
	for path, isStandIn := range held {
		if f, wanted := files[path]; !wanted || isStandIn != (f.from == "") {
			return false
		}
	}
	return true
}

// write adds what a layer lacks to it, and to held. A container that has the layer is none the worse for more objects.
func (files objectFiles) write(to *layerWriter, held map[string]bool) error {
	standIn := deflate(fmt.Appendf(nil, "blob %d\x00%s", len(StandIn), StandIn))
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(files))) { // a pack before its index
		if _, has := held[path]; has {
			continue
		}
		var err error
		if f := files[path]; f.from == "" {
			err = to.file(path, 0o444, standIn, f.owner)
		} else {
			err = to.share(f.from, path, f.owner)
		}
		if err != nil {
			return err
		}
		held[path] = files[path].from == ""
	}
	return nil
}
