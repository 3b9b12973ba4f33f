"""The server's Prometheus metrics. No label takes its values from users' keys or namespaces."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from statewell import errors
from statewell_server.core.tallies import Tally

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
_CALL = ("grpc_type", "grpc_service", "grpc_method")

_PoolUse = Callable[[], tuple[int, int, int, float]]


class Metrics:
    def __init__(self, pool_use: _PoolUse) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        counter = functools.partial(prometheus.Counter, registry=registry)
        gauge = functools.partial(prometheus.Gauge, registry=registry)
        histogram = functools.partial(prometheus.Histogram, registry=registry, buckets=_SECONDS)
        prometheus.ProcessCollector(registry=registry)
        registry.register(_PoolCollector(pool_use))

        self.grpc_started = counter("grpc_server_started", "RPCs started.", _CALL)
        self.grpc_handled = counter("grpc_server_handled", "RPCs completed.", (*_CALL, "grpc_code"))
        self.grpc_seconds = histogram("grpc_server_handling_seconds", "Time to complete an RPC.", _CALL)

        self.ready = gauge("statewell_ready", "1 while the store answers.")
        self.streams = gauge("statewell_streams", "Open streams.", ["kind"])
        self.queued = gauge("statewell_queued_requests", "Requests waiting for a round.")
        self.wait_seconds = histogram(
            "statewell_round_wait_seconds", "From the arrival of a round's oldest request to its answer."
        )
        self.commit_seconds = histogram("statewell_commit_seconds", "Time for the store to commit a round.")
        self.batch_size = histogram("statewell_commit_batch_size", "Requests in a commit.", buckets=_SIZES)
        self.lost_guards = counter("statewell_commit_retries", "Rounds redone because another replica came first.")
        self.store_errors = counter("statewell_store_errors", "Rounds that the store failed or refused.")
        self.vacuum_lag = gauge(
            "statewell_vacuum_lag_transactions", "Transactions whose dead rows Postgres is kept from clearing away."
        )
        self.swept = counter("statewell_swept_rows", "Rows that the sweeper removed.")
        self.sweep_seconds = histogram("statewell_sweep_seconds", "Time for one step of the sweeper.")
        self.sweep_caught_up = gauge(
            "statewell_sweep_caught_up_timestamp_seconds", "When the sweeper last found nothing left to do."
        )

        operations = counter("statewell_operations", "Operations, however they came in.", ["kind", "outcome"])
        self._operations = functools.cache(operations.labels)
        self._failures: dict[type[Any], prometheus.Counter] = {
            errors.Conflict: counter("statewell_conflicts", "Writes and checks that met an unexpected version."),
            errors.LeaseLost: counter("statewell_lost_leases", "Calls refused because a lease or claim was lost."),
        }
        self._tallies = {
            tally: counter(f"statewell_{tally.name.lower()}", tally.help, [tally.label] if tally.label else [])
            for tally in Tally
        }
        self.count_tallies((tally, value, 0) for tally in Tally for value in tally.values)

    def count_operations(self, outcomes: Iterable[tuple[str, type[Any]]]) -> None:
        """Takes the kind of each operation, with the type of its response or error."""
        for (kind, outcome), count in collections.Counter(outcomes).items():
            failed = issubclass(outcome, errors.StatewellError)
            self._operations(kind, outcome.__name__ if failed else "ok").inc(count)
            if outcome in self._failures:
                self._failures[outcome].inc(count)

    def count_tallies(self, tallies: Iterable[tuple[Tally, str, int]]) -> None:
        for tally, label, amount in tallies:
            counter = self._tallies[tally]
            (counter.labels(label) if tally.label else counter).inc(amount)


class _PoolCollector(Collector):
    def __init__(self, pool_use: _PoolUse) -> None:
        self._pool_use = pool_use

    def collect(self) -> Iterator[Metric]:
        size, in_use, waiting, waited_seconds = self._pool_use()
        yield GaugeMetricFamily("statewell_pool_connections", "Connections to the store.", size)
        yield GaugeMetricFamily("statewell_pool_connections_in_use", "Connections that are busy.", in_use)
        yield GaugeMetricFamily("statewell_pool_waiting", "Threads waiting for a connection.", waiting)
        yield CounterMetricFamily("statewell_pool_wait_seconds", "Time spent waiting for one.", waited_seconds)
