package change

import (
	"path/filepath"
	"slices"

	"understudy/executor"
)

// Selection is what an id names: a whole change, or one op of it.
type Selection struct {
	*Change
	Op *Op // nil for the whole
}

// SelectedID returns the id of the op, or else of the change.
func (s Selection) SelectedID() string {
	if s.Op != nil {
		return s.Op.ID
	}
	return s.ID
}

// ToCommit returns the selected ops, with those that they cannot do without.
func (s Selection) ToCommit() Ops {
	if s.Op == nil {
		return s.Ops
	}
	return s.Ops.neededBy(Ops{*s.Op})
}

// toDiscard returns the selected ops, with those that cannot do without them.
func (s Selection) toDiscard() Ops {
	if s.Op == nil {
		return s.Ops
	}
	return s.Ops.with(func(op Op) bool {
		return op.ID == s.Op.ID || op.holds(*s.Op) && op.Old.Type == executor.Dir || s.Op.holds(op) && s.Op.New.Type == executor.Dir
	})
}

// neededBy returns some of the ops, with the folders that those lie in, and with all that is in a folder which they replace.
func (ops Ops) neededBy(some Ops) Ops {
	chosen, isAbove := some.ByPath(), map[string]bool{}
	var replaced Ops
	for _, op := range some {
		if op.Old.Type == executor.Dir {
			replaced = append(replaced, op)
		}
		for dir := filepath.Dir(op.Abs()); !isAbove[dir]; dir = filepath.Dir(dir) {
			isAbove[dir] = true
		}
	}
	return ops.with(func(op Op) bool {
		_, isChosen := chosen[op.Abs()]
		return isChosen || isAbove[op.Abs()] && op.New.Type == executor.Dir || slices.ContainsFunc(replaced, func(dir Op) bool { return dir.holds(op) })
	})
}

// with returns the ops that are tied to a choice, and the folders that are there only for them.
func (ops Ops) with(isTied func(Op) bool) Ops {
	var taken Ops
	var nextLeft *Op
	for i, op := range slices.Backward(ops) {
		isOrphan := ops.implied(i) && (nextLeft == nil || !op.holds(*nextLeft))
		if isTied(op) || isOrphan {
			taken = append(taken, op)
		} else {
			nextLeft = &ops[i]
		}
	}
	slices.Reverse(taken)
	return taken
}

// Between returns how one selection differs from another, as a change that is not staged and has no id.
func Between(from, to Selection) Selection {
	ops := to.ToCommit().Since(from.ToCommit())
	for i := range ops {
		ops[i].Note = ""
	}
	return Selection{Change: &Change{Ops: ops}}
}
