"""A namespace as the manual describes it, one call at a time. It shares no code with the server."""

from typing import Any, NamedTuple

from tests.faults.history import Change, Conflict


class Value(NamedTuple):
    value: Any = None
    version: int = 0
    expires: bool = False


ABSENT = Value()


class Model:
    def __init__(self):
        self.values = {}
        self.ids = set()

    def attempt(self, actions, versions):
        """What a call would do now. The manual does not say which versions come next, so `versions` does."""
        return Attempt(self, actions, versions)

    def accept(self, attempt):
        self.values = attempt.values
        self.ids |= attempt.ids

    def expire(self, key):
        """Drops a value if it has a time to live, and tells whether it had."""
        return self.values.get(key, ABSENT).expires and bool(self.values.pop(key))


class Attempt:
    def __init__(self, model, actions, versions):
        self._model, self._versions = model, versions
        self._reset()
        for action in actions:
            current = self.values.get(action.key, ABSENT)
            if action.expected_version not in (None, current.version):
                self._reset()
                self.result = Conflict(current.version)
                return
            self.result.append(getattr(self, action.name)(action, current))

    def get(self, action, current):
        return current.value, current.version

    def check(self, action, current):
        return current.version

    def list(self, action, current):
        return [(key, *stored[:2]) for key, stored in sorted(self.values.items()) if key.startswith(action.key)]

    def set(self, action, current):
        return self._write(action.key, action.argument, action.expires)

    def advance(self, action, current):
        if current.version and current.value >= action.argument:
            return current.value, current.version, False
        return action.argument, self._write(action.key, action.argument), True

    def increment(self, action, current):
        total = (current.value or 0) + action.argument
        return total, self._write(action.key, total)

    def delete(self, action, current):
        if current.version:
            self.values = {key: stored for key, stored in self.values.items() if key != action.key}
            self.changes.append(Change(next(self._versions, 0), action.key, "delete"))
        return current.version > 0

    def seen(self, action, current):
        was_new = action.argument not in self._model.ids and action.argument not in self.ids
        self.ids.add(action.argument)
        return was_new

    def _write(self, key, value, expires=False):
        version = next(self._versions, 0)
        self.values = {**self.values, key: Value(value, version, expires)}
        self.changes.append(Change(version, key, "set", value))
        return version

    def _reset(self):
        self.values, self.ids, self.changes, self.result = self._model.values, set(), [], []
