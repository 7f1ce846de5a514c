package digest

import "slices"

// Repeats returns, for each file all of whose edits an earlier file has too, the name of the first that has one of them.
// No file may be added afterwards.
func (d *Digest) Repeats() map[string]string {
	groupsOf := map[string][]*group{}
	for _, g := range slices.Concat(takeSubstitutions(d.files), takeRepeats(d.files)) {
		for _, p := range g.places {
			groupsOf[p.name] = append(groupsOf[p.name], g)
		}
	}
	isRespaced := map[string]bool{}
	for _, p := range d.spaces.places {
		isRespaced[p.name] = true
	}
	repeats := map[string]string{}
	for _, f := range d.files {
		groups := groupsOf[f.name]
		hasMore := len(f.blocks)+len(f.whole) > 0 || isRespaced[f.name]
		showsOneFirst := slices.ContainsFunc(groups, func(g *group) bool { return g.places[0].name == f.name })
		if len(groups) > 0 && !hasMore && !showsOneFirst {
			repeats[f.name] = groups[0].places[0].name
		}
	}
	return repeats
}
