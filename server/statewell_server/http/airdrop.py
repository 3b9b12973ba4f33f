"""Airdrop's HTTP state protocol."""

from __future__ import annotations

import json
import re

from werkzeug import Request, Response
from werkzeug.exceptions import MethodNotAllowed

from statewell._contract import json_text
from statewell._contract.limits import MAX_VALUE_BYTES, check_name, check_namespace
from statewell.errors import InvalidArgument
from statewell.v1 import adapter_state_pb2 as pb
from statewell_server.core.access import Caller
from statewell_server.engine import Engine

_ROUTE = re.compile(r"/airdrop/(.+)/(extraction|loading)/state\.(get|update)", re.DOTALL)
_METHODS = {"get": "GET", "update": "POST"}
_TIMEOUT_SECONDS = 20
# The document comes inside a JSON string, where one byte may be spelled with six.
_MAX_BODY_BYTES = 6 * MAX_VALUE_BYTES + 1024


def respond(engine: Engine, request: Request, caller: Caller) -> Response:
    """Answers any request under /airdrop. A StatewellError that it raises becomes a status other than 404."""
    if not (route := _ROUTE.fullmatch(request.path)):
        raise InvalidArgument("worker_data_url must be /airdrop/NAMESPACE/extraction/state, or .../loading/state")
    namespace, direction, action = check_namespace(route[1]), route[2], route[3]
    if request.method != _METHODS[action]:
        raise MethodNotAllowed(description=f"state.{action} takes {_METHODS[action]}")
    unit = check_name("sync_unit", request.args.get("sync_unit", ""))

    if action == "get":
        get = pb.GetSyncRequest(namespace=namespace, direction=direction, sync_unit=unit)
        stored = engine.call(get, caller, _TIMEOUT_SECONDS)
        return _answer(200, state=stored.state_json) if stored.found else _answer(404, message="no state yet")

    # The query's request_id is the same for every write of an invocation, so it is no replay key.
    put = pb.PutSyncRequest(
        namespace=namespace, direction=direction, sync_unit=unit, state_json=_state_in(request), unless_held=True
    )
    engine.call(put, caller, _TIMEOUT_SECONDS)
    return _answer(200, success=True)


def _state_in(request: Request) -> str:
    request.max_content_length = _MAX_BODY_BYTES
    try:
        body = json.loads(request.get_data())
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or not isinstance(body.get("state"), str):
        raise InvalidArgument('the body must be {"state": "<the document as JSON text>"}')
    return json_text.encode(json_text.Raw(body["state"]), "state")


def _answer(status: int, **fields: object) -> Response:
    return Response(json.dumps(fields), status, {"Cache-Control": "no-store"}, mimetype="application/json")
