"""Twenty thousand pollers, each in a namespace of its own, and an operator who must find the one that fails."""

import contextlib
import subprocess
import time

from benchmarks.stress.stage import Figure, serving, store
from tests.support.metrics import metric, surveyed
from tests.support.processes import STATEWELL, environment, http_get, together, wait_until

_TENANTS, _THREADS = 20_000, 50


def _poll(state, number, fetch=lambda since: ["2025-03-01T10:00:00Z"]):
    state.poll("orders", fetch, id=str, cursor=str, handle=len, every="1d", namespace=f"tenant-{number:05}")


def _refuse(since):
    raise PermissionError("401")


def _timed(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def _fail_and_find(server, state, number):
    """It fails just after a pass, in the namespace that the next reads last."""
    surveyed(server)
    with contextlib.suppress(PermissionError):
        _poll(state, number, _refuse)
    name = f"tenant-{number:05}"

    def shows():
        time.sleep(1)
        in_metrics = metric(server, "statewell_poller_failing_seconds", namespace=name)
        return in_metrics and name in http_get(f"http://{server.http_address}/console?status=failing")[1]

    return _timed(lambda: wait_until(shows, 300))


def _list(server):
    command = [*STATEWELL, "poller", "list", "-n", "*", "-a", server.address]
    assert subprocess.run(command, env=environment(), capture_output=True, check=True).stdout.count(b"\n") == _TENANTS


def _on(kind):
    with store(kind) as url, serving(url) as (server, state):
        together(_THREADS, lambda thread: [_poll(state, n) for n in range(thread, _TENANTS, _THREADS)])
        overview = f"http://{server.http_address}/console"
        for what, seconds, bound in [
            ("a failure shows in metrics and the console", _fail_and_find(server, state, _TENANTS - 1), 60),
            ("the overview, slowest of 30", max(_timed(lambda: http_get(overview)) for _ in range(30)), 1),
            ("`poller list`, slowest of 5", max(_timed(lambda: _list(server)) for _ in range(5)), 10),
        ]:
            yield Figure(f"{_TENANTS:,} pollers on {kind}: {what}", f"{seconds:.2f} s", f"{bound} s", seconds < bound)


def figures():
    for kind in ("Postgres", "SQLite"):
        yield from _on(kind)
