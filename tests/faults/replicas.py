"""Servers that can be stopped at a chosen moment of a commit."""

import contextlib
import os
import sys
import time
from pathlib import Path

import statewell
from tests.support.processes import ServerProcess, scratch_folder, together, wait_until

RESUME_SECONDS = 5
"""How soon after its store's return a server must take writes again."""
_TRAP_SECONDS = 5


class Replica(ServerProcess):
    def __init__(self, store, folder, defect):
        self.folder = folder
        program = [sys.executable, "-P", Path(__file__).with_name("launcher.py"), folder, defect]
        # The checkers read the whole log at the end, however long the run was.
        super().__init__(store, "--watch-retention", "1d", program=program)

    def suspend_at(self, moment):
        """Tells whether the moment came soon. If so, the server is suspended there."""
        trap, deadline = self.folder / moment, time.monotonic() + _TRAP_SECONDS
        trap.touch()
        wait_until(lambda: not trap.exists() or time.monotonic() > deadline)
        try:
            trap.unlink()
        except FileNotFoundError:
            return os.WIFSTOPPED(os.waitpid(self.popen.pid, os.WUNTRACED)[1])
        return False


@contextlib.contextmanager
def replicas(store, count, defect="none"):
    with contextlib.ExitStack() as stack:
        folders = [stack.enter_context(scratch_folder()) for _ in range(count)]
        servers = [stack.enter_context(Replica(store, folder, defect).start(wait=False)) for folder in folders]
        for server in servers:
            server.wait_ready()
        yield servers


def seconds_to_resume(*servers):
    """From now until each of the servers has acknowledged a write."""

    def write(index):
        with statewell.Client(servers[index].address, namespace="probe", timeout=60) as client:
            client.set("probe", index)

    start = time.monotonic()
    together(len(servers), write)
    return time.monotonic() - start
