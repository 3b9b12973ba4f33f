"""`statewell serve`."""

from __future__ import annotations

import dataclasses
import gc
import signal
import threading
from collections.abc import Callable
from typing import Any

import click

from statewell_server.app import App
from statewell_server.config import Config
from statewell_server.observe import logs


def _settings(command: Callable[..., None]) -> Callable[..., None]:
    for setting in reversed(dataclasses.fields(Config)):
        command = click.option(
            "--" + setting.name.replace("_", "-"),
            envvar=f"STATEWELL_{setting.name.upper()}",
            show_envvar=True,
            default=setting.default,
            show_default=bool(setting.default),
            is_flag=isinstance(setting.default, bool) or None,
            multiple=isinstance(setting.default, tuple),
            metavar=setting.metadata["metavar"] or None,
            help=setting.metadata["help"],
        )(command)
    return command


@click.command()
@_settings
def serve(**settings: Any) -> None:
    """Run a server, until SIGTERM or Ctrl-C."""
    config = Config(**settings)
    logs.configure(config.log_format, config.log_level)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # A handler runs on this thread, which may be holding the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    with App(config) as app:
        if app.start(give_up=stopping.wait):
            _calm_the_collector()
        # The signal may be delivered to another thread, and only a thread that wakes runs its handler.
        while not stopping.wait(0.2):
            pass
        logs.log.info("stopping")
    logs.log.info("stopped")


def _calm_the_collector() -> None:
    """A round makes thousands of short-lived objects and few cycles, so frequent collections find nothing."""
    gc.freeze()
    gc.set_threshold(50_000)
