package history

import (
	"bytes"
	"context"
	"encoding/hex"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strconv"

	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// ids is a list of objects' ids, one after the other.
type ids []byte

func (list ids) all(format gitrepo.Format) iter.Seq[gitrepo.ID] {
	return func(yield func(gitrepo.ID) bool) {
		whole := string(list)
		for size := format.Size(); len(whole) >= size && yield(gitrepo.ID(whole[:size])); {
			whole = whole[size:]
		}
	}
}

type idSet map[gitrepo.ID]bool

// names is what is known of a store, whatever the deny rules: the paths that each blob has had.
// Every commit counts, reachable or not, so no ref has to be understood.
type names struct {
	Commits ids
	Again   ids            // loose ones that had a tree which the store lacked: git may have been writing it
	Blobs   map[string]ids // by path
	Links   map[string]ids // those of Blobs that were symlinks
	Keys    map[string]ids // those of Blobs that `git stash -u` took, and that hold a private key
	Tagged  ids            // what tags point to
	// Nameless has, for each pack that was read, the blobs that no commit had then.
	Nameless map[string]ids
	Loose    map[gitrepo.ID]kind
}

// learner adds the objects that names has not met.
type learner struct {
	*names
	ctx   context.Context
	store *store
	known idSet // Commits, once they are needed

	lacksTree bool // the commit at hand has one that is not in the store
}

// manyObjects take a second or so.
const manyObjects = 200_000

// learn reports whether there was anything new.
func (n *names) learn(ctx context.Context, s *store) (changed bool, err error) {
	if n.Blobs == nil || n.hasLostACommit(s) {
		*n = names{Blobs: map[string]ids{}, Links: map[string]ids{}, Keys: map[string]ids{}}
	}
	l := &learner{names: n, ctx: ctx, store: s}
	nameless, fresh := map[string]ids{}, map[string]idSet{}
	for _, p := range s.packs {
		var read bool
		if nameless[p.path], read = n.Nameless[p.path]; read {
			continue
		}
		if fresh[p.path], err = l.pack(p); err != nil {
			return false, err
		}
	}
	again := n.Again
	n.Again = nil
	for id := range again.all(s.format) {
		if err := l.commit(id); err != nil {
			return false, err
		}
	}
	loose := map[gitrepo.ID]kind{}
	for id := range s.loose {
		if loose[id] = n.Loose[id]; loose[id] != 0 {
			continue
		}
		if loose[id], err = l.looseObject(id); err != nil {
			return false, err
		}
	}
	n.dropNamed(s.format, slices.Collect(maps.Values(fresh))...)
	for path, blobs := range fresh {
		for id := range blobs {
			nameless[path] = append(nameless[path], id...)
		}
	}
	changed = len(fresh) > 0 || len(nameless) != len(n.Nameless) || !maps.Equal(loose, n.Loose) || !bytes.Equal(again, n.Again)
	n.Nameless, n.Loose = nameless, loose
	return changed, nil
}

// hasLostACommit reports whether n has paths from a history that is gone, which say nothing of the blobs that are there now.
func (n *names) hasLostACommit(s *store) bool {
	isIntact := true
	for path := range n.Nameless {
		isIntact = isIntact && slices.ContainsFunc(s.packs, func(p *pack) bool { return p.path == path })
	}
	for id := range n.Loose {
		isIntact = isIntact && s.loose[id] != ""
	}
	return !isIntact && slices.ContainsFunc(slices.Collect(n.Commits.all(s.format)), func(id gitrepo.ID) bool { return !s.has(id) })
}

// dropNamed takes from each set the blobs that have had a path.
func (n *names) dropNamed(format gitrepo.Format, sets ...idSet) {
	sets = slices.DeleteFunc(sets, func(set idSet) bool { return len(set) == 0 })
	for _, versions := range n.Blobs {
		for _, set := range sets {
			for id := range versions.all(format) {
				delete(set, id)
			}
		}
	}
}

// pack returns the pack's blobs.
func (l *learner) pack(p *pack) (idSet, error) {
	if p.count() > manyObjects {
		slog.Info("looking for denied files in git's history, which is done once", "pack", p.path, "objects", p.count())
	}
	objects, err := p.objects()
	if err != nil {
		return nil, err
	}
	blobs := idSet{}
	for _, o := range objects {
		if o.kind == kindBlob {
			blobs[o.id] = true
		} else if err := l.object(o.id, o.kind); err != nil {
			return nil, err
		}
	}
	return blobs, nil
}

func (l *learner) looseObject(id gitrepo.ID) (kind, error) {
	k, err := l.store.looseKind(id)
	if err != nil {
		return 0, err
	}
	return k, l.object(id, k)
}

func (l *learner) object(id gitrepo.ID, k kind) error {
	switch k {
	case kindCommit:
		return l.commit(id)
	case kindTag:
		content, err := l.store.read(id)
		if bytes.Contains(content, []byte("\ntype blob\n")) {
			for _, target := range l.header(content, "object ") {
				l.Tagged = append(l.Tagged, target...)
			}
		}
		return err
	}
	return nil
}

// header returns the ids in the lines of a commit or a tag that start with key.
func (l *learner) header(content []byte, key string) (values []gitrepo.ID) {
	head, _, _ := bytes.Cut(content, []byte("\n\n"))
	for line := range bytes.Lines(head) {
		if digits, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte(key)); ok && line[0] != ' ' {
			if id, err := hex.DecodeString(string(digits)); err == nil && len(id) == l.store.format.Size() {
				values = append(values, gitrepo.ID(id))
			}
		}
	}
	return values
}

// commit notes what a commit has and none of its parents has. The parents' own turn covers the rest.
func (l *learner) commit(id gitrepo.ID) error {
	if l.known == nil {
		l.known = idSet{}
		for id := range l.Commits.all(l.store.format) {
			l.known[id] = true
		}
	}
	if err := l.ctx.Err(); err != nil || l.known[id] {
		return err
	}
	content, err := l.store.read(id)
	if err != nil {
		return err
	}
	var before []gitrepo.ID
	for _, parent := range l.header(content, "parent ") {
		theirs, err := l.store.read(parent)
		if err != nil {
			return err
		}
		before = append(before, l.header(theirs, "tree ")...)
	}
	untracked := before == nil && bytes.Contains(content, []byte("\n\nuntracked files on "))
	l.lacksTree = false
	for _, tree := range l.header(content, "tree ") {
		if err := l.tree("", tree, before, untracked); err != nil {
			return err
		}
	}
	l.known[id] = true
	if l.lacksTree && l.store.loose[id] != "" {
		l.Again = append(l.Again, id...)
	} else {
		l.Commits = append(l.Commits, id...)
	}
	return nil
}

// maxPath is past any that git can check out. It ends the walk of a tree that holds itself.
const maxPath = 8192

// maxPaths bounds a repository whose few trees stand for any number of paths.
const maxPaths = 4_000_000

func (l *learner) tree(dir string, id gitrepo.ID, before []gitrepo.ID, untracked bool) error {
	if err := l.ctx.Err(); err != nil || slices.Contains(before, id) {
		return err
	}
	if len(dir) > maxPath || len(l.Blobs) > maxPaths {
		return errTooManyPaths
	}
	l.lacksTree = l.lacksTree || !l.store.has(id)
	own, err := l.openTree(id)
	if err != nil {
		return err
	}
	parents := make([]treeReader, len(before))
	for i, theirs := range before {
		if parents[i], err = l.openTree(theirs); err != nil {
			return err
		}
	}
	for e, ok := own.next(); ok && err == nil; e, ok = own.next() {
		if was, same := seekIn(parents, e); !same {
			err = l.entry(dir+string(e.name), e, was, untracked)
		}
	}
	return err
}

func (l *learner) entry(path string, e treeEntry, before []gitrepo.ID, untracked bool) error {
	switch mode := e.parsedMode(); {
	case mode.IsTree():
		return l.tree(path+"/", gitrepo.ID(e.id), before, untracked)
	case mode.IsSubmodule():
		return nil
	case mode.IsLink():
		l.Links[path] = append(l.Links[path], e.id...)
	case untracked:
		content, err := l.store.read(gitrepo.ID(e.id))
		if isKey, _ := policy.HoldsPrivateKey(bytes.NewReader(content)); isKey || err != nil { // one that is too large to read counts too
			l.Keys[path] = append(l.Keys[path], e.id...)
		}
	}
	l.Blobs[path] = append(l.Blobs[path], e.id...)
	return nil
}

func (l *learner) openTree(id gitrepo.ID) (treeReader, error) {
	content, err := l.store.read(id)
	return treeReader{rest: content, idSize: l.store.format.Size()}, err
}

// treeReader reads the entries of a tree, which are sorted by name, a folder's with a slash after it.
type treeReader struct {
	rest   []byte
	idSize int
}

type treeEntry struct{ raw, mode, name, id []byte }

func (e treeEntry) parsedMode() gitrepo.Mode {
	mode, _ := strconv.ParseUint(string(e.mode), 8, 32)
	return gitrepo.Mode(mode)
}

func (e treeEntry) sortKey() string {
	if e.parsedMode().IsTree() {
		return string(e.name) + "/"
	}
	return string(e.name)
}

func (r *treeReader) next() (e treeEntry, ok bool) {
	end := bytes.IndexByte(r.rest, 0) + 1
	if end == 0 || end+r.idSize > len(r.rest) {
		return e, false
	}
	e.mode, e.name, _ = bytes.Cut(r.rest[:end-1], []byte(" "))
	e.raw, e.id = r.rest[:end+r.idSize], r.rest[end:end+r.idSize]
	r.rest = r.rest[len(e.raw):]
	return e, true
}

// seekIn moves each reader past e's place. It returns what they have under its name, and whether any has e itself.
func seekIn(trees []treeReader, e treeEntry) (ids []gitrepo.ID, same bool) {
	for i := range trees {
		r := &trees[i]
		if rest, found := bytes.CutPrefix(r.rest, e.raw); found { // as with nearly all
			r.rest, same = rest, true
			continue
		}
		for key := e.sortKey(); ; {
			ahead := *r
			theirs, ok := ahead.next()
			if !ok || theirs.sortKey() > key {
				break
			}
			*r = ahead
			if theirs.sortKey() == key {
				ids = append(ids, gitrepo.ID(theirs.id))
				same = same || bytes.Equal(theirs.raw, e.raw)
			}
		}
	}
	return ids, same
}
