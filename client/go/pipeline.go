package statewell

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "statewell/v1"
)

const (
	// An open stream holds a thread on the server, so an idle client lets go of it.
	idleStream        = 10 * time.Second
	unaryAfterRefusal = 10 * time.Second
	// A frame costs the server as much as several calls do, so a busy client waits a moment to fill one.
	gathering = time.Millisecond
	busyRatio = 8
)

// errNotStreamed is the outcome of a call that was not sent, because the stream was refused or had ended.
var errNotStreamed = &Error{}

// A pipeline is one Pipeline stream, whose frames carry whatever calls are waiting.
type pipeline struct {
	address string
	queued  chan struct{}

	mutex      sync.Mutex
	lastTag    uint64
	waiting    map[uint64]*streamedCall
	unsent     []uint64
	ended      bool
	unaryUntil time.Time
}

type streamedCall struct {
	action *pb.StateAction
	size   int
	sent   bool
	done   chan struct{}
	result *pb.StateResult
	err    *Error
}

func newPipeline(e *endpoint) *pipeline {
	p := &pipeline{address: e.address, queued: make(chan struct{}, 1), waiting: map[uint64]*streamedCall{}}
	go func() { p.end(p.run(e)) }()
	return p
}

// spent tells whether it is time for a new stream.
func (p *pipeline) spent() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.ended && time.Now().After(p.unaryUntil)
}

// call needs a context with a deadline.
func (p *pipeline) call(ctx context.Context, action *pb.StateAction, size int) (*pb.StateResult, *Error) {
	deadline, _ := ctx.Deadline()
	action.TimeoutMs = uint32(min(max(time.Until(deadline), 0), longestResending).Milliseconds()) + 1
	call := &streamedCall{action: action, size: size, done: make(chan struct{})}
	if !p.submit(call) {
		return nil, errNotStreamed
	}
	select {
	case <-call.done:
	case <-ctx.Done():
		p.mutex.Lock()
		p.settle(action.Tag, nil, unavailable(call.sent, "no answer from %s", p.address))
		p.mutex.Unlock()
	}
	return call.result, call.err
}

func (p *pipeline) submit(call *streamedCall) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.ended {
		return false
	}
	p.lastTag++
	call.action.Tag = p.lastTag
	p.waiting[p.lastTag], p.unsent = call, append(p.unsent, p.lastTag)
	select {
	case p.queued <- struct{}{}:
	default:
	}
	return true
}

// settle gives a call its outcome, unless it has one. The caller holds the mutex.
func (p *pipeline) settle(tag uint64, result *pb.StateResult, err *Error) {
	if call := p.waiting[tag]; call != nil {
		delete(p.waiting, tag)
		call.result, call.err = result, err
		close(call.done)
	}
}

// run returns what ended the stream.
func (p *pipeline) run(e *endpoint) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stream, err := pb.NewStateServiceClient(e.connection).Pipeline(e.outgoing(ctx))
	if err != nil {
		return err
	}
	// Nothing is sent before the server accepts the stream, so a failure until then leaves no doubt.
	if _, err := stream.Recv(); err != nil {
		return err
	}
	go p.write(ctx, stream)
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		p.mutex.Lock()
		for _, result := range frame.Results {
			p.settle(result.Tag, result, nil)
		}
		p.mutex.Unlock()
	}
}

// write leaves errors to the reader, which gets their cause.
func (p *pipeline) write(ctx context.Context, stream pb.StateService_PipelineClient) {
	for {
		if p.isTrickling() {
			time.Sleep(gathering)
		}
		if frame := p.nextFrame(); len(frame.Actions) > 0 {
			if stream.Send(frame) != nil {
				return
			}
			continue
		}
		select {
		case <-p.queued:
		case <-ctx.Done():
			return
		case <-time.After(idleStream):
			if p.endIfIdle() {
				_ = stream.CloseSend()
				return
			}
		}
	}
}

// isTrickling tells whether the next frame would be small beside what the server is already busy with.
func (p *pipeline) isTrickling() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.unsent) > 0 && len(p.unsent)*busyRatio < len(p.waiting)
}

func (p *pipeline) nextFrame() *pb.PipelineRequest {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	frame, size := &pb.PipelineRequest{}, 0
	for ; len(p.unsent) > 0 && len(frame.Actions) < maxActions; p.unsent = p.unsent[1:] {
		if call := p.waiting[p.unsent[0]]; call != nil {
			if size += call.size; size > maxMessageBytes {
				break
			}
			call.sent, frame.Actions = true, append(frame.Actions, call.action)
		}
	}
	return frame
}

func (p *pipeline) endIfIdle() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.ended = p.ended || len(p.waiting) == 0
	return p.ended
}

func (p *pipeline) end(cause error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.ended = true
	refused := status.Code(cause) == codes.ResourceExhausted || status.Code(cause) == codes.Unimplemented
	if refused {
		p.unaryUntil = time.Now().Add(unaryAfterRefusal)
	}
	for tag, call := range p.waiting {
		switch {
		case call.sent:
			p.settle(tag, nil, unavailable(true, "%s", fromStatus(cause, p.address, true).Message))
		case refused:
			p.settle(tag, nil, errNotStreamed)
		default:
			err := fromStatus(cause, p.address, false)
			err.OutcomeUnknown = false
			p.settle(tag, nil, err)
		}
	}
}
