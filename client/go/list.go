package statewell

import (
	"context"
	"iter"

	pb "statewell/v1"
)

// A Listing is the values under a prefix. Each page is a snapshot; the whole listing is not.
type Listing[T any] struct {
	// Version is the namespace's as of the first page. A watch from it misses nothing.
	Version int64

	client *Client
	prefix string
	first  *pb.ListResponse
}

// List reads the first page of the values whose keys start with prefix.
func List[T any](ctx context.Context, c *Client, prefix string) (*Listing[T], error) {
	page := &pb.ListResponse{}
	if err := c.send(ctx, &pb.StateList{Prefix: prefix}, page); err != nil {
		return nil, err
	}
	return &Listing[T]{page.Version, c, prefix, page}, nil
}

// All gives the entries in byte order of their keys. It goes on after a value that is no T, and ends after any
// other error.
func (l *Listing[T]) All(ctx context.Context) iter.Seq2[Entry[T], error] {
	return func(yield func(Entry[T], error) bool) {
		for page := l.first; ; {
			for _, entry := range page.Entries {
				if !yield(entryOf[T](entry.Key, entry.ValueJson, entry.Version, entry.ExpiresAt)) {
					return
				}
			}
			if page.NextPageToken == "" {
				return
			}
			request := &pb.StateList{Prefix: l.prefix, PageToken: page.NextPageToken}
			page = &pb.ListResponse{}
			if err := l.client.send(ctx, request, page); err != nil {
				yield(Entry[T]{}, err)
				return
			}
		}
	}
}
