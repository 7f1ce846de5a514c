package history

import (
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"strings"

	"understudy/internal/sys/gitrepo"
)

// selection is what a container does not get of one store.
type selection struct {
	omit     idSet
	standIns idSet           // those of omit that git must find
	paths    map[string]bool // that are hidden
}

// selector works out a selection.
type selector struct {
	selection
	store     *store
	names     *names
	checkouts []*gitDir // those whose rules count
	judged    map[string]Verdict
}

// choose leaves out each blob that a hidden path has had, and each that no path has had.
func choose(s *store, n *names, dirs []*gitDir) (selection, error) {
	c := &selector{store: s, names: n, judged: map[string]Verdict{}}
	c.selection = selection{omit: idSet{}, standIns: idSet{}, paths: map[string]bool{}}
	for _, dir := range dirs {
		if dir.rules != nil {
			c.checkouts = append(c.checkouts, dir)
		}
	}
	if err := c.hideLinkTargets(); err != nil {
		return c.selection, err
	}
	if err := c.omitHidden(); err != nil {
		return c.selection, err
	}
	nameless := c.nameless()
	c.spareWhatIsShown(nameless)
	c.standIns = maps.Clone(c.omit)
	for _, dir := range dirs {
		c.standInFor(dir, nameless)
	}
	maps.Copy(c.omit, nameless)
	return c.selection, nil
}

func (c *selector) tracked(name string) bool {
	return slices.ContainsFunc(c.checkouts, func(dir *gitDir) bool { return dir.index.Has(name) })
}

// judge gives the strictest verdict of any checkout.
func (c *selector) judge(name string) Verdict {
	verdict, known := c.judged[name]
	if !known {
		for _, dir := range c.checkouts {
			verdict = max(verdict, dir.rules.Judge(name, func() bool { return c.tracked(name) }))
		}
		c.judged[name] = verdict
	}
	return verdict
}

// hideLinkTargets hides what a hidden path once linked to, unless that is a tracked file now.
func (c *selector) hideLinkTargets() error {
	for todo := slices.Collect(maps.Keys(c.names.Links)); len(todo) > 0; todo = todo[1:] {
		if c.judge(todo[0]) != Hidden {
			continue
		}
		for id := range c.names.Links[todo[0]].all(c.store.format) {
			content, err := c.store.read(id)
			if err != nil {
				return err
			}
			target := path.Join(path.Dir(todo[0]), string(content))
			for name := range c.names.Blobs {
				if strings.HasPrefix(name+"/", target+"/") && c.judge(name) != Hidden && !c.tracked(name) {
					c.judged[name] = Hidden
					todo = append(todo, name)
				}
			}
		}
	}
	return nil
}

func (c *selector) omitHidden() error {
	for name, versions := range c.names.Blobs {
		if err := c.omitVersions(name, versions); err != nil {
			return err
		}
	}
	for _, dir := range c.checkouts {
		for _, e := range dir.index.Entries {
			if c.judge(e.Name) == Shown {
				continue
			}
			if err := c.omitVersions(e.Name, ids(e.ID)); err != nil {
				return err
			}
		}
	}
	for name, versions := range c.names.Keys {
		if slices.ContainsFunc(c.checkouts, func(dir *gitDir) bool { return dir.rules.HidesKeyAt(name) }) {
			for id := range versions.all(c.store.format) {
				c.omit[id] = true
			}
		}
	}
	return nil
}

func (c *selector) omitVersions(name string, versions ids) error {
	verdict := c.judge(name)
	if verdict == Shown {
		return nil
	}
	c.paths[name] = verdict >= Replaced
	for id := range versions.all(c.store.format) {
		if verdict == Hidden {
			c.omit[id] = true
			continue
		}
		content, err := c.store.read(id)
		if err != nil {
			return err
		}
		if c.checkouts[0].rules.HoldsToken(content) {
			c.omit[id] = true
		}
	}
	return nil
}

// nameless returns the blobs that no commit has, such as that of a file which was added and then unstaged.
func (c *selector) nameless() idSet {
	set := idSet{}
	for _, list := range c.names.Nameless {
		for id := range list.all(c.store.format) {
			set[id] = true
		}
	}
	for id, k := range c.names.Loose {
		if k == kindBlob || k == 0 {
			set[id] = true
		}
	}
	c.names.dropNamed(c.store.format, set)
	return set
}

// spareWhatIsShown keeps each version of the tracked files that the container has, though a hidden file had the same.
func (c *selector) spareWhatIsShown(nameless idSet) {
	empty := c.store.format.New()
	empty.Write([]byte("blob 0\x00"))
	delete(c.omit, gitrepo.ID(empty.Sum(nil)))
	delete(nameless, gitrepo.ID(empty.Sum(nil)))
	for _, dir := range c.checkouts {
		for _, e := range dir.index.Entries {
			delete(nameless, e.ID)
			if len(c.omit) == 0 || c.judge(e.Name) != Shown {
				continue
			}
			delete(c.omit, e.ID)
			for id := range c.names.Blobs[e.Name].all(c.store.format) {
				delete(c.omit, id)
			}
		}
	}
}

// standInFor finds the nameless blobs that an index, a ref or a tag points to. Any other gets no stand-in,
// which git would take for the real one if a file with that content were added.
func (c *selector) standInFor(dir *gitDir, nameless idSet) {
	if len(nameless) == 0 {
		return
	}
	wanted := slices.Collect(c.names.Tagged.all(c.store.format))
	for _, e := range dir.index.Entries {
		wanted = append(wanted, e.ID)
	}
	for _, f := range dir.files {
		if !strings.HasPrefix(f.name, "refs/") && f.name != "packed-refs" {
			continue
		}
		for word := range strings.FieldsSeq(string(f.content)) {
			id, _ := hex.DecodeString(word)
			wanted = append(wanted, gitrepo.ID(id))
		}
	}
	for _, id := range wanted {
		if nameless[id] {
			c.standIns[id] = true
		}
	}
}
