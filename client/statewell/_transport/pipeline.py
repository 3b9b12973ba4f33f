"""One Pipeline stream, whose frames carry whatever calls are waiting."""

from __future__ import annotations

import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from statewell import errors
from statewell._contract.limits import MAX_ACTIONS, MAX_MESSAGE_BYTES
from statewell._contract.wire import ACTION_FIELDS, ENVELOPE_BYTES
from statewell._transport.status import error_of
from statewell.v1 import state_pb2 as pb

# An open stream holds a thread on the server, so an idle client lets go of it.
_IDLE_SECONDS = 10
_MAX_WAITING_CALLS = 20_000
_MAX_WAITING_BYTES = 256 * 1024 * 1024

NOT_STREAMED = object()
"""The outcome of a call that was not sent, because the stream was refused or had ended."""


class InFlight:
    """A call on its way. `wake` is called once, from another thread, when `outcome` is set."""

    __slots__ = ("outcome", "request", "sent", "size", "tag", "timeout", "wake")

    outcome: Any

    def __init__(self, request: Any, size: int, timeout: float, wake: Callable[[], object]) -> None:
        self.request = request
        self.size = size + ENVELOPE_BYTES
        self.timeout = timeout
        self.tag = 0
        self.sent = False
        self.wake = wake


class Pipeline:
    def __init__(self, address: str, start: Callable[[Iterator[pb.PipelineRequest]], Any]) -> None:
        self.ended = False
        self.refused = False
        self._address = address
        self._lock = threading.Lock()
        self._tags = itertools.count(1)
        self._waiting: dict[int, InFlight] = {}
        self._waiting_bytes = 0
        self._unsent: queue.SimpleQueue[InFlight | None] = queue.SimpleQueue()
        self._may_send = threading.Event()
        self._sender: threading.Thread | None = None
        self._stream = start(self._frames())
        self._reader = threading.Thread(target=self._read, name="statewell-pipeline", daemon=True)
        self._reader.start()

    def submit(self, call: InFlight) -> None:
        with self._lock:
            if self.ended:
                call.outcome = NOT_STREAMED
                call.wake()
                return
            if len(self._waiting) >= _MAX_WAITING_CALLS or self._waiting_bytes > _MAX_WAITING_BYTES:
                raise errors.Overloaded(f"{len(self._waiting):,} calls of this client are waiting; slow down")
            call.tag = tag = next(self._tags)
            self._waiting[tag] = call
            self._waiting_bytes += call.size
        self._unsent.put(call)

    def time_out(self, call: InFlight) -> None:
        """Ends a call that has not been answered, and leaves the others be."""
        with self._lock:
            if self._waiting.pop(call.tag, None):
                self._waiting_bytes -= call.size
                call.outcome = errors.Unavailable(f"no answer from {self._address}", outcome_unknown=call.sent)

    def close(self) -> None:
        """Breaks the stream, and waits until its threads have left gRPC."""
        self._stream.cancel()
        self._reader.join()
        if self._sender:
            self._sender.join()

    def _frames(self) -> Iterator[pb.PipelineRequest]:
        self._sender = threading.current_thread()
        # Nothing is sent before the server accepts the stream, so a failure until then leaves no doubt.
        self._may_send.wait()
        call = None
        while call := call or self._next_call():
            frame, size = pb.PipelineRequest(), 0
            add = frame.actions.add
            with self._lock:
                for _ in range(MAX_ACTIONS):
                    if call is None or (size := size + call.size) > MAX_MESSAGE_BYTES:
                        break
                    if call.tag in self._waiting:
                        call.sent = True
                        action = add(tag=call.tag, timeout_ms=int(call.timeout * 1000) + 1)
                        getattr(action, ACTION_FIELDS[type(call.request)]).CopyFrom(call.request)
                    call = None if self._unsent.empty() else self._unsent.get()
            yield frame

    def _next_call(self) -> InFlight | None:
        while not self.ended:
            try:
                return self._unsent.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                with self._lock:
                    self.ended |= not self._waiting
        return None

    def _read(self) -> None:
        cause: errors.StatewellError = errors.Unavailable(f"{self._address} ended the stream")
        try:
            for frame in self._stream:
                if not self._may_send.is_set():
                    self._may_send.set()
                self._answer(frame)
        except grpc.RpcError as failure:
            cause = error_of(failure, self._address)
            self.refused = failure.code() in (
                grpc.StatusCode.RESOURCE_EXHAUSTED,
                grpc.StatusCode.UNIMPLEMENTED,
            )
        finally:
            self._end(cause)

    def _answer(self, frame: pb.PipelineResponse) -> None:
        answered = []
        with self._lock:
            for result in frame.results:
                if call := self._waiting.pop(result.tag, None):
                    self._waiting_bytes -= call.size
                    field = result.WhichOneof("result") or "error"
                    outcome = getattr(result, field)
                    call.outcome = errors.from_proto(outcome) if field == "error" else outcome
                    answered.append(call)
        for call in answered:
            call.wake()

    def _end(self, cause: errors.StatewellError) -> None:
        with self._lock:
            self.ended = True
            calls, self._waiting = self._waiting.values(), {}
            for call in calls:
                if self.refused and not call.sent:
                    call.outcome = NOT_STREAMED
                elif call.sent or isinstance(cause, errors.Unavailable):
                    call.outcome = errors.Unavailable(str(cause), outcome_unknown=call.sent)
                else:
                    call.outcome = errors.reworded(cause, str(cause))
        self._may_send.set()
        self._unsent.put(None)
        for call in calls:
            call.wake()
