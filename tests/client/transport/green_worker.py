"""Uses every kind of call under gevent or eventlet, which the first argument names.

The second says whether the client is made, and used, "before" or "after" the patching.
"""

import sys

LIBRARY, ORDER = sys.argv[1:]
if ORDER == "before":
    import statewell

    state = statewell.Client()
if LIBRARY == "gevent":
    from gevent import monkey

    monkey.patch_all()
else:
    import eventlet

    eventlet.monkey_patch()

import socket  # noqa: E402
import threading  # noqa: E402
import time  # noqa: E402
from concurrent.futures import ThreadPoolExecutor  # noqa: E402

import statewell  # noqa: E402

if ORDER == "after":
    state = statewell.Client()

with ThreadPoolExecutor(24) as greenlets:
    # Each of these can end only if the others get to run meanwhile.
    with state.watch("greeting") as changes:
        watching = greenlets.submit(next, changes)
        time.sleep(0.05)
        state.set("greeting", "hello")
        assert watching.result().value == "hello"

    all_inside = threading.Barrier(20)

    def renewed(id_):
        all_inside.wait(30)
        first = state.claims.get("events", id_).expires_at
        while state.claims.get("events", id_).expires_at == first:
            time.sleep(0.2)
        return id_

    done = greenlets.map(lambda id_: state.once("events", id_, lambda: renewed(id_), hold="4s"), range(20))
    assert [once.result for once in done] == list(range(20))

    with socket.create_server(("127.0.0.1", 0)) as silent:
        stuck = greenlets.submit(statewell.Client(f"127.0.0.1:{silent.getsockname()[1]}", timeout=1).get, "k")
        silent.accept()
        with state.lease("report") as lease:
            state.set("report", 1, fence=lease)
        assert isinstance(stuck.exception(), statewell.Unavailable)

assert state.poll("orders", lambda since: range(250), str, id=str, cursor=int, start=0).handled == 250
try:
    statewell.Client("memory://")
except statewell.InvalidArgument as error:
    print(error)
