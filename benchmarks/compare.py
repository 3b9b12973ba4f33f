"""Statewell beside etcd, Redis and hand-written psycopg: each in turn, round after round."""

import asyncio
import contextlib
import sys
from collections import defaultdict

from benchmarks import systems, unary, workloads
from benchmarks.measuring import median, spread
from benchmarks.report import chart, table
from tests.support import postgres, redis
from tests.support.processes import ServerProcess

OURS, OURS_ON_REDIS = "Statewell", "Statewell on Redis"
UNARY, EMPTY = "unary `Set`, 64 callers (h2load)", "an empty handler"
REPLICAS, ONE = "`set`, 64 threads over two replicas", "one replica"
ASYNCIO = ("`set`, 64 coroutines", "`get`, 64 coroutines")

TARGETS = [
    (workloads.SET, "etcd", 2.5),
    (workloads.GET, "etcd", 4),
    (workloads.SWAP, "etcd", 2.5),
    (workloads.SPREAD, "etcd", 1.5),
    (workloads.DEDUPE, "etcd", 2),
    (workloads.DEDUPE, "Redis", 1),
    (workloads.ALONE, "etcd", 0.6),
    (UNARY, EMPTY, 0.6),
    (REPLICAS, ONE, 0.7),
]


def run(rounds, seconds, chart_path):
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        new_database = enter(postgres.databases(enter(postgres.throwaway(max_connections=120)).url))
        redis_urls = [enter(redis.throwaway(appendonly="yes", appendfsync="always")).url for _ in range(2)]
        store = new_database()
        first, second, on_redis = (enter(ServerProcess(url)) for url in (store, store, redis_urls[0]))
        empty = enter(unary.empty_server())
        contenders = {
            OURS: systems.Statewell(first.address),
            "etcd": systems.Etcd(enter(systems.etcd_server())),
            "psycopg": systems.Psycopg(new_database(), workloads.THREADS),
            "Redis": systems.Redis(redis_urls[1]),
            OURS_ON_REDIS: systems.Statewell(on_redis.address),
        }
        replicas = [contenders[OURS], enter(contextlib.closing(systems.Statewell(second.address)))]
        for system in contenders.values():
            workloads.load(enter(contextlib.closing(system)))

        samples = defaultdict(lambda: defaultdict(list))
        for number in range(rounds):
            print(f"round {number + 1} of {rounds}", file=sys.stderr)
            names = list(contenders)
            for work, measure in workloads.WORKLOADS.items():
                # Whoever goes next inherits some background work, so the order is reversed each round.
                for name in names[::-1] if number % 2 else names:
                    samples[work][name].append(measure(contenders[name], seconds))
            for work, sample in zip(ASYNCIO, asyncio.run(workloads.with_asyncio(first.address, seconds)), strict=True):
                samples[work][OURS].append(sample)
            samples[UNARY][OURS].append(unary.h2load(first.address, seconds, contenders[OURS].client))
            samples[UNARY][EMPTY].append(unary.h2load(empty, seconds))
            samples[REPLICAS][ONE].append(workloads.writes(replicas[:1], seconds))
            samples[REPLICAS][OURS].append(workloads.writes(replicas, seconds))

    _report(samples, list(contenders))
    chart(chart_path, {work: samples[work] for work in workloads.WORKLOADS}, list(contenders))


def _report(samples, names):
    def rate(rounds):
        return f"{median(rounds):,.0f} ±{spread(rounds):.0%}"

    def latency(rounds):
        return f"{median(rounds, 'p50_ms'):.1f} / {median(rounds, 'p99_ms'):.1f}"

    rows = []
    for work, rival, target in TARGETS:
        ratio = median(samples[work][OURS]) / median(samples[work][rival])
        verdict = "met" if ratio >= target else "missed"
        rows.append(
            [
                work,
                rate(samples[work][OURS]),
                f"{rival}: {rate(samples[work][rival])}",
                f"{ratio:.2f} ×",
                f"{target} ×, {verdict}",
            ]
        )
    table(["work", "Statewell, per second", "against", "ratio", "target"], rows)
    for heading, cell in (("per second", rate), ("p50 / p99, ms", latency)):
        table(
            [heading, *names], [[work, *(cell(samples[work][name]) for name in names)] for work in workloads.WORKLOADS]
        )
    shares = [min(sum(s.calls[::2]), sum(s.calls[1::2])) / sum(s.calls) for s in samples[REPLICAS][OURS]]
    others = [[work, rate(samples[work][OURS]), latency(samples[work][OURS])] for work in (*ASYNCIO, UNARY, REPLICAS)]
    table(["Statewell alone", "per second", "p50 / p99, ms"], others)
    print(f"Of two replicas, the slower served at least {min(shares):.0%} of the calls in every round.\n")
