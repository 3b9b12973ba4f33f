"""Group commit: read one snapshot, apply every waiting request to it, commit under a guard, then answer."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from statewell.errors import StatewellError, Unavailable
from statewell_server.core.draft import Draft, Retention, RoundAbandoned
from statewell_server.core.names import ORIGIN
from statewell_server.core.round import apply_round, wanted_by
from statewell_server.core.rows import Snapshot, Wanted
from statewell_server.engine.queues import Job, Lane, Mode, Queues, Round
from statewell_server.observe import logs
from statewell_server.observe.metrics import Metrics
from statewell_server.stores.base import LockBusy, PartialFailure, Rounds, Store, StoreError

_LONGEST_PAUSE_SECONDS = 0.005

_Applied = dict[Lane, tuple[Draft, list[Any]]]


def unavailable(error: StoreError) -> Unavailable:
    return Unavailable(f"the server's store failed: {error}", outcome_unknown=error.outcome_unknown)


class Committer:
    def __init__(
        self,
        queues: Queues,
        store: Store,
        retention: Retention,
        metrics: Metrics,
        clock: Callable[[int], int],
        on_change: Callable[[str], None],
    ) -> None:
        self._queues = queues
        self._store = store
        self._retention = retention
        self._metrics = metrics
        self._clock = clock
        self._on_change = on_change

    def work(self, mode: Mode) -> None:
        """Runs rounds until the queues have closed and drained."""
        while taken := self._queues.take(mode):
            ended, live = _split_by_deadline(taken)
            lost = self._run(dict(live), mode) if live else {}
            self._queues.finish(taken, lost)
            ended += [job for lane, jobs in live.items() if lane not in lost for job in jobs]
            if ended:
                self._metrics.wait_seconds.observe(time.monotonic() - ended[0].arrived)
                self.answer(ended)

    def answer(self, jobs: list[Job]) -> None:
        self._metrics.count_operations([(job.request.kind, type(job.outcome)) for job in jobs])
        for job in jobs:
            job.done(job)

    def _run(self, batch: Round, mode: Mode) -> Round:
        """Sets the outcome of every job, except in the lanes that it returns, which must go again."""
        try:
            applied = self._locked_round(batch) if mode is Mode.LOCKED else self._round(self._store, batch)
        except StoreError as error:
            self._metrics.store_errors.inc()
            _fail(batch.values(), unavailable(error))
            return {}
        except Exception as error:
            _fail(batch.values(), Unavailable(str(logs.fault(error, "a round")), outcome_unknown=True))
            return {}

        for lane, (draft, outcomes) in applied.items():
            for job, outcome in zip(batch[lane], outcomes, strict=True):
                is_bug = isinstance(outcome, Exception) and not isinstance(outcome, StatewellError)
                job.outcome = logs.fault(outcome, job.request.kind) if is_bug else outcome
            self._metrics.count_tallies(draft.tallies)
            if draft.changes:
                self._on_change(lane.namespace)
        lost = {lane: jobs for lane, jobs in batch.items() if lane not in applied}
        if lost:
            self._metrics.lost_guards.inc(len(lost))
        return lost

    def _locked_round(self, batch: Round) -> _Applied:
        (lane,) = batch
        try:
            with self._store.locked(lane.namespace) as rounds:
                # Whoever gave up during the wait for the lock must not find their write made after all.
                if any(job.deadline < time.monotonic() for job in batch[lane]):
                    return {}
                applied = self._round(rounds, batch)
        except LockBusy:
            return {}
        if not applied:  # This store has no lock, so chance must break the tie.
            time.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
        return applied

    def _round(self, store: Rounds, batch: Round) -> _Applied:
        """The lanes that had nothing to commit, or whose commit went through."""
        requests = {lane: [job.request for job in jobs] for lane, jobs in batch.items()}
        wanted = {lane.namespace: wanted_by(requests[lane]) for lane in batch}
        try:
            snapshots = store.read(wanted)
        except PartialFailure as failure:
            snapshots = failure.rest
            self._drop(batch, failure.failures)
        new = [lane.namespace for lane in batch if lane.writes and not snapshots[lane.namespace].revision]
        try:
            origin = store.read({ORIGIN: Wanted()})[ORIGIN].revision if new else 0
        except PartialFailure as failure:
            origin = 0
            self._drop(batch, dict.fromkeys(new, failure))

        applied, commits = _Applied(), {}
        for lane in list(batch):
            snapshot = snapshots[lane.namespace]
            snapshot.now = self._clock(snapshot.now)
            read = partial(_read_more, store, lane.namespace, snapshot.revision)
            try:
                applied[lane] = apply_round(
                    requests[lane], wanted[lane.namespace], snapshot, self._retention, read, origin
                )
            except RoundAbandoned as abandoned:
                if isinstance(abandoned.__cause__, StoreError):
                    self._drop(batch, {lane.namespace: abandoned.__cause__})
                continue
            if commit := applied[lane][0].commit():
                commits[lane.namespace] = commit
        if not commits:
            return applied

        started = time.monotonic()
        try:
            won = store.commit(commits)
        except PartialFailure as failure:
            won = failure.rest
            self._drop(batch, failure.failures)
        self._metrics.commit_seconds.observe(time.monotonic() - started)
        self._metrics.batch_size.observe(sum(map(len, batch.values())))
        return {lane: done for lane, done in applied.items() if lane.namespace in won or lane.namespace not in commits}

    def _drop(self, batch: Round, failures: Mapping[str, StoreError]) -> None:
        """Fails some lanes and takes them out of the round, so that one dead node of a cluster stops no other."""
        self._metrics.store_errors.inc()
        for lane in [lane for lane in batch if lane.namespace in failures]:
            _fail([batch.pop(lane)], unavailable(failures[lane.namespace]))


def _read_more(store: Rounds, namespace: str, revision: int, wanted: Wanted) -> Snapshot:
    """Every commit raises the revision, so rows that are read at the same one belong to the same snapshot."""
    try:
        snapshot = store.read({namespace: wanted})[namespace]
    except StoreError as error:
        raise RoundAbandoned from error
    if snapshot.revision != revision:
        raise RoundAbandoned
    return snapshot


def _split_by_deadline(taken: Round) -> tuple[list[Job], Round]:
    now = time.monotonic()
    late = [job for jobs in taken.values() for job in jobs if job.deadline < now]
    if not late:
        return late, taken
    _fail([late], Unavailable("the call's deadline passed while it waited for the store"))
    in_time = {lane: [job for job in jobs if job.deadline >= now] for lane, jobs in taken.items()}
    return late, {lane: jobs for lane, jobs in in_time.items() if jobs}


def _fail(groups: Iterable[list[Job]], error: StatewellError) -> None:
    for jobs in groups:
        for job in jobs:
            job.outcome = error
