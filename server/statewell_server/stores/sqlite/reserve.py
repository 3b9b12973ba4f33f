"""A file beside the database, which holds back some disk space and is the lock of whoever writes."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from statewell_server.stores.base import StoreError

if sys.platform != "win32":
    import fcntl

_LEAST_BYTES = 256 * 1024
_MOST_BYTES = 32 * 1024 * 1024
_PAUSE_SECONDS = 0.0005


def has_wal_reset_bug(version: tuple[int, ...] = sqlite3.sqlite_version_info) -> bool:
    """In these, a checkpoint can lose a commit that another connection makes at the same moment."""
    return version < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get((version[0], version[1]), (3, 51, 3))


class Reserve:
    """Even a deletion is first written to SQLite's log, so on a full disk it needs room that was kept for it."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._file = os.open(f"{database}-reserve", os.O_RDWR | os.O_CREAT, database.stat().st_mode & 0o666)

    def fill(self) -> None:
        """To twice the size of the database and its log, within bounds, or as far as the disk allows."""
        with contextlib.suppress(OSError):
            used = sum(os.path.getsize(f"{self._database}{suffix}") for suffix in ("", "-wal"))
            while (size := os.lseek(self._file, 0, os.SEEK_END)) < min(2 * used, _MOST_BYTES) or not size:
                os.write(self._file, os.urandom(_LEAST_BYTES))  # Zeros take no room where files are compressed.

    @contextlib.contextmanager
    def spent(self) -> Iterator[None]:
        os.ftruncate(self._file, 0)
        try:
            yield
        finally:
            self.fill()

    @contextlib.contextmanager
    def turn(self, seconds: float) -> Iterator[None]:
        """Keeps other processes from writing until the block, and the checkpoint that its commit may run, is over."""
        if sys.platform == "win32" or not has_wal_reset_bug():
            yield
            return
        deadline = time.monotonic() + seconds
        while not self._lock():
            if time.monotonic() > deadline:
                raise StoreError("SQLite says: database is locked (another process has kept the file's write lock)")
            time.sleep(_PAUSE_SECONDS)
        try:
            yield
        finally:
            fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._file)

    def _lock(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
