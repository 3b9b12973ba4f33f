"""Makes clients survive `fork`: a channel that crosses one hangs, so all are closed just before."""

from __future__ import annotations

import atexit
import functools
import os
import threading
import weakref
from typing import Protocol

import grpc

from statewell._transport.retries import request_ids


class Forkable(Protocol):
    def disconnect(self) -> None: ...
    def before_fork(self) -> None: ...
    def after_fork(self, *, in_child: bool) -> None: ...


_lock = threading.RLock()  # Greenlets share a thread, so a plain lock from before their time would hang them all.
_connections: weakref.WeakSet[Forkable] = weakref.WeakSet()
_paused: list[Forkable] = []


def register(connection: Forkable) -> None:
    with _lock:
        _connections.add(connection)


@functools.cache
def anchor_grpc() -> grpc.Channel:
    """An unused channel. gRPC shuts down with its last one, and a fork during that can deadlock."""
    return grpc.insecure_channel("127.0.0.1:0", [("grpc.use_local_subchannel_pool", 1)])


def _before_fork() -> None:
    _lock.acquire()
    _paused.extend(_connections)
    for connection in _paused:
        connection.before_fork()


def _after_fork(*, in_child: bool) -> None:
    if in_child:
        request_ids.restart()
    while _paused:
        _paused.pop().after_fork(in_child=in_child)
    _lock.release()


@atexit.register
def _disconnect_all() -> None:
    # A thread that is still inside gRPC can crash an interpreter that is shutting down.
    with _lock:
        for connection in list(_connections):
            connection.disconnect()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=functools.partial(_after_fork, in_child=False),
        after_in_child=functools.partial(_after_fork, in_child=True),
    )
