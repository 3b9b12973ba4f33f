"""Whether a poller's time grows in step with its source, and its memory not at all."""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta

import statewell
from benchmarks.measuring import peak_megabytes
from benchmarks.report import table
from tests.support import postgres
from tests.support.processes import ServerProcess

_FIRST = datetime(2020, 1, 1, tzinfo=UTC)


def order(number):
    return {"id": number, "updated_at": (_FIRST + timedelta(seconds=number)).isoformat(), "total": number % 97}


def _backfill(state, size):
    options = {"id": lambda item: item["id"], "cursor": lambda item: item["updated_at"], "start": _FIRST}
    run = state.poll("orders", lambda since: map(order, range(size)), handle_batch=len, ascending=True, **options)
    assert (run.handled, run.done) == (size, True)


def _diff(state, size):
    """A first scan, and then one in which a hundredth of the records have gone."""
    for first, differences in ((0, size), (size // 100, size // 100)):
        records = map(order, range(first, size))
        run = state.diff("orders", lambda records=records: records, handle_batch=len, id=lambda item: item["id"])
        assert (run.handled, run.done) == (differences, True)


def _work(job, address, size):
    with statewell.Client(address) as state:
        started = time.perf_counter()
        job(state, size)
        return time.perf_counter() - started, peak_megabytes(os.getpid())


def _measure(job, size):
    """Seconds, and the peak memory of the worker and of the server. Each is a new process."""
    print(f"{job.__name__[1:]} of {size:,}", file=sys.stderr)
    with (
        postgres.throwaway() as database,
        ServerProcess(database.url) as server,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker,
    ):
        return *worker.submit(_work, job, server.address, size).result(), peak_megabytes(server.popen.pid)


def run():
    rows = []
    for name, job, size in (("ascending backfill", _backfill, 1_000_000), ("`diff`, two scans", _diff, 200_000)):
        (tenth, *_), (whole, worker, server) = _measure(job, size // 10), _measure(job, size)
        times = [f"{whole:.1f} s", f"{tenth:.1f} s", f"{whole / tenth:.1f} ×"]
        rows.append([name, f"{size:,}", *times, f"{worker:.0f} MB", f"{server:.0f} MB"])
    table(["job", "items", "time", "for a tenth", "ratio", "worker's peak", "server's peak"], rows)
