"""Running the user's commands: they get our signals, and do not outlive us."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

import click

import statewell
from statewell.errors import printable, quoted

_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_GRACE_SECONDS = 5
# Leads the commands' process group, and kills it if its input ends, as it does when we are killed.
_GUARDIAN = "trap '' HUP INT QUIT TERM USR1 USR2; echo; read _; kill -KILL 0"


class CommandFailed(click.ClickException):
    """It never quotes the command's arguments, which may hold a secret."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(printable(message))
        self.exit_code = status  # type: ignore[misc]


class Wrapper(click.Command):
    """A command whose last argument, `command`, is another one. It exits with 75 if someone else is at work."""

    def __init__(self, name: str, **settings: Any) -> None:
        # A short timeout suits a person at a prompt, but here it would leave finished work unrecorded.
        settings["context_settings"] = {"default_map": {"timeout": "30s"}}
        super().__init__(name, **settings)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        separated = "--" in args
        rest = super().parse_args(ctx, args)
        if ctx.params["command"] and not separated:
            raise click.UsageError("Put -- before the command, so that its flags are not taken for ours.", ctx)
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (statewell.LeaseHeld, statewell.InProgress) as error:
            raise CommandFailed(str(error), os.EX_TEMPFAIL) from None


def status_of(child: subprocess.Popen[bytes]) -> int:
    """Waits, and gives it as a shell would."""
    return status if (status := child.wait()) >= 0 else 128 - status


class Children(contextlib.ExitStack):
    """At a terminal they share our process group, so that they can prompt. Otherwise they have one to themselves."""

    def __init__(self) -> None:
        super().__init__()
        self._running: list[subprocess.Popen[bytes]] = []
        self._signal = 0
        self._begun = False
        for number in _PASSED_ON:
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                self.callback(signal.signal, number, signal.signal(number, self._on_signal))

    @contextlib.contextmanager
    def start(self, command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """The command is stopped if the block is left by an exception."""
        self._begun = True
        self.check_signals()
        try:
            child = subprocess.Popen(command, process_group=self._group, **options)
        except OSError as error:
            status = 127 if isinstance(error, FileNotFoundError) else 126
            raise CommandFailed(f"cannot run {quoted(command[0])}: {error.strerror}", status) from None
        self._running.append(child)
        with child:
            try:
                if self._signal:  # It came while the command was starting.
                    self._send(self._signal)
                yield child
            except BaseException:
                self._stop()
                raise
            finally:
                self._running.remove(child)

    def check_signals(self) -> None:
        if self._signal:
            raise CommandFailed(f"stopped by {signal.Signals(self._signal).name}", 128 + self._signal)

    @functools.cached_property
    def _group(self) -> int | None:
        with contextlib.suppress(OSError), open("/dev/tty", "rb", 0) as terminal:
            if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                return None
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        guardian = self.enter_context(subprocess.Popen(["/bin/sh", "-c", _GUARDIAN], process_group=0, **pipes))
        self.callback(guardian.kill)
        assert guardian.stdout
        guardian.stdout.readline()
        return guardian.pid

    def _on_signal(self, number: int, frame: object) -> None:
        """Once a command has run, what it did must be recorded, so only a second signal cuts that short."""
        earlier, self._signal = self._signal, number
        if any(child.returncode is None for child in self._running):
            if self._group or number not in _FROM_THE_KEYBOARD:
                self._send(number)
        elif earlier or not self._begun:
            self.check_signals()

    def _send(self, number: int) -> None:
        if self._group:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, number)
        else:
            for child in self._running:
                child.send_signal(number)

    def _stop(self) -> None:
        self._send(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            for child in self._running:
                child.wait(_GRACE_SECONDS)
        self._send(signal.SIGKILL)
