package bounded

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"
)

var calls singleflight.Group

// Call returns what read does, or an error once limit has passed. A read that is stuck
// is left behind, and later calls with its key wait for it rather than start another.
// So the result may be shared, and must not be changed.
func Call[T any](ctx context.Context, key string, limit time.Duration, read func() (T, error)) (result T, err error) {
	select {
	case done := <-calls.DoChan(key, func() (_ any, err error) {
		defer CatchPanic(&err)
		return read()
	}):
		result, _ = done.Val.(T) // there is none after a panic
		return result, done.Err
	case <-time.After(limit):
		return result, fmt.Errorf("no answer within %v", limit)
	case <-ctx.Done():
		return result, ctx.Err()
	}
}
