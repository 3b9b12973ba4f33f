"""Action files: state operations and HTTP requests, listed in YAML and run in order."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from statewell._client.blocking import Client
from statewell._contract import json_text
from statewell.actions import _exact, _plan, _runner
from statewell.actions._errors import RequestFailed
from statewell.errors import InvalidArgument

__all__ = ["RequestFailed", "run"]


def run(
    path: str | os.PathLike[str],
    client: Client,
    *,
    vars: Mapping[str, Any] | None = None,
    namespace: str | None = None,
) -> dict[str, Any]:
    """Checks the whole file, runs its actions in order, and returns their outputs by name.

    `vars` come before STATEWELL_VAR_ variables and the file's own. The default namespace is `namespace`,
    or else the file's `name` or stem; it is never the client's.

    Raises InvalidArgument for a fault in the file. The first action that fails ends the run, with
    RequestFailed or with the error of its state operation, such as Conflict.
    """
    if not isinstance(client, Client):
        raise InvalidArgument("client must be a blocking statewell.Client; from asyncio, use asyncio.to_thread")
    outputs = _runner.execute(_plan.load(path, vars or {}, namespace), client)
    return {name: json_text.decode(_exact.dump(output)) for name, output in outputs.items()}
