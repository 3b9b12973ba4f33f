"""Forks over and over while threads use the client, as gunicorn and Celery do. Prints the counter's total."""

import os
import signal
import sys
import threading

import statewell

FORKS, THREADS, CALLS = int(sys.argv[1]), 4, 100

with statewell.Client() as state, state.lease("parent") as lease:
    threads = [threading.Thread(target=lambda: [state.increment("n") for _ in range(CALLS)]) for _ in range(THREADS)]
    for thread in threads:
        thread.start()
    for _ in range(FORKS):
        if (child := os.fork()) == 0:
            signal.alarm(60)
            state.increment("n")
            state.transaction().increment("n").commit()
            sys.exit()  # Through the `with`, which must leave the parent's lease alone.
        assert os.waitpid(child, 0)[1] == 0
    for thread in threads:
        thread.join()
    print(state.increment("n", 0, fence=lease).value)
