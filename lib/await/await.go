// Package await gives up on work that waits where no context reaches, as on a pipe or a lock.
package await

import (
	"context"
	"time"
)

// Result returns what work returns, unless ctx ends and grace passes first.
// It then returns ctx's cause, and leaves work running.
func Result[T any](ctx context.Context, grace time.Duration, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return value, err
	case <-time.After(grace):
		return none, context.Cause(ctx)
	}
}
