"""Group commit: read one snapshot, apply every waiting request to it, commit under a guard, then answer."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from statewell.errors import StatewellError, Unavailable
from statewell_server.core.admission import Request
from statewell_server.core.allowance import Allowance
from statewell_server.core.draft import Draft, Retention, RoundAbandoned
from statewell_server.core.names import ORIGIN
from statewell_server.core.round import Applied, apply_round, foreseen_by, wanted_by
from statewell_server.core.rows import Commit, Snapshot, Wanted
from statewell_server.engine.memory import Memory, Recalled
from statewell_server.engine.queues import Job, Lane, Mode, Queues, Round
from statewell_server.observe import logs
from statewell_server.observe.metrics import Metrics
from statewell_server.stores.base import LockBusy, PartialFailure, Rounds, Store, StoreError

_LONGEST_PAUSE_SECONDS = 0.005


def unavailable(error: StoreError) -> Unavailable:
    return Unavailable(f"the server's store failed: {error}", outcome_unknown=error.outcome_unknown)


class _Batch(NamedTuple):
    """A round under way. A lane leaves `live` when it fails, and its jobs that have no outcome go `again`."""

    live: Round
    again: Round
    mode: Mode


class Committer:
    def __init__(
        self,
        queues: Queues,
        store: Store,
        retention: Retention,
        metrics: Metrics,
        clock: Callable[[int], int],
        on_change: Callable[[Draft], None],
    ) -> None:
        self._queues = queues
        self._store = store
        self.retention = retention
        self._metrics = metrics
        self._clock = clock
        self._on_change = on_change
        self._memory = Memory()
        self._complaints = logs.Throttle()

    def work(self, mode: Mode) -> None:
        """Runs rounds until the queues have closed and drained."""
        while self._work_once(mode):  # A thread that waits must not hold on to the last round's values.
            pass

    def _work_once(self, mode: Mode) -> bool:
        if not (taken := self._queues.take(mode)):
            return False
        live, ended = _sorted_out(taken)
        batch = _Batch(dict(live), {}, mode)
        lost = self._run(batch) if live else {}
        # Once they are back in the queues, another thread may give them an outcome.
        ended += [job for jobs in live.values() for job in jobs if job.outcome is not None]
        self._queues.finish(taken, lost, batch.again)
        if ended:
            self._metrics.wait_seconds.observe(time.monotonic() - ended[0].arrived)
            self.answer(ended)
        return True

    def answer(self, jobs: list[Job]) -> None:
        self._metrics.count_operations([(job.request.kind, type(job.outcome)) for job in jobs])
        for job in jobs:
            job.done(job)

    def _run(self, batch: _Batch) -> Round:
        """Sets the outcome of every job that is not to go again. Returns the lanes that lost to another replica."""
        try:
            applied = self._locked_round(batch) if batch.mode is Mode.LOCKED else self._round(self._store, batch)
        except StoreError as error:
            self._drop(batch, {lane.namespace: error for lane in batch.live})
            return {}
        except Exception as error:
            _fail(batch.live.values(), Unavailable(str(logs.fault(error, "a round")), outcome_unknown=True))
            return {}

        for lane, (draft, outcomes, heavy) in applied.items():
            jobs = batch.live[lane]
            for job, outcome in zip(jobs, outcomes, strict=False):
                is_bug = isinstance(outcome, Exception) and not isinstance(outcome, StatewellError)
                job.outcome = logs.fault(outcome, job.request.kind) if is_bug else outcome
            if deferred := jobs[len(outcomes) :]:
                deferred[0].heavy |= heavy
                batch.again[lane] = deferred
            self._metrics.count_tallies(draft.tallies)
            if draft.changes:
                self._on_change(draft)
        lost = {lane: jobs for lane, jobs in batch.live.items() if lane not in applied}
        if lost:
            self._metrics.lost_guards.inc(len(lost))
        return lost

    def _locked_round(self, batch: _Batch) -> dict[Lane, Applied]:
        ((lane, jobs),) = batch.live.items()
        try:
            with self._store.locked(lane.namespace) as rounds:
                # Whoever gave up during the wait for the lock must not find their write made after all.
                if any(job.deadline < time.monotonic() for job in jobs):
                    return {}
                applied = self._round(rounds, batch)
        except LockBusy:
            return {}
        if not applied:  # This store has no lock, so chance must break the tie.
            time.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
        return applied

    def _round(self, store: Rounds, batch: _Batch) -> dict[Lane, Applied]:
        """The lanes that had nothing to commit, or whose commit went through."""
        requests = {lane: [job.request for job in jobs] for lane, jobs in batch.live.items()}
        recalled = {
            lane: found
            for lane in (requests if batch.mode is Mode.WRITE else ())
            if (found := self._memory.recall(lane.namespace, requests[lane]))
        }
        applied = self._apply(store, batch, requests, recalled)
        commits = {lane.namespace: commit for lane, done in applied.items() if (commit := done.draft.commit())}
        for lane, found in recalled.items():
            if commit := commits.get(lane.namespace):
                commit.presumption = found.presumption()
        won = self._commit(store, batch, commits) if commits else set()

        for lane in requests:
            commit = commits.get(lane.namespace)
            if commit and lane.namespace not in won:
                self._memory.forget(lane.namespace)
                del applied[lane]
            elif commit and lane.writes:
                self._memory.note_commit(lane.namespace, commit)
            elif lane in recalled:  # Only a commit could have shown that memory was right.
                self._memory.doubt(lane.namespace)
                applied.pop(lane, None)
            if lane in recalled and lane not in applied and lane in batch.live:
                batch.again[lane] = batch.live.pop(lane)  # That is no sign of a rival, so it counts as no loss.
        return applied

    def _commit(self, store: Rounds, batch: _Batch, commits: dict[str, Commit]) -> set[str]:
        started = time.monotonic()
        try:
            won = store.commit(commits)
        except PartialFailure as failure:
            won = failure.rest
            self._drop(batch, failure.failures)
        self._metrics.commit_seconds.observe(time.monotonic() - started)
        self._metrics.batch_size.observe(sum(map(len, batch.live.values())))
        return won

    def _apply(
        self, store: Rounds, batch: _Batch, requests: dict[Lane, list[Request]], recalled: dict[Lane, Recalled]
    ) -> dict[Lane, Applied]:
        allowance = Allowance(light=batch.mode.is_light)
        wanted = {lane.namespace: wanted_by(each) for lane, each in requests.items()}
        snapshots, origin = {lane.namespace: found.snapshot for lane, found in recalled.items()}, 0
        if unknown := {lane: each for lane, each in requests.items() if lane not in recalled}:
            snapshots |= self._read(store, batch, unknown, wanted, allowance)
            origin = self._origin(store, batch, snapshots)

        applied = {}
        for lane in list(batch.live):
            snapshot = snapshots[lane.namespace]
            snapshot.now = self._clock(snapshot.now)
            read = partial(_read_more, store, lane.namespace, snapshot.revision)
            draft = Draft(lane.namespace, wanted[lane.namespace], snapshot, self.retention, read, allowance)
            try:
                applied[lane] = apply_round(draft, requests[lane], origin)
            except RoundAbandoned as abandoned:
                if isinstance(abandoned.__cause__, StoreError):
                    self._drop(batch, {lane.namespace: abandoned.__cause__})
        return applied

    def _read(
        self,
        store: Rounds,
        batch: _Batch,
        requests: dict[Lane, list[Request]],
        wanted: dict[str, Wanted],
        allowance: Allowance,
    ) -> dict[str, Snapshot]:
        unread = {lane.namespace: wanted[lane.namespace] for lane in requests}
        allowance.share_out(unread.values())
        try:
            snapshots = store.read(unread)
        except PartialFailure as failure:
            snapshots = failure.rest
            self._drop(batch, failure.failures)
        more = {}
        for lane, each in requests.items():
            if snapshot := snapshots.get(lane.namespace):
                if lane.writes:
                    self._memory.note_read(lane.namespace, each, snapshot)
                if names := foreseen_by(each, snapshot):
                    more[lane.namespace] = Wanted(names)
        if more:
            allowance.share_out(more.values())
            _read_ahead(store, more, wanted, snapshots)
        return snapshots

    def _origin(self, store: Rounds, batch: _Batch, snapshots: dict[str, Snapshot]) -> int:
        """Where new namespaces start counting, if there are any."""
        new = [lane.namespace for lane in batch.live if lane.writes and not snapshots[lane.namespace].revision]
        try:
            return store.read({ORIGIN: Wanted()})[ORIGIN].revision if new else 0
        except PartialFailure as failure:
            self._drop(batch, dict.fromkeys(new, failure))
            return 0

    def _drop(self, batch: _Batch, failures: Mapping[str, StoreError]) -> None:
        """Fails some lanes and takes them out of the round, so that one dead node of a cluster stops no other."""
        self._metrics.store_errors.inc()
        for lane in [lane for lane in batch.live if lane.namespace in failures]:
            error, jobs = failures[lane.namespace], batch.live.pop(lane)
            self._complaints.warn("a round failed: %s", str(error))
            # What needs no room must not fail for the company that it had.
            spared = [job for job in jobs if error.is_full and _may_go_alone(job)]
            for job in spared:
                job.alone, job.request = True, job.request.frugal()
            if spared:
                batch.again[lane] = spared
            _fail([[job for job in jobs if job not in spared]], unavailable(error))


def _may_go_alone(job: Job) -> bool:
    operation = job.request.operation
    return (operation.reclaims or not operation.writes) and not (job.alone or job.follows)


def _read_ahead(
    store: Rounds, more: Mapping[str, Wanted], wanted: Mapping[str, Wanted], snapshots: Mapping[str, Snapshot]
) -> None:
    """Adds to the snapshots. Where one has moved on, or cannot be read, its rule finds out when it asks for itself."""
    try:
        found = store.read(more)
    except PartialFailure as failure:
        found = failure.rest
    for namespace, addition in found.items():
        if addition.revision == (snapshot := snapshots[namespace]).revision:
            snapshot.left_out |= {name: size for name, size in addition.left_out.items() if name not in snapshot.rows}
            snapshot.rows = addition.rows | snapshot.rows
            wanted[namespace].names += more[namespace].names


def _read_more(store: Rounds, namespace: str, revision: int, wanted: Wanted) -> Snapshot:
    """Every commit raises the revision, so rows that are read at the same one belong to the same snapshot."""
    try:
        snapshot = store.read({namespace: wanted})[namespace]
    except StoreError as error:
        raise RoundAbandoned from error
    if snapshot.revision != revision:
        raise RoundAbandoned
    return snapshot


def _sorted_out(taken: Round) -> tuple[Round, list[Job]]:
    """The jobs to run, and those whose deadline has passed. The rest have gone back to an outlet that is full."""
    now, live, late = time.monotonic(), Round(), list[Job]()
    for lane, jobs in taken.items():
        for job in jobs:
            if job.deadline < now:
                late.append(job)
            elif not (job.outlet and job.outlet.is_full and job.outlet.hold(job)):
                live.setdefault(lane, []).append(job)
    if late:
        _fail([late], Unavailable("the call's deadline passed while it waited for the store"))
    return live, late


def _fail(groups: Iterable[list[Job]], error: StatewellError) -> None:
    for jobs in groups:
        for job in jobs:
            job.outcome = error
