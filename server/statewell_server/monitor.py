"""Gauges for stalled cursors and syncs."""

from __future__ import annotations

from statewell_server.config import Config
from statewell_server.engine import Engine


def register(engine: Engine, config: Config) -> None:
    """Adds the collector to the engine's metrics."""
