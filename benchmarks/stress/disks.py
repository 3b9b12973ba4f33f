"""A SQLite store on a disk that is really full. It takes Linux, where a process may mount a small disk of its own."""

import contextlib
import subprocess
from pathlib import Path

import statewell
from benchmarks.stress.stage import LARGE, Figure
from tests.support.processes import STATEWELL, ServerProcess, scratch_folder


def _rescue(culprit):
    with scratch_folder() as folder:
        mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=128m disk "$0" && exec "$@"', folder]
        with (
            ServerProcess(f"sqlite:///{folder}/state.db", program=[*mount, *STATEWELL]) as server,
            statewell.Client(server.address, timeout=2) as state,
        ):
            state.set("brief", 1, ttl="1s")
            for number in range(8):
                state.set(f"k{number}", LARGE)
            if culprit == "another program":
                with (
                    contextlib.suppress(OSError),
                    Path(f"/proc/{server.popen.pid}/root{folder}/junk").open("wb", 0) as junk,
                ):
                    while junk.write(bytes(4096)):
                        pass
            for size in (len(LARGE), 1000):
                with contextlib.suppress(statewell.Unavailable):
                    for number in range(100_000):
                        state.set(f"k{size}-{number}", LARGE[:size])

            def works(*arguments):
                command = [*STATEWELL, *arguments, "-a", server.address, "--timeout", "10s"]
                return not subprocess.run(command, capture_output=True).returncode

            steps = {
                "export": works("export"),
                "delete": works("delete", "k0"),
                "purge": works("purge", "default", "--yes"),
                "a write after that": works("set", "k", "1"),
                "the log": "disk is full" in server.log(),
            }
    failed = [step for step, worked in steps.items() if not worked]
    load = f"`export`, `delete` and `purge` on SQLite, once {culprit} has filled the disk"
    return Figure(load, f"failed: {', '.join(failed)}" if failed else "all work", "all work", not failed)


def figures():
    yield from map(_rescue, ("Statewell", "another program"))
