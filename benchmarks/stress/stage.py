"""What the scenarios share: a figure with its bound, a server of their own, and load from other processes."""

import contextlib
import multiprocessing
from typing import NamedTuple

import statewell
from tests.support import postgres, redis
from tests.support.processes import ServerProcess, scratch_folder, together

LARGE = "x" * 2_000_000


class Figure(NamedTuple):
    load: str
    measured: str
    bound: str
    holds: bool

    @property
    def row(self):
        return [self.load, self.measured, self.bound, "holds" if self.holds else "**exceeded**"]


@contextlib.contextmanager
def store(kind):
    if kind == "SQLite":
        with scratch_folder() as folder:
            yield f"sqlite:///{folder}/state.db"
    else:
        with postgres.throwaway() if kind == "Postgres" else redis.throwaway() as database:
            yield database.url


@contextlib.contextmanager
def serving(url, *flags):
    """A new server, and a patient client of it."""
    with ServerProcess(url, *flags) as server, statewell.Client(server.address, timeout=120) as state:
        yield server, state


def _keep_busy(address, namespace, threads, call, started):
    with statewell.Client(address, namespace=namespace, timeout=60) as state:

        def loop(thread):
            for _ in range(1_000_000):
                with contextlib.suppress(statewell.Overloaded, statewell.Unavailable):
                    call(state, thread)
                started.set()

        together(threads, loop)


@contextlib.contextmanager
def busy_tenants(address, namespaces, threads, call):
    """Each calls `call(state, thread)` from a process of its own, until it is killed at the end of the block."""
    context = multiprocessing.get_context("spawn")
    events = [context.Event() for _ in namespaces]
    processes = [
        context.Process(target=_keep_busy, args=[address, namespace, threads, call, started], daemon=True)
        for namespace, started in zip(namespaces, events, strict=True)
    ]
    for process in processes:
        process.start()
    try:
        assert all(started.wait(120) for started in events)
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()
