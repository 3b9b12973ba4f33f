package statewell

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "statewell/v1"
)

// A Tx lists actions for [Client.Commit]. Its zero value is ready to use. Each method adds the call of its name,
// and returns a pointer to a result, which a successful commit fills in.
type Tx struct {
	actions []*pb.StateAction
	readers []func(*pb.StateResult) error
	err     error
	spent   bool
}

// Commit runs the actions in order, all or nothing, and fails with the error of the first that does. It takes [Fence].
// A Tx can be given to it only once.
func (c *Client) Commit(ctx context.Context, tx *Tx, options ...Option) error {
	if tx.spent {
		return invalid("this Tx has been given to Commit before, and its actions would run again; make a new one")
	}
	tx.spent = true
	s, err := gather("Commit", options, "Fence")
	request, response := &pb.TransactRequest{Actions: tx.actions, Fence: s.fence()}, &pb.TransactResponse{}
	read := func() (none struct{}, err error) {
		for i, result := range response.Results {
			err = errors.Join(err, tx.readers[i](result))
		}
		return none, err
	}
	_, err = operation[struct{}]{request, response, read, s.lease, errors.Join(err, tx.err)}.run(ctx, c)
	return err
}

func add[R any](tx *Tx, o operation[R]) *R {
	result := new(R)
	tx.err = errors.Join(tx.err, o.err)
	tx.actions = append(tx.actions, actionOf(o.request))
	tx.readers = append(tx.readers, func(answer *pb.StateResult) (err error) {
		proto.Reset(o.response)
		proto.Merge(o.response, answerIn(answer, o.request))
		*result, err = o.read()
		return err
	})
	return result
}

// Check fails the transaction with [ErrConflict] unless the key is at this version. 0 means that it must not exist.
func (tx *Tx) Check(key string, version int64) {
	read := func() (int64, error) { return version, nil }
	add(tx, operation[int64]{request: &pb.StateCheck{Key: key, Version: version}, response: &pb.CheckResponse{}, read: read})
}

// Get adds a [Get].
func (tx *Tx) Get(key string) *Entry[json.RawMessage] {
	return add(tx, get[json.RawMessage](key))
}

// Set adds a [Client.Set].
func (tx *Tx) Set(key string, value any, options ...Option) (version *int64) {
	return add(tx, set(key, value, options))
}

// Increment adds a [Client.Increment].
func (tx *Tx) Increment(key string, by int64, options ...Option) *Updated[int64] {
	return add(tx, increment(key, by, options))
}

// Delete adds a [Client.Delete].
func (tx *Tx) Delete(key string, options ...Option) (deleted *bool) {
	return add(tx, remove(key, options))
}

// Advance adds an [Advance].
func (tx *Tx) Advance(key string, cursor any, options ...Option) *Advanced[json.RawMessage] {
	return add(tx, advance[json.RawMessage](key, cursor, options))
}

// Seen adds a [Client.Seen].
func (tx *Tx) Seen(key, id string, options ...Option) *Seen {
	return add(tx, seen(key, id, options))
}

// SeenMany adds a [Client.SeenMany].
func (tx *Tx) SeenMany(key string, ids []string, options ...Option) *SeenMany {
	return add(tx, seenMany(key, slices.Clone(ids), options))
}

// Forget adds a [Client.Forget].
func (tx *Tx) Forget(key string, ids []string, options ...Option) (forgotten *int64) {
	return add(tx, forget(key, slices.Clone(ids), options))
}
