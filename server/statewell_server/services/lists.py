"""The lists that take a pattern, and then reach beyond one namespace."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from statewell._contract.limits import MAX_MESSAGE_BYTES, MAX_NAMESPACE_BYTES, check_name
from statewell._contract.wire import METHODS
from statewell.errors import InvalidArgument, StatewellError, reworded
from statewell_server.core import names
from statewell_server.core.catalog import operation_for
from statewell_server.core.operation import check_page_token
from statewell_server.engine import Engine
from statewell_server.engine.namespaces import matching
from statewell_server.services.calls import Behaviour, Call

_NAMESPACES_PER_STEP = 200
_TOKEN_BYTES = 4096


def behaviours(engine: Engine) -> dict[type[Any], Behaviour]:
    return {kind: partial(_serve, engine) for kind in METHODS if "namespaces" in kind.DESCRIPTOR.fields_by_name}


def _serve(engine: Engine, request: Any, call: Call) -> Any:
    """Across namespaces, a page token joins a namespace and the name to go on after, or none if that one is done."""
    if not request.namespaces:
        return engine.call(request, call.caller, call.timeout)
    pattern = check_name("namespaces", request.namespaces, MAX_NAMESPACE_BYTES)
    operation_for(_step(request, "", ""), "")  # A mistake is refused even if no namespace matches.
    try:
        after, token = names.split(check_page_token(request.page_token) or "0:")
    except ValueError:
        raise InvalidArgument("page_token is not one that this list gave; start again without it") from None
    covered = filter(call.caller.covers, matching(engine, pattern, after))
    following = list(itertools.islice(covered, _NAMESPACES_PER_STEP))
    places = ({after: token} if token else {}) | dict.fromkeys(following, "")
    steps = [engine.admit(_step(request, *place), call.caller) for place in places.items()]

    response: Any = GetMessageClass(METHODS[type(request)].output_type)()
    room = MAX_MESSAGE_BYTES - _TOKEN_BYTES
    for name, page in zip(places, engine.run(steps, call.timeout, keep=_Room().keep), strict=True):
        if isinstance(page, StatewellError):
            raise reworded(page, str(page))
        page = page or engine.call(_step(request, name, places[name]), call.caller, call.timeout)
        if (room := room - page.ByteSize()) < 0 and response.next_page_token:
            return response
        response.MergeFrom(page)
        response.next_page_token = names.join(name, page.next_page_token)
        if page.next_page_token:
            return response
    if len(following) < _NAMESPACES_PER_STEP:
        response.next_page_token = ""
    return response


class _Room:
    """Lets go of pages once they are more than a reply can hold. They come in any order, so one may be read again."""

    def __init__(self) -> None:
        self._left = MAX_MESSAGE_BYTES

    def keep(self, page: Any) -> Any:
        if not isinstance(page, StatewellError):
            self._left -= page.ByteSize()
        return page if self._left >= 0 else None


def _step(request: Any, namespace: str, token: str) -> Any:
    step = type(request)()
    step.CopyFrom(request)
    step.namespaces, step.namespace, step.page_token = "", namespace, token
    return step
