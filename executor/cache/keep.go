package cache

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
)

var errNothingNew = errors.New("there is nothing to keep")

// mergeFactor keeps a stack low: a layer takes in the one beneath it, unless that has so many times its files.
const mergeFactor = 4

// Keep puts what fill writes on top of a stack, as a container had it. That may have had no layers.
// An error means only that the next build is slower.
func (p Project) Keep(on Stack, fill func(dir string) error) error {
	err := p.update(func(m *manifest) error {
		isSame := func(s Stack) bool { return s.Place == on.Place && s.Apart == on.Apart }
		if i := slices.IndexFunc(m.Stacks, isSame); i >= 0 && m.Stacks[i].Under == on.Under && p.isWhole(m.Stacks[i]) {
			if on.Kind != Pure && !slices.Equal(m.Stacks[i].Layers, on.Layers) { // another build was kept meanwhile
				return errNothingNew
			}
			on.Layers = m.Stacks[i].Layers
		} else {
			on.Layers = nil
		}
		layers, err := p.push(on.Layers, fill)
		if err != nil {
			return err
		}
		on.Layers = layers
		m.Stacks = append(slices.DeleteFunc(m.Stacks, isSame), on)
		p.trim(m)
		return nil
	})
	if errors.Is(err, errNothingNew) {
		return nil
	}
	p.makeRoom()
	return err
}

func (p Project) isWhole(s Stack) bool {
	return slices.ContainsFunc(p.Stacks(), func(whole Stack) bool { return slices.Equal(whole.Layers, s.Layers) })
}

func (p Project) push(layers []Layer, fill func(dir string) error) (_ []Layer, err error) {
	var top Layer
	top.Dir, err = p.Shelf.Make(p.name()+"-"+rand.Text()[:12], func(dir string) error {
		if err := fill(dir); err != nil {
			return err
		}
		if top.measure, err = measureOf(dir); err != nil || top.Files == 0 {
			return cmp.Or(err, errNothingNew)
		}
		for len(layers) > 0 && layers[0].Files < mergeFactor*top.Files {
			if len(Damaged([]Stack{{Layers: layers[:1]}})) > 0 { // it must not pass for whole in the new one
				return errors.New("a layer was damaged")
			}
			if err := addBeneath(dir, layers[0]); err != nil {
				return err
			}
			if top.measure, err = measureOf(dir); err != nil {
				return err
			}
			layers = layers[1:]
		}
		return nil
	})
	return append([]Layer{top}, layers...), err
}

// trim drops a project's largest caches until the rest fit.
func (p Project) trim(m *manifest) {
	slices.SortStableFunc(m.Stacks, func(a, b Stack) int { return cmp.Compare(a.bytes(), b.bytes()) })
	for len(m.Stacks) > 0 && m.bytes() > p.MaxBytes {
		m.Stacks = m.Stacks[:len(m.Stacks)-1]
	}
}

// makeRoom drops the caches of the other projects that were used longest ago, until all fit.
func (p Project) makeRoom() {
	var total int64
	for _, kept := range keptOn(p.Shelf) {
		if total += kept.Bytes; total > p.MaxBytesOfAll && kept.name != p.name() {
			kept.remove()
			total -= kept.Bytes
		}
	}
}
