"""A poller on a hostile source, with a death at any step, and the checks of its promises. It is seeded."""

import contextlib
import random
from datetime import timedelta

import statewell
from tests.faults.sources import LOOKBACK, PAGE, World
from tests.support.mortal import Mortal

_ORDERS = {
    "ascending": lambda row: [row["at"], row["id"]],
    "newest first": lambda row: [[-ord(character) for character in row["at"]], row["id"]],
    "shuffled": lambda row: [row["id"] * 7919 % 101, row["id"]],
}
SHAPES = ["poll ascending without tokens", *(f"poll {order}" for order in _ORDERS), "follow", "diff"]
_ROUGH_RUNS = 25
_RUNS_FOR_A_SCAN = 100


class Violation(AssertionError):
    pass


class Poisoned(Exception):
    pass


class Simulation:
    """The handler copies records into `copy`, blindly, so a retry that came after something newer would show."""

    def __init__(self, server, shape, seed):
        self.server, self.shape = server, shape
        self.chance = chance = random.Random(f"{shape} {seed}")
        self.world = World(chance, server.clock)
        self.state = server.client(namespace=f"{shape} {seed}")
        self.mortal = Mortal(self.state, self.world, self._risk)
        self.copy, self.handled, self.falsely_removed = {}, set(), set()
        self.rough = True
        self.deaths = self.repeats = self.interruptions = 0
        self.options = {
            "id": lambda row: row["id"],
            "flush_every": chance.randint(1, 6),
            "max_attempts": 3,
            "hold": "1h",
        }
        if chance.random() < 0.3:
            self.options["budget"] = "30s"
        self.batches = chance.random() < 0.5

    def run(self):
        for _ in range(_ROUGH_RUNS):
            for _ in range(self.chance.randrange(4)):
                self._stir()
            self._one_run()
            if self.chance.random() < 0.3:
                self.server.sweep()
        self.rough = False
        self.world.publish()
        self._finish_scans()
        if self.falsely_removed:
            raise Violation(f"records {self.falsely_removed} were falsely removed")
        self._check_nothing_is_lost({failed.id for failed in self.state.pollers.failed("job")})
        poison, self.world.poison = self.world.poison, set()
        self.state.pollers.retry("job")
        self._finish_scans()
        self._check_nothing_is_lost(set())
        self._check_repeats(len(poison))
        self.state.close()

    def _finish_scans(self):
        for _ in range(2):  # The one that is open began before the last changes.
            if not any(self._one_run() for _ in range(_RUNS_FOR_A_SCAN)):
                raise Violation("a scan does not end")

    def _check_nothing_is_lost(self, failed):
        shown = self.world.shown
        if lost := [id_ for id_ in (shown.keys() | self.copy.keys()) - failed if shown.get(id_) != self.copy.get(id_)]:
            raise Violation(f"lost: the source has {shown.get(lost[0])}, and the copy {self.copy.get(lost[0])}")

    def _check_repeats(self, poisoned):
        group = self.options["flush_every"]
        allowed = self.deaths * group
        if self.shape == "follow":  # What follows the last token comes again.
            allowed = (self.deaths + self.interruptions) * PAGE + self.world.replayed
        elif self.shape == "diff":  # A record may be removed that the handler never took.
            allowed += self.interruptions * group + poisoned
        if self.repeats > allowed:
            raise Violation(f"{self.repeats} repeats, where {allowed} are allowed")

    def _stir(self):
        self.world.stir(removes=self.shape == "diff")

    def _risk(self):
        if self.rough and self.chance.random() < 0.015:
            self.deaths += 1
            self.mortal.die()

    def _between_pages(self):
        self._risk()
        if self.rough and self.chance.random() < 0.5:
            self._stir()
        if self.rough and self.chance.random() < 0.03:
            raise ConnectionError

    def _one_run(self):
        """Tells whether the scan ended."""
        self.world.advance(timedelta(seconds=5))
        handler = {"handle_batch": self._handle} if self.batches else {"handle": lambda item: self._handle([item])}
        expected = (ConnectionError, Poisoned, statewell.StartOver, statewell.TooManyRemoved)
        with self.mortal.life(), contextlib.suppress(*expected):
            return self._call(self.chance.randint(1, 4), self.options | handler).done
        return False

    def _call(self, quota, options):
        world, between = self.world, self._between_pages
        if self.shape == "follow":
            return self.state.follow("job", lambda token: world.feed(token, quota, between), **options)
        if self.shape == "diff":

            def listing(resume=None):
                if self.rough and not resume and self.chance.random() < 0.1:
                    return []  # An outage.
                return world.pages(world.shown.values, _ORDERS["shuffled"], resume, quota, between)

            return self.state.diff("job", listing, **options)
        order = next(order for order in _ORDERS if order in self.shape)

        def changes(since, resume=None):
            def rows():
                return [row for row in world.shown.values() if row["at"] >= since]

            return world.pages(rows, _ORDERS[order], resume, quota, between, tokens="without" not in self.shape)

        options |= {"cursor": lambda row: row["at"], "fingerprint": lambda row: row["revision"]}
        return self.state.poll(
            "job", changes, start=world.start, lookback=LOOKBACK, ascending=order == "ascending", **options
        )

    def _handle(self, batch):
        changes = [(each.id, each.item) if self.shape == "diff" else (each["id"], each) for each in batch]
        if any(row and row["revision"] in self.world.poison for _, row in changes):
            raise Poisoned
        if self.rough and self.chance.random() < 0.02:
            self.interruptions += 1
            raise statewell.RetryLater(5)
        for id_, row in changes:
            self._risk()
            if row:
                self.repeats += row["revision"] in self.handled
                self.handled.add(row["revision"])
                self.copy[id_] = row
            elif id_ in self.world.ever_removed:
                self.repeats += not self.copy.pop(id_, None)
            else:
                self.falsely_removed.add(id_)
            self._risk()
