"""ListPollers, which may reach beyond one namespace."""

from __future__ import annotations

import itertools
from fnmatch import fnmatchcase

from statewell._contract.limits import MAX_MESSAGE_BYTES, MAX_NAMESPACE_BYTES, check_name
from statewell.errors import InvalidArgument, StatewellError, reworded
from statewell.v1 import pollers_pb2 as pb
from statewell_server.core import names
from statewell_server.core.operation import check_page_token
from statewell_server.core.pollers.upkeep import ListPollers
from statewell_server.engine import Engine
from statewell_server.services.admin import covered
from statewell_server.services.calls import Call

_NAMESPACES_PER_STEP = 200


def serve(engine: Engine, request: pb.ListPollersRequest, call: Call) -> pb.ListPollersResponse:
    """Across namespaces, a page token joins a namespace and the name to go on after, or none if that one is done."""
    if not request.namespaces:
        response: pb.ListPollersResponse = engine.call(request, call.caller, call.timeout)
        return response
    pattern = check_name("namespaces", request.namespaces, MAX_NAMESPACE_BYTES)
    ListPollers(request)  # A mistake is refused even if no namespace matches.
    try:
        after, token = names.split(check_page_token(request.page_token) or "0:")
    except ValueError:
        raise InvalidArgument("page_token is not one that this list gave; start again without it") from None
    with engine.store() as store:
        matches = (name for name in covered(store, call.caller, after) if name == pattern or fnmatchcase(name, pattern))
        following = list(itertools.islice(matches, _NAMESPACES_PER_STEP))
    places = ({after: token} if token else {}) | dict.fromkeys(following, "")
    steps = [pb.ListPollersRequest(namespace=name, page_token=at, status=request.status) for name, at in places.items()]
    pages = engine.run([engine.admit(step, call.caller) for step in steps], call.timeout)

    response, room = pb.ListPollersResponse(), MAX_MESSAGE_BYTES
    for name, page in zip(places, pages, strict=True):
        if isinstance(page, StatewellError):
            raise reworded(page, str(page))
        if (room := room - page.ByteSize()) < 0:
            return response
        response.pollers.extend(page.pollers)
        response.next_page_token = names.join(name, page.next_page_token)
        if page.next_page_token:
            return response
    if len(following) < _NAMESPACES_PER_STEP:
        response.next_page_token = ""
    return response
