package statewell

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "statewell/v1"
)

// Done is the outcome of [Once].
type Done[T any] struct {
	// Result has been through JSON, for the first caller too.
	Result T
	// Ran is false if an earlier call did the work.
	Ran bool
}

// Once calls work unless this id has been done, and returns the stored result either way. If work fails or panics,
// the next call runs it again; so does one that comes after a worker has died. The context of work is cancelled if
// its claim is lost.
//
// It takes [TTL] (7 days by default), [Hold] (30 seconds), [Fingerprint], [Fence], and [Wait], after which it
// fails with [ErrInProgress] while another caller is running the id.
func Once[T any](ctx context.Context, c *Client, key, id string, work func(context.Context) (T, error), options ...Option) (Done[T], error) {
	options = append([]Option{TTL(7 * 24 * time.Hour)}, options...)
	s, err := gather("Once", options, "TTL", "Hold", "Wait", "Fingerprint", "Fence")
	if err != nil {
		return Done[T]{}, err
	}
	claimed, hold, err := c.claim(ctx, key, id, s)
	if err != nil {
		return Done[T]{}, err
	}
	what := fmt.Sprintf("id %.80q is done, but its result", id)
	if hold == nil {
		result, err := decode[T](claimed.ResultJson, what)
		return Done[T]{Result: result}, err
	}

	worked := false
	defer func() {
		if worked {
			hold.stop()
		} else {
			c.letGo(hold, &pb.StateRelease{Key: key, Id: id, Token: claimed.Token}, &pb.ReleaseResponse{})
		}
	}()
	result, err := work(hold.ctx)
	if err != nil {
		return Done[T]{}, hold.explain(err)
	}
	worked = true

	text, unfit := encode(result, "it")
	complete := &pb.StateComplete{Key: key, Id: id, Token: claimed.Token, Ttl: s.expiry(), ResultJson: text}
	if err = c.record(ctx, complete, &pb.CompleteResponse{}); errors.Is(err, ErrInvalidArgument) {
		unfit, complete.ResultJson = err, ""
		err = c.record(ctx, complete, &pb.CompleteResponse{})
	}
	if err != nil {
		return Done[T]{result, true}, fmt.Errorf("%w; the work has run for id %.80q, and another call may run it again", err, id)
	} else if unfit != nil {
		return Done[T]{result, true}, failure(ErrResultNotStored, "%s is stored as null (%v)", what, unfit)
	}
	result, err = decode[T](text, what)
	return Done[T]{result, true}, err
}

// claim returns no hold if the work is done already.
func (c *Client) claim(ctx context.Context, key, id string, s settings) (claimed *pb.ClaimResponse, hold *hold, err error) {
	request := &pb.StateClaim{
		Key: key, Id: id, Hold: spell(s.hold), Fingerprint: s.fingerprint, Holder: c.transport.name, Fence: s.fence(),
	}
	err = repeat(ctx, ErrInProgress, s.wait, usualBackoff(), func() (err error) {
		askedAt := time.Now()
		claimed = &pb.ClaimResponse{}
		if err = c.send(ctx, request, claimed); err != nil || claimed.Token == 0 {
			return err
		}
		hold, err = c.keep(ctx, grant{
			what:  fmt.Sprintf("the claim on id %.80q", id),
			renew: &pb.StateRenewClaim{Key: key, Id: id, Hold: request.Hold, Token: claimed.Token}, renewed: &pb.RenewClaimResponse{},
			length: s.hold, askedAt: askedAt, taken: ErrInProgress,
		})
		return err
	})
	s.lease.heed(err)
	return claimed, hold, err
}
