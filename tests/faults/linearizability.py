"""Looks for one order of all calls that respects real time, and in which the model gives every result.

In general that is a search of exponential size. Here the change log dictates the order of the changes, and
no choice that remains ever has to be undone:

- A call that changes no value goes in as soon as it fits. That can only let later calls in sooner.
- A change can be the work of only one call, except for a bare delete. Those on one key are all alike, so
  the one that ended first goes first.
"""

import math
from collections import deque

from tests.faults.history import FAILED, FENCED_OFF, UNKNOWN
from tests.faults.model import Model


class Search:
    def __init__(self, history):
        calls = [call for call in history.calls if call.result not in (FAILED, FENCED_OFF)]
        self._upcoming = deque(sorted(calls, key=lambda call: call.start))
        self._answered, self._unknown = [], []
        self._told_new = set(new_ids(calls))
        self._log, self._position = history.log, 0
        self._model = Model()

    def obstacle(self):
        """None if there is such an order."""
        while self._step():
            pass
        following = self._log[self._position] if self._position < len(self._log) else None
        if self._answered:
            call = self._answered[0]
            return (
                f"no order explains {call}: after {self._position} changes the model gives "
                f"{self._attempt(call).result}, and the log goes on with {following}"
            )
        return following and f"no call explains {following}"

    def _step(self):
        self._admit()
        writer = None
        for call in self._answered:
            attempt = self._attempt(call)
            if attempt.result == call.result:
                if not attempt.changes:
                    return self._place(call, attempt, self._answered)
                if not writer and self._is_next(attempt):
                    writer = call, attempt
        if writer:
            return self._place(*writer, self._answered)
        return self._position < len(self._log) and (self._expire() or self._place_unknown())

    def _admit(self):
        """Lets in the calls that may come next: those that started before any other that is left had ended."""
        horizon = self._answered[0].end if self._answered else math.inf
        while self._upcoming and self._upcoming[0].start <= horizon:
            call = self._upcoming.popleft()
            if call.result != UNKNOWN:
                self._answered.append(call)
                horizon = min(horizon, call.end)
            elif any(action.name != "seen" for action in call.actions):
                self._unknown.append(call)
            elif call.actions[0].argument not in self._told_new:
                # The log cannot tell whether it happened, but no other call's result needs it not to have.
                self._model.accept(self._attempt(call))
        self._answered.sort(key=lambda call: call.end)

    def _expire(self):
        change = self._log[self._position]
        expired = change.kind == "expire" and self._model.expire(change.key)
        self._position += expired
        return expired

    def _place_unknown(self):
        for call in reversed(self._unknown):
            attempt = self._attempt(call)
            if attempt.changes and self._is_next(attempt):
                return self._place(call, attempt, self._unknown)
        return False

    def _attempt(self, call):
        return self._model.attempt(call.actions, (change.version for change in self._next(len(call.actions))))

    def _is_next(self, attempt):
        return attempt.changes == self._next(len(attempt.changes))

    def _next(self, count):
        return self._log[self._position : self._position + count]

    def _place(self, call, attempt, waiting):
        waiting.remove(call)
        self._model.accept(attempt)
        self._position += len(attempt.changes)
        return True


def new_ids(calls):
    """The ids that callers were told are new, once for each time."""
    return [action.argument for call in calls for action, new in call.answers() if action.name == "seen" and new]
