"""What a quiet namespace gets while others are busy."""

import contextlib
import statistics
import subprocess
import time
import uuid

import statewell
from benchmarks.measuring import closed_loop, peak_megabytes
from benchmarks.stress.stage import LARGE, Figure, busy_tenants, serving, store
from tests.support.processes import STATEWELL, together

_SECONDS = 8


def _write_large(state, thread):
    state.set(f"k{thread}", f"{time.time()}{LARGE}")


def _see_many(state, thread):
    stem = uuid.uuid4().hex
    state.seen_many("ids", [f"{number}{stem}" for number in range(10_000)])


def _median_ms(call, seconds):
    """With how many of the calls were refused."""
    times, refused, end = [], 0, time.monotonic() + seconds
    while (before := time.monotonic()) < end:
        try:
            call()
        except statewell.Overloaded:
            refused += 1
        times.append((time.monotonic() - before) * 1000)
        time.sleep(0.01)
    return statistics.median(times), refused


def _beside(kind, name, tenants, threads, call):
    with store(kind) as url, serving(url) as (server, state):
        idle, _ = _median_ms(lambda: state.set("k", time.time()), 2)
        bound, basis = 20 * idle, f"20 × its idle {idle:.1f} ms"
        if kind == "SQLite":
            heaviest, _ = _median_ms(lambda: call(state, 0), 2)
            bound, basis = 2 * heaviest, "two heavy requests"
        namespaces = [f"busy-{number}" for number in range(tenants)]
        with state.lease("job", "5s") as lease, busy_tenants(server.address, namespaces, threads, call):
            busy, refused = _median_ms(lambda: state.set("k", time.time(), fence=lease), _SECONDS)
        peak = peak_megabytes(server.popen.pid)
    measured = f"{busy:.1f} ms, {refused} refused; server {peak:.0f} MB"
    holds = busy <= bound and not refused and peak < 400
    return Figure(f"{kind}: a fenced `set` beside {name}", measured, f"{bound:.0f} ms ({basis}), 0; 400 MB", holds)


def _watches():
    rates = {0: [], 100: []}
    with store("Postgres") as url, serving(url) as (_, state):
        for count in (0, 100) * 3:
            with contextlib.ExitStack() as stack:
                for _ in range(count):
                    stack.enter_context(state.watch("other/"))
                rates[count].append(closed_loop(1, 3, lambda _: state.set("k", time.time())).per_second)
    alone, watched = map(statistics.median, rates.values())
    measured = f"{watched:.0f} a second, {watched / alone:.0%} of {alone:.0f}"
    return Figure("A writer beside 100 watches on another prefix", measured, "50%", watched >= alone / 2)


def _export():
    with store("Postgres") as url, serving(url) as (server, state):
        together(20, lambda thread: [state.set("k", 1, namespace=f"n{thread}-{number}") for number in range(100)])
        started = time.monotonic()
        lines = subprocess.run([*STATEWELL, "export", "-a", server.address], capture_output=True, check=True).stdout
        seconds = time.monotonic() - started
    assert lines.count(b'"type":"value"') == 2000
    return Figure("`statewell export` of 2,000 namespaces", f"{seconds:.1f} s", "3 s", seconds < 3)


def figures():
    for kind in ("Postgres", "SQLite"):
        yield _beside(kind, "3 × 20 threads that write 2 MB", 3, 20, _write_large)
        yield _beside(kind, "2 × 4 threads of `seen_many` of 10,000", 2, 4, _see_many)
    yield _watches()
    yield _export()
