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
    allowance: Allowance
    requests: dict[Lane, list[Request]]
    wanted: dict[str, Wanted]

    @classmethod
    def of(cls, live: Round, mode: Mode) -> _Batch:
        requests = {lane: [job.request for job in jobs] for lane, jobs in live.items()}
        wanted = {lane.namespace: wanted_by(each) for lane, each in requests.items()}
        return cls(dict(live), {}, mode, Allowance(light=mode.is_light), requests, wanted)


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
        batch = _Batch.of(live, mode)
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
        requests = batch.requests
        first, *others = requests
        lone = first if first.writes and not others else None
        if lone and batch.mode.is_light and (recalled := self._memory.recall(lone.namespace, requests[lone])):
            return self._round_from_memory(store, batch, lone, recalled)

        snapshots = self._read(store, batch)
        origin = self._origin(store, batch, snapshots)
        if lone in batch.live:
            self._memory.note_read(first.namespace, requests[first], snapshots[first.namespace])
        applied = self._apply(store, batch, snapshots, origin)
        commits = {lane.namespace: commit for lane, done in applied.items() if (commit := done.draft.commit())}
        won = self._commit(store, batch, commits) if commits else set()
        for namespace in commits:
            if lone and namespace in won:
                self._memory.note_commit(namespace, commits[namespace])
            else:
                self._memory.doubt(namespace)
        return {lane: done for lane, done in applied.items() if lane.namespace in won or lane.namespace not in commits}

    def _round_from_memory(self, store: Rounds, batch: _Batch, lane: Lane, recalled: Recalled) -> dict[Lane, Applied]:
        """Unless a commit shows that memory was right, the lane goes again with a read. That counts as no loss."""
        applied = self._apply(store, batch, {lane.namespace: recalled.snapshot})
        if applied and (commit := applied[lane].draft.commit()):
            commit.presumption = recalled.presumption()
            if self._commit(store, batch, {lane.namespace: commit}):
                self._memory.note_commit(lane.namespace, commit)
                return applied
        self._memory.doubt(lane.namespace)
        if lane in batch.live:
            batch.again[lane] = batch.live.pop(lane)
        return {}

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
        self, store: Rounds, batch: _Batch, snapshots: dict[str, Snapshot], origin: int = 0
    ) -> dict[Lane, Applied]:
        applied = {}
        for lane in list(batch.live):
            snapshot = snapshots[lane.namespace]
            snapshot.now = self._clock(snapshot.now)
            read = partial(_read_more, store, lane.namespace, snapshot.revision)
            draft = Draft(lane.namespace, batch.wanted[lane.namespace], snapshot, self.retention, read, batch.allowance)
            try:
                applied[lane] = apply_round(draft, batch.requests[lane], origin)
            except RoundAbandoned as abandoned:
                if isinstance(abandoned.__cause__, StoreError):
                    self._drop(batch, {lane.namespace: abandoned.__cause__})
                elif abandoned.__cause__:  # Under a lock it is the driver's own, which the store translates on leaving.
                    raise abandoned.__cause__ from None
        return applied

    def _read(self, store: Rounds, batch: _Batch) -> dict[str, Snapshot]:
        requests, wanted, allowance = batch.requests, batch.wanted, batch.allowance
        allowance.share_out(wanted.values())
        try:
            snapshots = store.read(wanted)
        except PartialFailure as failure:
            snapshots = failure.rest
            self._drop(batch, failure.failures)
        foreseen = {lane.namespace: foreseen_by(requests[lane], snapshots[lane.namespace]) for lane in batch.live}
        if more := {namespace: Wanted(names) for namespace, names in foreseen.items() if names}:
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
    except Exception as error:  # It must pass through the rule that asked, and not count as that one's bug.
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
