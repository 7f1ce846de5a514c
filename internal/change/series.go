package change

import (
	"context"
	"slices"
	"time"
)

// Series is the changes that one lasting container stages, each of all that it has written. The container does not see
// their commits, so each is made to start where those have left the project.
type Series struct {
	Began  time.Time
	IDs    []string
	Latest Ops // of each path that any of them had, as the container wrote it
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
	c.applied, series.Latest = c.Ops.stillApplied(earlier), written.Over(series.Latest)
	drifted, _ := c.Ops.Drifted() // the work is staged even if the project is gone
	slices.Sort(drifted)
	for i, op := range c.Ops {
		if _, has := slices.BinarySearch(drifted, op.Abs()); has && op.Note == "" {
			c.Ops[i].Note = editedMeanwhile
		}
	}
	return nil
}
