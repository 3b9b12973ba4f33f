"""The Pipeline stream: one thread feeds the engine from its frames, and another sends what is answered."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator
from typing import Any

import grpc

from statewell._contract.limits import MAX_ACTIONS, MAX_MESSAGE_BYTES, check_count, check_message_size
from statewell._contract.wire import ENVELOPE_BYTES, unwrap
from statewell.errors import StatewellError, to_proto
from statewell.v1 import state_pb2 as pb
from statewell_server.engine import Engine, Job
from statewell_server.engine.engine import deadline_after
from statewell_server.observe import logs
from statewell_server.rpc.calls import Call
from statewell_server.rpc.streams import Stream, Streams

# Beyond this we stop reading, so a client that never reads its answers cannot make them pile up.
_MAX_UNSENT_ANSWERS = 1000

_Answer = tuple[int, str, Any]
"""A tag, the field of StateResult, and the response or error."""


def serve(
    engine: Engine, streams: Streams, frames: Iterator[pb.PipelineRequest], call: Call
) -> Iterator[pb.PipelineResponse]:
    pipeline = _Exchange(engine)
    with streams.open("pipeline", call, pipeline.wake) as stream:
        threading.Thread(target=pipeline.read, args=[frames, stream], name="statewell-pipeline", daemon=True).start()
        yield pb.PipelineResponse()
        yield from pipeline.answers(stream)


class _Exchange:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._answers: queue.SimpleQueue[_Answer | None] = queue.SimpleQueue()
        self._sent = threading.Condition()
        self._owed = 0

    def wake(self) -> None:
        self._answers.put(None)
        with self._sent:
            self._sent.notify()

    def read(self, frames: Iterator[pb.PipelineRequest], stream: Stream) -> None:
        error = None
        try:
            for frame in frames:
                with self._sent:
                    while self._answers.qsize() > _MAX_UNSENT_ANSWERS and not stream.ended:
                        self._sent.wait()
                    if stream.ended:
                        return
                    self._owed += len(frame.actions)
                self._accept(frame, stream.call)
        except grpc.RpcError:
            pass  # The client has gone.
        except StatewellError as undecodable:
            error = undecodable
        stream.end(error)

    def _accept(self, frame: pb.PipelineRequest, call: Call) -> None:
        try:
            check_count("actions in one frame", len(frame.actions), MAX_ACTIONS)
            check_message_size("frame", frame.ByteSize())
        except StatewellError as error:
            for action in frame.actions:
                self._answers.put((action.tag, "error", error))
            return
        jobs = []
        for action in frame.actions:
            try:
                field, message = unwrap(action)
                request = self._engine.admit(message, call.caller)
            except Exception as error:
                failure = error if isinstance(error, StatewellError) else logs.fault(error, "Pipeline")
                self._answers.put((action.tag, "error", failure))
            else:
                deadline = deadline_after(action.timeout_ms / 1000 or None)
                jobs.append(Job(request, deadline, self._done, (action.tag, field)))
        self._engine.submit(jobs)

    def _done(self, job: Job) -> None:
        self._answers.put((*job.tag, job.outcome))

    def answers(self, stream: Stream) -> Iterator[pb.PipelineResponse]:
        while not self._is_over(stream):
            for frame in self._frames():
                yield frame
                with self._sent:
                    self._owed -= len(frame.results)
                    self._sent.notify()

    def _is_over(self, stream: Stream) -> bool:
        with self._sent:
            return stream.ended and (not self._owed or not stream.call.context.is_active())

    def _frames(self) -> Iterator[pb.PipelineResponse]:
        """Waits to be woken, and packs all the answers that are ready by then."""
        ready = [self._answers.get()]
        ready += [self._answers.get() for _ in range(self._answers.qsize())]
        frame, size = pb.PipelineResponse(), 0
        for tag, field, outcome in filter(None, ready):
            if isinstance(outcome, StatewellError):
                field, outcome = "error", to_proto(outcome)
            cost = outcome.ByteSize() + ENVELOPE_BYTES
            if size + cost > MAX_MESSAGE_BYTES:
                yield frame
                frame, size = pb.PipelineResponse(), 0
            getattr(frame.results.add(tag=tag), field).CopyFrom(outcome)
            size += cost
        if size:
            yield frame
