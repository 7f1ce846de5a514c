package change

import (
	"context"
	"slices"
	"sync"
	"time"

	"understudy/internal/change/fingerprint"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Series is the changes that one lasting container stages, each of all that it has written. The container does not see
// their commits, so each is made to start where those have left the project.
type Series struct {
	Began  time.Time
	IDs    []string
	Latest Ops // of each path that any of them had, as the container wrote it
	Taken  Ops // those of Latest that the project was seen to have, as after `git apply`

	listing func() fingerprint.Listing // of the project when the container started; nil in another process
}

// List notes, in the background, which files the project has, so that a merge can follow the host's later moves.
func (series *Series) List(scope *policy.Scope) {
	series.listing = sync.OnceValue(func() fingerprint.Listing { return listingOf(scope, scope.Tops()) })
	go func() {
		defer bounded.CatchPanic(nil)
		series.listing()
	}()
}

// noteTaken adds to Taken, and returns those of Latest that the project has now.
func (series *Series) noteTaken() Ops {
	arrived := slices.Clone(series.Latest)
	for i, op := range arrived {
		arrived[i].Old = op.New
	}
	others, err := arrived.Drifted()
	if slices.Sort(others); err != nil {
		return nil
	}
	present := slices.DeleteFunc(slices.Clone(series.Latest), func(op Op) bool {
		_, isOther := slices.BinarySearch(others, op.Abs())
		return isOther || op.IsFolder()
	})
	series.Taken = present.Over(series.Taken)
	return present
}

// pastTaken makes ops start at what the project has taken with no commit. written is all that the container has.
func (series *Series) pastTaken(ops, written Ops) Ops {
	has := written.ByPath()
	takenBack := slices.DeleteFunc(series.noteTaken(), func(op Op) bool {
		_, isWritten := has[op.Abs()]
		return isWritten
	})
	if len(series.Taken) == 0 {
		return ops
	}
	for i, op := range takenBack {
		takenBack[i].Old, takenBack[i].New = op.New, op.Old
	}
	ops = ops.Over(slices.DeleteFunc(takenBack, func(op Op) bool { return op.Old.Same(op.New) }))
	drifted, _ := ops.Drifted()
	slices.Sort(drifted)
	taken := series.Taken.ByPath()
	for i, op := range ops {
		_, hasDrifted := slices.BinarySearch(drifted, op.Abs())
		if was, isTaken := taken[op.Abs()]; hasDrifted && isTaken && was.Old.Same(op.Old) {
			ops[i].Old = was.New
		}
	}
	return slices.DeleteFunc(ops, func(op Op) bool { return !op.IsFolder() && op.Old.Same(op.New) })
}

// continued gives a change of a series the bases that the commits since its start have made, and drops what has landed.
func (s *Store) continued(ctx context.Context, c *Change, series *Series) error {
	landed, err := s.committedSince(ctx, &Change{CreatedAt: series.Began})
	if err != nil {
		return err
	}
	earlier, written := series.Latest.Over(c.applied), slices.Clone(c.Ops)
	if len(landed) > 0 {
		lineage := &Change{Bases: slices.Concat(c.Bases, series.IDs)}
		f := &forwarder{Store: s, ctx: ctx, change: lineage, applied: earlier.ByPath(), blobs: s.db.NewBlobWriter(ctx)}
		if c.Ops, _, err = f.pastAll(written.Over(earlier.unmade()), landed); err != nil {
			return err
		}
	}
	c.Ops = series.pastTaken(c.Ops, written)
	c.applied, series.Latest = c.Ops.stillApplied(earlier), written.Over(series.Latest)
	c.Ops.noteDrift()
	if series.listing != nil && len(c.Ops) > 0 {
		c.listing, err = s.saveListing(ctx, series.listing())
	}
	return err
}

func (ops Ops) noteDrift() {
	drifted, _ := ops.Drifted() // the work is staged even if the project is gone
	slices.Sort(drifted)
	for i, op := range ops {
		if _, has := slices.BinarySearch(drifted, op.Abs()); has && op.Note == "" {
			ops[i].Note = editedMeanwhile
		}
	}
}
