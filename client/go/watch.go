package statewell

import (
	"context"
	"iter"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "statewell/v1"
)

// A Change is one write to a value, or its expiry.
type Change[T any] struct {
	Key string
	// Kind is "set", "delete" or "expire". Only the first has a Value.
	Kind    string
	Value   T
	Version int64
	Time    time.Time
	Writer  string
}

// A Watcher is a place in the change log, for one goroutine. It holds a stream only while All is running.
type Watcher[T any] struct {
	client  *Client
	request *pb.StateWatch
	unread  []*pb.Change
	started bool
}

// Watch returns a watcher of the values whose keys start with prefix, placed at the present. It takes
// [AfterVersion], and fails with [ErrCompacted] if the log no longer reaches that.
func Watch[T any](ctx context.Context, c *Client, prefix string, options ...Option) (*Watcher[T], error) {
	s, err := gather("Watch", options, "AfterVersion")
	if err != nil {
		return nil, err
	}
	w := &Watcher[T]{client: c, request: &pb.StateWatch{Prefix: prefix, Namespace: c.namespace, AfterVersion: s.afterVersion}}
	if _, err := measure(w.request); err != nil {
		return nil, err
	}
	if err := w.follow(ctx, func() bool { return false }); err != nil {
		return nil, err
	}
	return w, nil
}

// Version is what to give [AfterVersion], to carry on from here in another process.
func (w *Watcher[T]) Version() int64 {
	if len(w.unread) > 0 {
		return w.unread[0].Version - 1
	}
	return w.request.GetAfterVersion()
}

// All gives the changes in order, with none missed or repeated, and resumes by itself on any replica. It goes on
// after a value that is no T. It ends after any other error, such as the context's, or [ErrUnavailable] after a whole
// timeout without a server. Calling it again carries on from there.
func (w *Watcher[T]) All(ctx context.Context) iter.Seq2[Change[T], error] {
	return func(yield func(Change[T], error) bool) {
		deliver := func() bool {
			for len(w.unread) > 0 {
				change := w.unread[0]
				w.unread = w.unread[1:]
				value, err := decode[T](change.ValueJson, valueOf(change.Key))
				kind := strings.ToLower(strings.TrimPrefix(change.Kind.String(), "CHANGE_KIND_"))
				if !yield(Change[T]{change.Key, kind, value, change.Version, change.Time.AsTime(), change.Writer}, err) {
					return false
				}
			}
			return true
		}
		if !deliver() {
			return
		}
		if err := w.follow(ctx, deliver); err != nil {
			yield(Change[T]{}, err)
		}
	}
}

// follow calls more after each frame, until it returns false.
func (w *Watcher[T]) follow(ctx context.Context, more func() bool) error {
	retries := newRetries(w.client.timeout, false)
	for {
		endpoint, err := w.client.transport.next()
		if err != nil {
			return err
		}
		answered, failed := w.stream(ctx, endpoint, w.client.patience(&retries), more)
		if failed == nil {
			return nil
		} else if ctx.Err() != nil {
			return ended(ctx)
		}
		if answered {
			retries = newRetries(w.client.timeout, false)
		}
		if w.started && failed.kind == ErrOverloaded { // After a restart, all watches come back at once.
			failed.kind = ErrUnavailable
		}
		endpoint.note(failed)
		if err := retries.pauseAfter(ctx, failed); err != nil {
			return err
		}
	}
}

// stream is one unbroken stretch of a watch. It waits for its first frame for no longer than limit.
func (w *Watcher[T]) stream(ctx context.Context, e *endpoint, limit time.Duration, more func() bool) (answered bool, _ *Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(limit, cancel)
	defer silence.Stop()
	stream, err := pb.NewStateServiceClient(e.connection).Watch(e.outgoing(ctx), proto.CloneOf(w.request))
	if err != nil {
		return false, fromStatus(err, e.address, false)
	}
	for {
		frame, err := stream.Recv()
		if err != nil {
			return answered, fromStatus(err, e.address, true)
		}
		silence.Stop()
		w.unread, w.request.AfterVersion, w.started, answered = frame.Changes, &frame.Version, true, true
		if !more() {
			return true, nil
		}
	}
}
