"""Pollers beside the workload, in a process that gets SIGKILL again and again, and the checkers of what they handle."""

import contextlib
import random
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path

from tests.faults.poller_worker import GROUP
from tests.support.processes import Process, environment, scratch_folder, wait_until

_CALLS = ["poll", "follow", "diff"]


class Pollers:
    def __init__(self, folder):
        self.kills, self.size = 0, 0
        self.violations = defaultdict(list)
        self._folder = folder

    def grow(self):
        self.size += 60
        (self._folder / "next").write_text(str(self.size))
        (self._folder / "next").rename(self._folder / "size")

    def lines(self, call):
        with contextlib.suppress(FileNotFoundError):
            return [tuple(line.split(" ", 1)) for line in (self._folder / call).read_text().splitlines()]
        return []

    def have_caught_up(self):
        return all(("done", str(self.size)) in self.lines(call) for call in _CALLS)

    def check(self, call):
        lines = self.lines(call)
        handled = Counter((word, int(number)) for word, number in lines if word in ("added", "removed"))
        first = self.size // 4 if call == "diff" else 0
        added, removed = ({number for word, number in handled if word == kind} for kind in ("added", "removed"))
        if lost := (set(range(first, self.size)) - added) | (added - removed) & set(range(first)):
            self.violations["no_item_lost"].append(f"{call} lost {sorted(lost)[:10]}")
        if alive := [number for number in removed if number >= first]:
            self.violations["no_false_removal"].append(f"{call} removed {alive[:10]}")
        repeats = handled.total() - len(handled)
        if repeats > (allowed := GROUP * (self.kills + sum(word == "interrupted" for word, _ in lines))):
            self.violations["bounded_repeats"].append(f"{call} repeated {repeats} items, where {allowed} are allowed")
        for word, error in lines:
            if word not in ("added", "removed", "done", "unfinished", "interrupted"):
                self.violations["no_other_error"].append(f"{call}: {word} {error}")


@contextlib.contextmanager
def running(addresses, seed):
    """Leave the block with all replicas well, and the checks are done."""
    chance, stopping = random.Random(seed), threading.Event()
    with scratch_folder() as folder:
        (pollers := Pollers(folder)).grow()
        command = [sys.executable, "-P", Path(__file__).with_name("poller_worker.py"), folder]
        with Process(command, lambda: True, env=environment(STATEWELL_ADDRESS=",".join(addresses))) as worker:

            def torment():
                while not stopping.wait(chance.uniform(0.1, 1)):
                    before = len(pollers.lines(call := chance.choice(_CALLS)))
                    pollers.grow()
                    while len(pollers.lines(call)) < before + GROUP + 5 and not stopping.wait(0.01):
                        pass
                    worker.kill()
                    pollers.kills += 1
                    worker.start()

            (tormentor := threading.Thread(target=torment)).start()
            try:
                yield pollers
            finally:
                stopping.set()
                tormentor.join()
            try:
                wait_until(pollers.have_caught_up, 60, "the pollers to end their scans")
            except AssertionError as error:
                pollers.violations["every_scan_ends"].append(str(error))
        for call in _CALLS:
            pollers.check(call)
