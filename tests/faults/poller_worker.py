"""Runs a `poll`, a `follow` and a `diff` until it is killed. Usage: FOLDER, with STATEWELL_ADDRESS set.

The source is the numbers below that in FOLDER/size. A diff's are their upper three quarters, so it also removes.
Each call appends to FOLDER/CALL a line for each thing that it handles, and for each run that ends.
"""

import os
import sys
import threading
import time
from pathlib import Path

import statewell

GROUP = 20


def run_forever(state, folder, call):
    log = os.open(folder / call, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def note(*words):
        os.write(log, " ".join(map(str, words)).encode() + b"\n")

    def pages(first, size):
        for start in range(first, size, GROUP):
            yield from range(start, end := min(start + GROUP, size))
            yield statewell.Resume(end)

    def handle(item):
        time.sleep(0.002)  # So that kills find it at work.
        note(*((item.kind, item.id) if call == "diff" else ("added", item)))

    options = {"id": int, "flush_every": GROUP, "hold": "1s", "wait": "5s"}
    runs = {
        "poll": lambda size: state.poll(
            call, lambda at: range(at, size), handle, cursor=int, start=0, ascending=True, **options
        ),
        "follow": lambda size: state.follow(call, lambda token: pages(token, size), handle, 0, **options),
        "diff": lambda size: state.diff(call, lambda: range(size // 4, size), handle, max_removed=1, **options),
    }
    while True:
        size = int((folder / "size").read_text())
        try:
            note("done" if runs[call](size).done else "unfinished", size)
        except statewell.LeaseHeld:
            pass
        except (statewell.Unavailable, statewell.LeaseLost):
            note("interrupted", size)
        except Exception as error:
            note("surprise", repr(error))
        time.sleep(0.3)


if __name__ == "__main__":
    client = statewell.Client(namespace="pollers", timeout=2)
    for name in ("poll", "follow", "diff"):
        threading.Thread(target=run_forever, args=[client, Path(sys.argv[1]), name]).start()
