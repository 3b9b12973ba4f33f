"""Logs, as text or JSON."""

from __future__ import annotations

import json
import logging
import traceback
from datetime import UTC, datetime

from statewell.errors import StatewellError, printable

log = logging.getLogger("statewell")


def configure(format: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=format.lower() == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    log.setLevel(level.upper())
    # The pool warns of every attempt to reconnect; the server itself reports an outage once.
    logging.getLogger("psycopg").setLevel(logging.ERROR)


def fault(error: BaseException, during: str) -> StatewellError:
    """Logs a bug, and returns the error for its caller. Its own message is left out: it may quote a value."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s during %s at:\n%s", type(error).__name__, during, frames)
    return StatewellError(f"the server met a fault ({type(error).__name__}); its log says where")


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), super().format(record)
        if self._as_json:
            return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})
        return f"{time} {level:<7} " + "\n    ".join(map(printable, message.split("\n")))
