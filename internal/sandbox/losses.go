package sandbox

import (
	"context"
	"errors"

	"understudy/executor"
	"understudy/internal/sys/fault"
)

type lossKey struct{}

// EndOnLoss returns a context that ends, with that cause, once one of its containers is taken away or cannot be had.
// It is for work that makes light of some failures, and must not take that one for an outcome.
func EndOnLoss(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	return context.WithValue(ctx, lossKey{}, end), func() { end(nil) }
}

// Loss returns the cause for which such a context ended, or nil.
func Loss(ctx context.Context) error {
	if cause := context.Cause(ctx); isLoss(cause) {
		return cause
	}
	return nil
}

func isLoss(err error) bool {
	return errors.Is(err, executor.ErrUnavailable) || errors.Is(err, executor.ErrLost) && errors.Is(err, fault.Unavailable)
}

// noteLoss returns err.
func noteLoss(ctx context.Context, err error) error {
	if end, isWatched := ctx.Value(lossKey{}).(context.CancelCauseFunc); isWatched && isLoss(err) {
		end(err)
	}
	return err
}
