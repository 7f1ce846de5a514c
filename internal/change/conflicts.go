package change

import (
	"context"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/text"
	"understudy/policy"
)

// Conflict is a path at which a change cannot be merged with the project.
type Conflict struct {
	Name  string  `json:"name"` // as in a Sheet
	Why   string  `json:"why"`
	Sides []Sides `json:"sides"` // none if they are not text, or are too large to show
}

// Sides is what the project and the change have at one place. Either is nil where it has no such file.
type Sides struct {
	Line    int     `json:"line"` // the first, in the project's version
	Project *string `json:"project"`
	Change  *string `json:"change"`
}

// refusal is a conflict as a merger meets it.
type refusal struct {
	at  *Op
	why string
}

// maxConflictBytes bounds the text of all that Conflicts returns.
const maxConflictBytes = 1 << 20

// Conflicts returns what keeps a change from being merged with the project as it is now.
func (s *Store) Conflicts(ctx context.Context, scope *policy.Scope, c *Change) ([]Conflict, error) {
	m := s.newMerger(ctx, scope)
	defer m.host.close()
	if err := m.addAll([]portion{allOf(c)}); err != nil {
		return nil, err
	}
	var conflicts []Conflict
	own, root, room := c.Ops.ByPath(), c.Ops.PatchRoot(), maxConflictBytes
	for _, r := range m.refusals {
		conflict := Conflict{Name: nameIn(root, *r.at), Why: r.why, Sides: []Sides{}}
		if op, isOwn := own[r.at.Abs()]; isOwn {
			sides, size, err := m.sidesOf(r.at.Old, op)
			if err != nil {
				return nil, err
			}
			if size <= room {
				conflict.Sides, room = append(conflict.Sides, sides...), room-size
			}
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts, nil
}

// sidesOf returns the lines at which an op and the host's version overlap or, if they have none to merge, both in whole.
func (m *merger) sidesOf(host executor.State, op Op) (sides []Sides, size int, err error) {
	versions, err := readThree(op.Old, host, op.New, func(of executor.State) ([]byte, error) {
		if !hasContent(of) {
			return nil, nil
		}
		return m.content(of)
	})
	if err != nil {
		return nil, 0, err
	}
	base, ours, theirs := versions[0], versions[1], versions[2]
	if areFiles(op.Old, host, op.New) {
		for _, clash := range diff.Clashes(base, ours, theirs) {
			sides = append(sides, Sides{clash.Lines.First, new(string(clash.Ours)), new(string(clash.Theirs))})
			size += len(clash.Ours) + len(clash.Theirs)
		}
	}
	if sides != nil || text.IsBinary(ours) || text.IsBinary(theirs) {
		return sides, size, nil
	}
	whole := func(of executor.State, content []byte) *string {
		if !hasContent(of) {
			return nil
		}
		return new(string(content))
	}
	return []Sides{{1, whole(host, ours), whole(op.New, theirs)}}, len(ours) + len(theirs), nil
}
