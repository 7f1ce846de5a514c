package sandbox

import (
	"errors"
	"fmt"
	"testing"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/fault"
)

func TestOnlyALossThatIsNotTheCommandsDoingEndsTheWork(t *testing.T) {
	lost := func(why error) error { return fmt.Errorf("%w: %w", executor.ErrLost, why) }
	for err, ends := range map[error]bool{
		lost(fault.Unavailable.Errorf("evicted")):     true,
		executor.ErrUnavailable:                       true,
		lost(fault.OverLimit.Errorf("out of memory")): false,
		fault.Unavailable.Errorf("no model"):          false,
		&executor.ExposedError{}:                      false,
	} {
		ctx, end := EndOnLoss(t.Context())
		_ = noteLoss(ctx, err)
		Equal(t, []bool{ctx.Err() != nil, errors.Is(Loss(ctx), err)}, []bool{ends, ends})
		end()
	}
}

func TestWorkEndsWhenItsImageChanges(t *testing.T) {
	ctx, end := EndOnLoss(t.Context())
	defer end()
	for _, info := range []executor.Info{{Image: "a", ImageID: "1"}, {Image: "b", ImageID: "2"}, {Image: "a", ImageID: "1"}} {
		noteImage(ctx, info)
	}
	Check(t, ctx.Err())
	noteImage(ctx, executor.Info{Image: "a", ImageID: "2"})
	WantError(t, Loss(ctx), "name it by its digest")
}
