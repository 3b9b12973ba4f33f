"""`a|state::KEY|` markers in text."""

from __future__ import annotations

from typing import Any

from statewell._session import Session


async def interpolate(session: Session, text: str, *, namespace: str | None = None) -> Any:
    raise NotImplementedError
