"""The WSGI application."""

from __future__ import annotations

import json
from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

import prometheus_client
from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException

from statewell import errors
from statewell_server.config import is_loopback
from statewell_server.engine import Engine
from statewell_server.health.readiness import Readiness
from statewell_server.http import airdrop
from statewell_server.observe import logs
from statewell_server.security.tokens import Gatekeeper

# Never 404, which tells the Airdrop SDK to write its defaults over the state.
_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "ABORTED": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}


class Routes:
    def __init__(self, engine: Engine, readiness: Readiness, gatekeeper: Gatekeeper, *, local_only: bool) -> None:
        self._engine = engine
        self._readiness = readiness
        self._gatekeeper = gatekeeper
        self._local_only = local_only
        self._metrics = prometheus_client.make_wsgi_app(engine.metrics.registry)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        if request.path == "/metrics":
            return self._metrics(environ, start_response)  # type: ignore[no-any-return]
        if request.path == "/healthz":
            response = Response("ok\n")
        elif request.path == "/readyz":
            problem = self._readiness.problem()
            response = Response(f"{problem or 'ok'}\n", 503 if problem else 200)
        elif request.path.startswith("/airdrop"):
            response = self._airdrop(request)
        elif request.path.endswith((".get", ".update")):
            response = _refusal(400, "worker_data_url must be /airdrop/NAMESPACE/DIRECTION/state")
        else:
            response = Response("not found; try /metrics, /healthz or /readyz\n", 404)
        return response(environ, start_response)

    def _airdrop(self, request: Request) -> Response:
        try:
            if not self._gatekeeper.requires_tokens:
                self._refuse_web_pages(request)
            caller = self._gatekeeper.identify(request.headers.get("Authorization", ""), "airdrop")
            return airdrop.respond(self._engine, request, caller)
        except HTTPException as error:
            return _refusal(error.code if error.code and error.code != 404 else 400, str(error.description))
        except Exception as cause:
            failure = cause if isinstance(cause, errors.StatewellError) else logs.fault(cause, "an Airdrop request")
            return _refusal(_STATUSES.get(errors.code_of(failure), 500), str(failure))

    def _refuse_web_pages(self, request: Request) -> None:
        """Without tokens, any page in a user's browser could otherwise reach a server on their machine."""
        if "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none":
            raise errors.PermissionDenied("requests from web pages are refused on a server without tokens")
        # A page whose own name has been pointed at 127.0.0.1 sends no Origin with a GET.
        if self._local_only and not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            raise errors.PermissionDenied("a server without tokens answers only to localhost or a loopback address")


def _refusal(status: int, message: str) -> Response:
    headers = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(json.dumps({"message": message}), status, headers, mimetype="application/json")
