"""The connections to one Redis server, and whether that server is fit to hold state."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import redis

from statewell_server.config import Address
from statewell_server.observe.logs import log
from statewell_server.stores.base import StoreError
from statewell_server.stores.redis.commands import Words
from statewell_server.stores.redis.url import Location

_OLDEST_VERSION = 7
# Settings can change under a running server.
_INSPECT_SECONDS = 5
_HOPELESS = ("CERTIFICATE_VERIFY_FAILED", "CERTIFICATE_REQUIRED", "UNKNOWN_CA", "DB index", "SELECT is not allowed")


class UnfitServer(StoreError):
    """Only the operator can cure it."""


class Node:
    """Sends each command once. redis-py's clients resend, and a repeated commit would seem to have lost its guard."""

    def __init__(self, address: Address, location: Location) -> None:
        self.address = address
        self._location = location
        self._idle: deque[Any] = deque()
        self._busy: set[Any] = set()
        self._inspect_at = 0.0
        self._warned = self._silent = self._closed = False
        self._lock = threading.Lock()

    def connections(self) -> tuple[int, int]:
        """How many are idle, and how many busy."""
        return len(self._idle), len(self._busy)

    def send(self, commands: Sequence[Words]) -> Any:
        """Returns the connection to `receive` from. Raises StoreError."""
        if self._silent:
            raise StoreError(f"Redis at {self.address} is not answering")
        connection = self._take()
        try:
            connection.send_packed_command(connection.pack_commands(commands))
        except redis.RedisError as error:
            raise self._broken(connection, error, sent=True) from None
        return connection

    def receive(self, connection: Any, count: int) -> list[Any]:
        """For each command: its reply, redis-py's ResponseError, or a StoreError if no reply came."""
        replies: list[Any] = []
        while len(replies) < count:
            try:
                replies.append(connection.read_response())
            except redis.ResponseError as refusal:
                replies.append(refusal)
            except redis.RedisError as error:
                return replies + [self._broken(connection, error, sent=True)] * (count - len(replies))
        if any(isinstance(reply, redis.ReadOnlyError) for reply in replies):
            self._broken(connection, redis.ReadOnlyError(), sent=False)  # Its name may lead to the new primary by now.
        else:
            self._give_back(connection)
        return replies

    def ask(self, *words: str | int) -> Any:
        """The reply to one command. Raises StoreError."""
        (reply,) = self.receive(self.send([words]), 1)
        if isinstance(reply, redis.ResponseError):
            raise self.error_of(reply)
        if isinstance(reply, StoreError):
            raise reply
        return reply

    def error_of(self, error: Exception, *, outcome_unknown: bool = False) -> StoreError:
        """The one place where the driver's errors become the store's."""
        cause = str(error).partition(", with args")[0]  # What follows would quote a value or the password.
        if isinstance(error, redis.AuthenticationError):
            return UnfitServer(f"Redis at {self.address} refused the login; check the URL's user and password")
        if isinstance(error, redis.exceptions.NoPermissionError) or any(sign in cause for sign in _HOPELESS):
            return UnfitServer(f"cannot use Redis at {self.address}: {cause}")
        if is_full := isinstance(error, redis.exceptions.OutOfMemoryError):
            cause = "it is out of memory; raise maxmemory"
        return StoreError(f"Redis at {self.address} failed: {cause}", outcome_unknown=outcome_unknown, is_full=is_full)

    def close(self) -> None:
        self._closed = True
        self._drop_idle()

    def _take(self) -> Any:
        try:
            connection = self._idle.pop()
        except IndexError:
            kind: Any = redis.SSLConnection if self._location.tls else redis.Connection
            connection = kind(**self.address._asdict(), **self._location.settings, protocol=2, decode_responses=True)
            usable = False
        else:
            usable = _is_quiet(connection)
        self._busy.add(connection)
        try:
            if not usable:
                connection.disconnect()
                connection.connect()
            if not usable or time.monotonic() >= self._inspect_at:
                connection.send_command("INFO")
                self._inspect(connection.read_response())
        except (redis.RedisError, StoreError) as error:
            raise self._broken(connection, error, sent=False) from None
        return connection

    def _inspect(self, report: str) -> None:
        """Uses INFO, since hosted services tend to turn CONFIG off."""
        info = dict(line.split(":", 1) for line in report.splitlines() if ":" in line)
        version, policy = info.get("redis_version", "0"), info.get("maxmemory_policy", "unknown")
        clustered, server = info.get("cluster_enabled") == "1", f"Redis at {self.address}"
        if int(version.partition(".")[0]) < _OLDEST_VERSION:
            raise UnfitServer(f"{server} is version {version}; use {_OLDEST_VERSION} or newer")
        if clustered and not self._location.cluster:
            raise UnfitServer(f"{server} is part of a cluster; write redis+cluster:// or rediss+cluster://")
        if self._location.cluster and not clustered:
            raise UnfitServer(f"{server} is not part of a cluster; write redis:// or rediss://")
        # The volatile policies evict only keys that have a time to live, and none of ours has.
        if policy != "noeviction" and not policy.startswith("volatile-"):
            raise UnfitServer(f"{server} has maxmemory-policy {policy}, which could drop state; set it to noeviction")
        if info.get("role") != "master" and not clustered:  # In a cluster, a replica sends us on to its primary.
            raise StoreError(f"{server} is a replica; name the primary")
        if info.get("aof_enabled") != "1" and not self._warned:
            self._warned = True
            log.warning(
                "%s has persistence off, so a restart loses all that was written since its last snapshot, if any; "
                "set appendonly yes and appendfsync always",
                server,
            )
        self._inspect_at = time.monotonic() + _INSPECT_SECONDS

    def _give_back(self, connection: Any) -> None:
        self._busy.discard(connection)
        self._idle.append(connection)
        if self._closed:
            self._drop_idle()

    def _broken(self, connection: Any, error: Exception, *, sent: bool) -> StoreError:
        self._busy.discard(connection)
        connection.disconnect()
        self._drop_idle()  # They lead to the same server.
        with self._lock:
            if isinstance(error, redis.TimeoutError) and not self._silent:
                self._silent = True
                threading.Thread(target=self._await_answer, name="statewell-redis", daemon=True).start()
        return error if isinstance(error, StoreError) else self.error_of(error, outcome_unknown=sent)

    def _await_answer(self) -> None:
        """Waits for a frozen server in the callers' stead, since their rounds serve other nodes too."""
        while not self._closed:
            try:
                self._give_back(self._take())
            except StoreError as error:
                if isinstance(error.__context__, redis.TimeoutError):
                    continue
            break
        self._silent = False

    def _drop_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().disconnect()


def _is_quiet(connection: Any) -> bool:
    """An idle connection has something to read only if the server has hung up."""
    try:
        return not connection.can_read()
    except redis.RedisError:
        return False
