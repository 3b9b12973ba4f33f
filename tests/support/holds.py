"""A clock for a client's holds, so that no test sleeps through one."""

import dataclasses
import math
import time

from statewell._contract import durations
from statewell._session.keeper import Keeper
from tests.support.processes import wait_until


class HoldClock:
    """What `client` times its leases and claims by: real time, plus however far it has been moved."""

    def __init__(self, client):
        self._ahead = 0
        self._keeper = Keeper(lambda: time.monotonic() + self._ahead)
        client._session = dataclasses.replace(client._session, keeper=self._keeper)

    def advance(self, duration):
        """Returns once the renewals that this makes due have been answered."""
        self._ahead += durations.seconds(duration)
        now = self._keeper.now()
        self._keeper.wake()
        wait_until(lambda: all(now < due < math.inf for due in list(self._keeper._due.values())))
