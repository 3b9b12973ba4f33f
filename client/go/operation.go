package statewell

import (
	"context"

	"google.golang.org/protobuf/proto"
)

// An operation is one request that has not been sent, for a client to run by itself or a [Tx] among others.
type operation[R any] struct {
	request, response proto.Message
	// read gives the result, once response is filled in.
	read  func() (R, error)
	lease *Lease
	// err is what was wrong with the arguments.
	err error
}

func (o operation[R]) run(ctx context.Context, c *Client) (result R, err error) {
	if o.err != nil {
		return result, o.err
	}
	if err := c.send(ctx, o.request, o.response); err != nil {
		o.lease.heed(err)
		return result, err
	}
	return o.read()
}
