package layer

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sys/gitrepo"
)

// Elsewhere is the record of a folder outside the roots, whose files are dropped with the container.
type Elsewhere struct {
	Path   string
	Record Record
	Skip   []string // the host's folders that are shown in it
}

// Folder is the record of a folder on this machine that a container wrote to, and in which nothing runs now.
type Folder string

func (f Folder) top(string) (view, error) {
	root, err := os.OpenRoot(string(f))
	return upperView{diskView{root}}, err
}

// gone is a file that a diff deletes, and that it does not put anywhere else.
type gone struct {
	path   string
	source string // where it is read
	state  executor.State
}

// moveFinder looks for the files that are gone among those that were written and left out.
type moveFinder struct {
	moves  map[string]string // new places, by the old
	differ *differ
	gone   []gone
	sizes  map[int64]bool
	names  map[string]bool
	skip   pathSet
	reads  int
	sink   string // a file for which mayHoldOthers, and that is no other's new place
}

// maxMoveReads bounds the files that are read only in case they are a moved one with an edit.
const maxMoveReads = 200

// findMoves returns the new places of the files that a diff deletes though they were only moved, by their old ones.
func (d *differ) findMoves(all []Written, elsewhere []Elsewhere) (map[string]string, error) {
	m := &moveFinder{differ: d, moves: map[string]string{}, sizes: map[int64]bool{}, names: map[string]bool{}}
	m.listGone(all)
	for _, w := range all {
		if len(m.gone) > 0 && len(d.filter.omitted) > 0 {
			if err := m.search(w.Record, w.was, w.Tree.Root, ""); err != nil {
				return nil, err
			}
		}
	}
	for _, e := range elsewhere {
		if m.skip = setOf(e.Skip); len(m.gone) > 0 {
			if err := m.search(e.Record, e.Path, e.Path, reasonMoved); err != nil {
				return nil, err
			}
		}
	}
	for _, g := range m.gone { // what went into such a file cannot be told, and git could not bring these back
		if m.sink != "" && !gitrepo.Tracked(g.path) {
			m.moves[g.path] = m.sink
		}
	}
	return m.moves, nil
}

var archiveTypes = []string{".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".zip", ".7z", ".cpio", ".gpg", ".age", ".enc"}

// mayHoldOthers reports whether a file that is left out may have been packed or converted from any file at all.
func mayHoldOthers(name, reason string) bool {
	return reason == reasonDenied || reason != reasonGit && reason != reasonCache && reason != reasonMoved && slices.Contains(archiveTypes, filepath.Ext(name))
}

func (m *moveFinder) listGone(all []Written) {
	written := map[string]int{}
	for _, e := range m.differ.entries {
		if hasContent(e.New) {
			written[e.New.Digest]++
		}
	}
	for _, e := range m.differ.entries {
		if !hasContent(e.Old) || hasContent(e.New) {
			continue
		}
		if written[e.Old.Digest]--; written[e.Old.Digest] < 0 {
			g := gone{path: e.Root + sep + filepath.FromSlash(e.Path), state: e.Old}
			g.source = all[slices.IndexFunc(all, func(w Written) bool { return w.Tree.Root == e.Root })].Tree.sourceOf(g.path)
			m.gone = append(m.gone, g)
			m.sizes[e.Old.Size], m.names[path.Base(e.Path)] = true, true
		}
	}
}

func hasContent(s executor.State) bool { return s.Type == executor.File || s.Type == executor.Symlink }

func (m *moveFinder) search(record Record, recorded, dir, reason string) error {
	top, err := record.top(recorded)
	if err != nil {
		return err
	}
	defer top.Close()
	return m.folder(top, dir, reason)
}

// folder is given the reason that all of it was left out for, or "".
func (m *moveFinder) folder(v view, dir, reason string) error {
	names, err := v.names()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		path, why := dir+sep+name, reason
		if why == "" {
			why = m.differ.filter.omitted[path]
		}
		s, err := v.look(name)
		switch {
		case err != nil, len(path) >= maxPath, m.skip[path]:
		case s.typ == executor.Dir:
			err = m.descend(s, path, why)
		case why != "" && s.typ != executor.Absent && s.typ != executor.Special:
			err = m.file(s, path, why)
		}
		if err != nil {
			return err
		}
	}
	return m.differ.ctx.Err()
}

func (m *moveFinder) descend(s side, path, reason string) error {
	sub, err := s.in.enter(s)
	if err != nil {
		return err
	}
	defer sub.Close()
	return m.folder(sub, path, reason)
}

func (m *moveFinder) file(s side, path, reason string) error {
	i, err := m.sourceOf(s, reason)
	if i < 0 && m.sink == "" && mayHoldOthers(s.name, reason) {
		m.sink = path
	}
	if i < 0 || err != nil {
		return err
	}
	m.moves[m.gone[i].path] = path
	m.gone = slices.Delete(m.gone, i, i+1)
	return nil
}

// sourceOf returns which of the files that are gone a file is, or -1. Outside the roots and in caches, only the very same counts.
func (m *moveFinder) sourceOf(s side, reason string) (int, error) {
	loosely := reason != reasonMoved && reason != reasonCache && reason != reasonGit
	named := func(g gone) bool {
		name := filepath.Base(g.path)
		return s.name == name || strings.HasPrefix(s.name, name+".") // as gzip names it
	}
	if s.size > 0 && m.sizes[s.size] {
		if i, err := m.match(s, s.size, s.size, sameContent); i >= 0 || err != nil {
			return i, err
		}
	}
	if !loosely {
		return -1, nil
	}
	if m.names[s.name] || m.names[strings.TrimSuffix(s.name, filepath.Ext(s.name))] {
		if i := slices.IndexFunc(m.gone, named); i >= 0 {
			return i, nil
		}
	}
	if s.typ != executor.File || m.reads >= maxMoveReads {
		return -1, nil
	}
	return m.match(s, s.size/2-2048, 2*s.size, func(old, now side) (bool, error) {
		if m.reads++; m.reads > maxMoveReads {
			return false, nil
		}
		return sharesMostLines(old, now)
	})
}

// match compares s with each file that is gone and whose size is in a range.
func (m *moveFinder) match(s side, least, most int64, alike func(old, now side) (bool, error)) (int, error) {
	for i, g := range m.gone {
		if g.state.Type != s.typ || g.state.Size < least || g.state.Size > most {
			continue
		}
		dir, err := os.OpenRoot(filepath.Dir(g.source))
		if err != nil {
			continue // the host has removed it too
		}
		old, err := diskView{dir}.look(filepath.Base(g.path))
		same := false
		if err == nil && old.typ == s.typ {
			same, err = alike(old, s)
		}
		_ = dir.Close()
		if same || err != nil {
			return i, err
		}
	}
	return -1, nil
}

// sharesMostLines reports whether a text has most of an older one in it.
func sharesMostLines(old, now side) (bool, error) {
	const largest = 1 << 20
	if max(old.size, now.size) > largest {
		return false, nil
	}
	var texts [2]string
	for i, s := range []side{old, now} {
		r, err := s.open()
		if err != nil {
			return false, err
		}
		content, err := io.ReadAll(io.LimitReader(r, s.size))
		if _ = r.Close(); err != nil {
			return false, err
		}
		texts[i] = string(content)
	}
	lines, shared := map[string]bool{}, 0
	for line := range strings.Lines(texts[1]) {
		lines[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(texts[0]) {
		if lines[strings.TrimSpace(line)] {
			shared += len(line)
		}
	}
	return 4*shared > 3*len(texts[0]), nil
}
