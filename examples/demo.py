"""A server in memory, with real pollers at work on made-up sources. Look at them in the console, and mend them.

    python examples/demo.py

Nothing is kept when it stops.
"""

import argparse
import contextlib
import functools
import itertools
import logging
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import statewell
from statewell.worker import Adapter, ExtractorEventType, run_sync
from statewell_server.testing import serve

Record = dict[str, Any]

BEGAN = datetime.now(UTC).replace(microsecond=0)
REST_SECONDS = 3


class HTTPError(Exception):
    pass


def records(since: datetime, apart: timedelta) -> Iterator[Record]:
    """A source that gains a record each time that `apart` has passed."""
    for number in itertools.count(-((BEGAN - since) // apart)):
        if (at := BEGAN + number * apart) > datetime.now(UTC):
            return
        yield {"id": 500_000 + number, "updated_at": at.isoformat(), "total": number * 37 % 400}


def poll(state: statewell.Client, name: str, fetch: Any, handle: Any = lambda record: None, **options: Any) -> None:
    options = {"start": BEGAN - timedelta(seconds=40), "every": "1m", "lookback": "10s", **options}
    state.poll(name, fetch, handle, id=lambda each: each["id"], cursor=lambda each: each["updated_at"], **options)


def healthy(state: statewell.Client, run: int) -> None:
    poll(state, "orders", lambda since: records(since, timedelta(seconds=0.4)))
    order = f"evt_{run}"
    state.seen("deliveries", order)
    state.once("charges", order, lambda: {"charged": 42, "currency": "EUR"})


def backfilling(state: statewell.Client, run: int) -> None:
    def fetch(since: datetime) -> Iterator[Record]:
        quota = random.randint(150, 450)
        for count, record in enumerate(records(since, timedelta(minutes=5))):
            if count == quota:
                raise statewell.RetryLater(2)
            time.sleep(0.01)
            yield record

    poll(state, "invoices", fetch, start=BEGAN - timedelta(days=700), ascending=True)


def failing(state: statewell.Client, run: int) -> None:
    def fetch(since: datetime) -> Iterator[Record]:
        if run > 1:
            raise HTTPError("401 Unauthorized for https://api.example.com/v2/orders?key=never-shown")
        return records(since, timedelta(seconds=1))

    poll(state, "orders", fetch)


def with_bad_records(state: statewell.Client, run: int) -> None:
    def handle(ticket: Record) -> None:
        if ticket["id"] in (499_985, 499_992, 499_997):
            raise ValueError(f"ticket {ticket['id']} names a customer that does not exist")

    poll(state, "tickets", lambda since: records(since, timedelta(seconds=2)), handle, max_attempts=2)


def listing(state: statewell.Client, run: int) -> None:
    products = [{"sku": sku, "price": 10 + (run + sku) // 20} for sku in range(120)]
    state.diff("products", lambda: products, lambda difference: None, id=lambda product: product["sku"])


def following(state: statewell.Client, run: int) -> None:
    def fetch(token: str | None) -> Iterator[Any]:
        yield from range(random.randint(0, 6))
        yield statewell.Resume(f"delta-{random.getrandbits(48):x}")

    state.follow("mailbox", fetch, lambda message: None)


def syncing(state: statewell.Client, run: int) -> None:
    def copy(adapter: Adapter[Any]) -> None:
        for _ in range(3):
            time.sleep(1)
            adapter.state["contacts"]["page"] += 1
            adapter.checkpoint()
        adapter.emit(ExtractorEventType.DATA_EXTRACTION_DONE)

    run_sync(state, "crm", data=copy, initial_state={"contacts": {"page": 0}}, reset_each_sync=["contacts"])


JOBS = {
    "acme": [healthy, listing, syncing],
    "globex": [backfilling, healthy],
    "initech": [failing, following],
    "umbrella": [with_bad_records],
}


def keep_running(job: Callable[[int], None], stopping: threading.Event) -> None:
    for run in itertools.count():
        with contextlib.suppress(Exception):  # The console shows it.
            job(run)
        if stopping.wait(REST_SECONDS if run > 1 else 0.5):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=7411, help="for gRPC, with HTTP on the next; 0 for any")
    port = parser.parse_args().port
    logging.getLogger("statewell").setLevel(logging.ERROR)
    stopping = threading.Event()

    addresses = {"listen": f"127.0.0.1:{port}", "http_listen": f"127.0.0.1:{port and port + 1}"}
    with serve(sweep_interval="1s", **addresses) as server, contextlib.suppress(KeyboardInterrupt):
        for namespace, jobs in JOBS.items():
            state = server.client(namespace=namespace)
            state.set("config", {"page_size": 100, "region": "eu"})
            for job in jobs:
                work = functools.partial(job, state)
                threading.Thread(target=keep_running, args=[work, stopping], daemon=True).start()
        print(f"The console is at http://{server.http_address}/console", flush=True)
        print(f"Or try: statewell poller list -n '*' -a {server.address}\nCtrl-C stops it.", flush=True)
        try:
            stopping.wait()
        finally:
            stopping.set()


if __name__ == "__main__":
    try:
        main()
    except statewell.InvalidArgument as error:
        sys.exit(f"error: {str(error).partition('?')[0]}? Choose another with --port")
