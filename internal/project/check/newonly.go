package check

import (
	"cmp"
	"context"

	"understudy/internal/project/testrun"
)

// Comparison holds a change's failed tests against the project's own.
type Comparison struct {
	New []testrun.Failure
	// Doubt says why there may be more, or is "".
	Doubt string
}

// isClean reports whether the change is known to break nothing.
func (c *Comparison) isClean() bool { return c != nil && len(c.New) == 0 && c.Doubt == "" }

// compare runs the tests without the change, or any that it was made on.
func (t *trial) compare(ctx context.Context, own *run) (*Comparison, error) {
	before, err := t.before(ctx, nil)
	if err != nil {
		return nil, err
	}
	c := &Comparison{New: testrun.NewFailures(before.Report, own.Report, nil)}
	c.Doubt = cmp.Or(own.Hides(), before.Doubt, lessened(before, own))
	if gone := testrun.Gone(before.Report, own.Report); c.Doubt == "" && len(gone) > 0 && own.NamesAll() && len(c.New) == 0 {
		c.Doubt = gone[0].String() + " passed, and no longer runs"
	}
	if c.Doubt == "" && len(c.New) == 0 && before.ExitCode != own.ExitCode {
		c.Doubt = "the exit code is not that of the project's own run"
	}
	return c, nil
}
