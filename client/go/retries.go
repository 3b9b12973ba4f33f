package statewell

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Half of the time for which a server remembers a request id, so that the last resend still finds the first.
const longestResending = 5 * time.Minute

// backoff gives pauses that double, with jitter so that callers drift apart.
type backoff struct{ step, longest time.Duration }

func usualBackoff() backoff { return backoff{20 * time.Millisecond, 500 * time.Millisecond} }

func (b *backoff) next() time.Duration {
	pause := b.step/2 + rand.N(b.step/2)
	b.step = min(b.step*2, b.longest)
	return pause
}

// sleep tells whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// retries follows the failed attempts of one call.
type retries struct {
	timeout  time.Duration
	deadline time.Time
	pauses   backoff
	writes   bool
	inDoubt  bool // An earlier attempt may have taken effect.
}

func newRetries(timeout time.Duration, writes bool) retries {
	if writes {
		timeout = min(timeout, longestResending)
	}
	return retries{timeout: timeout, deadline: time.Now().Add(timeout), pauses: usualBackoff(), writes: writes}
}

// pauseAfter waits until the next attempt is due, or returns the call's error if there is to be none.
func (r *retries) pauseAfter(ctx context.Context, err *Error) error {
	if err.kind == ErrUnavailable {
		r.inDoubt = r.inDoubt || r.writes && err.OutcomeUnknown
	} else if err.kind != ErrOverloaded || !r.inDoubt {
		// ErrOverloaded says "not accepted", which would be false of an earlier attempt that is still in doubt.
		return err
	}
	doubt := ""
	if r.inDoubt {
		doubt = "; the write may have taken effect"
	}
	pause := r.pauses.next()
	// An attempt that starts too late to finish would hide the cause behind a timeout of its own.
	inTime := time.Until(r.deadline) > pause+min(100*time.Millisecond, r.timeout/10)
	switch {
	case inTime && sleep(ctx, pause):
		return nil
	case ctx.Err() == nil:
		return unavailable(r.inDoubt, "%s; gave up after %v%s", err.Message, r.timeout, doubt)
	case ctx.Err() == context.Canceled && !r.inDoubt:
		return ended(ctx)
	}
	return fmt.Errorf("%w: %w", unavailable(r.inDoubt, "%s%s", err.Message, doubt), ended(ctx))
}

// repeat calls attempt for up to limit, while it fails with an error of the kind given.
func repeat(ctx context.Context, kind error, limit time.Duration, pauses backoff, attempt func() error) error {
	started := time.Now()
	for {
		err := attempt()
		left := limit - time.Since(started)
		if !errors.Is(err, kind) || left <= 0 {
			return err
		}
		if !sleep(ctx, min(pauses.next(), left)) {
			return fmt.Errorf("%w: %w", err, ended(ctx))
		}
	}
}
