"""Airdrop's HTTP state protocol."""

from __future__ import annotations

from werkzeug import Request, Response

from statewell_server.core.access import Caller
from statewell_server.engine import Engine


def respond(engine: Engine, request: Request, caller: Caller) -> Response:
    """Answers any request under /airdrop. A StatewellError that it raises becomes a status other than 404."""
    raise NotImplementedError
