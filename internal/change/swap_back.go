package change

import (
	"errors"
	"fmt"
	"slices"

	"understudy/executor"
)

// back leaves the tree all old, from wherever forward stopped, and can be run again after a crash.
// It overwrites nothing that was edited since, and returns the steps whose old entries stay aside for that.
func (w *swap) back() (displaced Ops, err error) {
	for i, step := range slices.Backward(w.steps) {
		if err := w.takeOut(i); err != nil {
			return nil, fmt.Errorf("%s: %w", step.Abs(), err)
		}
	}
	for i, step := range w.steps {
		aside, err := w.tree.look(step.Root, w.spare[i]+oldSuffix)
		if aside.info != nil {
			err = w.rename(step, w.spare[i]+oldSuffix, step.Path)
		}
		if errors.Is(err, errChanged) {
			displaced = append(displaced, step)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", step.Abs(), err)
		}
	}
	return displaced, nil
}

// takeOut removes a step's new entry, if it was moved in and is as it was written.
func (w *swap) takeOut(i int) error {
	step := w.steps[i]
	waiting, err := w.tree.look(step.Root, w.spare[i]+newSuffix)
	if err != nil || waiting.info != nil || step.New.Type == executor.Absent {
		return err
	}
	aside, err := w.tree.look(step.Root, w.spare[i]+oldSuffix)
	if err != nil || aside.info == nil && step.Old.Type != executor.Absent {
		return err
	}
	now, err := w.tree.state(step.Root, step.Path)
	if err != nil || !now.Same(step.New) {
		return err
	}
	if inside, err := w.tree.names(step.Root, step.Path); err != nil || len(inside) > 0 {
		return err
	}
	return w.remove(step.Root, step.Path)
}
