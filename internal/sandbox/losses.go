package sandbox

import (
	"context"
	"errors"
	"sync"

	"understudy/executor"
	"understudy/internal/sys/fault"
)

type lossKey struct{}

// watched is the work of one context.
type watched struct {
	end    context.CancelCauseFunc
	images sync.Map // the id that each name first had
}

// EndOnLoss returns a context that ends, with that cause, once one of its containers is taken away or cannot be had,
// or is of another image than the ones before it.
// It is for work that makes light of some failures, and must not take that one for an outcome.
func EndOnLoss(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	return context.WithValue(ctx, lossKey{}, &watched{end: end}), func() { end(nil) }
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
	if w, isWatched := ctx.Value(lossKey{}).(*watched); isWatched && isLoss(err) {
		w.end(err)
	}
	return err
}

// noteImage takes a container that has just started.
func noteImage(ctx context.Context, info executor.Info) {
	if w, isWatched := ctx.Value(lossKey{}).(*watched); isWatched {
		if first, _ := w.images.LoadOrStore(info.Image, info.ImageID); first != info.ImageID {
			w.end(executor.ErrOtherImage)
		}
	}
}
