"""Reading what `fetch` gives, a group at a time."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from statewell._contract import cursors, ids, json_text
from statewell._contract.limits import MAX_MESSAGE_BYTES, MAX_VALUE_BYTES
from statewell._operations import typed
from statewell._operations.pollers.functions import Functions
from statewell._operations.pollers.signals import Resume, RetryLater
from statewell._transport.runtimes import END, NeedsAsyncio, Runtime
from statewell.errors import InvalidArgument, excerpt
from statewell.v1 import pollers_pb2 as pb

# A request must have room beside its group for one more cursor or token of any size, the lease and a report.
_FULL_GROUP_BYTES = MAX_MESSAGE_BYTES - MAX_VALUE_BYTES - 64 * 1024
_ITEM_BYTES = 48


@dataclass
class Held:
    """A group, with the items that it stands for."""

    group: pb.Group = field(default_factory=pb.Group)
    items: list[Any] = field(default_factory=list)
    problems: dict[int, Exception] = field(default_factory=dict)
    """What the user's functions raised, by the item's index."""
    size: int = 0


class Source:
    """One call of `fetch`."""

    def __init__(self, runtime: Runtime, functions: Functions, saved_token: str, items: Any, *, stores: bool) -> None:
        """`stores` says that items which fail are stored."""
        if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable | AsyncIterable):
            raise InvalidArgument(f"fetch returned {type(items).__name__}; have it yield its items, or return a list")
        self._runtime, self._functions, self._items = runtime, functions, items
        self._take = runtime.iterate(items)
        self._unchecked = stores
        self._idle_token = saved_token
        """If the source gives it back with nothing new, that is not worth a commit."""

    async def fill(self, held: Held) -> bool:
        """Returns whether the source may have more. If it raises, `held` has what came before."""
        while len(held.items) < self._functions.flush_every and held.size < _FULL_GROUP_BYTES:
            if (item := await self._take()) is END:
                return False
            if not isinstance(item, Resume):
                await self._add(held, item)
                self._idle_token = ""
            elif item.token is not None and (token := json_text.encode(item.token, "the token")) != self._idle_token:
                self._check_resumable()
                held.group.resume_json, self._idle_token = token, ""
                break
        return True

    async def close(self) -> None:
        """A source that is left half read lets go of its connection now, and not when it is collected."""
        if inspect.isgenerator(self._items):
            self._items.close()
        elif inspect.isasyncgen(self._items):
            await self._items.aclose()

    async def _add(self, held: Held, item: Any) -> None:
        functions, resolve, group = self._functions, self._runtime.resolve, held.group
        id_, cursor, fingerprint = "null", "null", ""
        problem: Exception | None = None
        for column in ("id", "cursor", "fingerprint"):
            if not (function := getattr(functions, column)):
                continue
            try:
                value = await resolve(function(item))
                if column == "id":
                    id_ = ids.encode(value)
                elif column == "cursor":
                    cursor = cursors.encode(value)
                else:
                    fingerprint = typed.fingerprint(value)
            except (NeedsAsyncio, RetryLater):
                raise
            except InvalidArgument as error:
                problem = problem or (error if id_ == "null" else InvalidArgument(f"item {excerpt(id_, 40)}: {error}"))
            except Exception as error:
                problem = problem or error
        if problem:
            held.problems[len(held.items)] = problem
        elif self._unchecked:
            self._check_storable(item)
        held.items.append(item)
        held.size += _ITEM_BYTES + len((id_ + cursor).encode())
        group.ids_json.append(id_)
        if functions.cursor:
            group.cursors_json.append(cursor)
        if functions.fingerprint:
            group.fingerprints.append(fingerprint)

    def _check_storable(self, item: Any) -> None:
        back = typed.decode(typed.encode(item, "an item"), self._functions.item_type, "an item")
        if back != item or not (isinstance(item, dict) or type(back) is type(item)):
            raise InvalidArgument(
                f"with max_attempts, items that fail are stored as JSON, and this {type(item).__name__} would not "
                "come back as it went in; give item_type=, or yield items of plain JSON"
            )
        self._unchecked = False

    def _check_resumable(self) -> None:
        functions = self._functions
        try:
            if functions.resumes:
                inspect.signature(functions.fetch).bind_partial(resume=None)
        except TypeError:
            raise InvalidArgument("fetch yields Resume, but cannot be given the token; add resume=None to it") from None
        except ValueError:
            pass  # It has no signature to look at.
