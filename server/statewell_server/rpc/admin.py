"""The admin calls that reach beyond one namespace, and so are no rule's."""

from __future__ import annotations

from typing import Any

from statewell_server.engine import Engine
from statewell_server.rpc.calls import Behaviour


def behaviours(engine: Engine) -> dict[type[Any], Behaviour]:
    """By type of request. Each authorizes its caller itself."""
    return {}
