"""One checker for each guarantee in docs/reference/guarantees.md. Each takes a History, and yields its violations."""

import bisect
import itertools
from collections import Counter

from tests.faults.history import FENCED_OFF, Change
from tests.faults.linearizability import Search, new_ids


def linearizability(history):
    if obstacle := Search(history).obstacle():
        yield obstacle


def no_acknowledged_write_lost(history):
    logged = set(history.log)
    for call, change in _acknowledged(history):
        if change not in logged:
            yield f"{change} is not in the log, although {call} was answered"
    latest = {change.key: change for change in history.log if change.version <= history.values_version}
    expected = {key: (change.value, change.version) for key, change in latest.items() if change.kind == "set"}
    if history.values != expected:
        yield f"the values at the end are {history.values}, but the log leads to {expected}"
    for id_ in sighted_ids(history) - history.ids:
        yield f"id {id_} was seen, and has been forgotten"


def no_write_applied_twice(history):
    written = {action.argument for call in history.calls for action in call.actions if action.name == "set"}
    for value, count in Counter(change.value for change in history.log if change.value in written).items():
        if count > 1:
            yield f"one call set {value}, and it was set {count} times"


def no_id_new_twice(history):
    for id_, count in Counter(new_ids(history.calls)).items():
        if count > 1:
            yield f"id {id_} was new {count} times"


def rising_versions(history):
    grants = [(change.version, call.start, call.end) for call, change in _acknowledged(history)]
    grants += [hold[:3] for hold in history.holds]
    latest_start = 0
    for (version, start, _), (above, _, end) in itertools.pairwise(sorted(grants)):
        latest_start = max(latest_start, start)
        if version == above:
            yield f"version {version} was given twice"
        elif end < latest_start:
            yield f"version {above} was given before a call began that got a lower one"


def fenced_writes(history):
    holds = {hold.token: hold for hold in history.holds}
    tokens = sorted(holds)
    for earlier, later in itertools.pairwise(tokens):
        if holds[later].end < holds[earlier].safe_until:
            yield f"the lease went to {holds[later]} while {holds[earlier]} had it"
    versions = {change.value: change.version for change in history.log}
    for call in (call for call in history.calls if call.fence):
        if version := versions.get(call.actions[0].argument):
            if tokens[bisect.bisect(tokens, version) - 1] != call.fence:
                yield f"{call} took effect at version {version}, when the lease had passed to another"
        elif call.result == FENCED_OFF and call.end < holds[call.fence].safe_until:
            yield f"{call} was refused while its lease was held"


def no_watch_gap(history):
    for watch in history.watches:
        expected = (change for change in history.log if change.key.startswith(watch.prefix))
        for given, due in itertools.zip_longest(watch.changes, expected):
            if given != due:
                yield f"a watch of {watch.prefix!r} gave {given} where the log has {due}"
                break


def no_other_error(history):
    yield from history.surprises


CHECKERS = [
    linearizability,
    no_acknowledged_write_lost,
    no_write_applied_twice,
    no_id_new_twice,
    rising_versions,
    fenced_writes,
    no_watch_gap,
    no_other_error,
]


def violations(*histories):
    """By the name of the checker, for those that found any."""
    found = {check.__name__: [text for history in histories for text in check(history)] for check in CHECKERS}
    return {name: texts for name, texts in found.items() if texts}


def sighted_ids(history):
    return {action.argument for call in history.calls for action, _ in call.answers() if action.name == "seen"}


def _acknowledged(history):
    """Each call with each change whose version it was told. A delete is told none."""
    for call in history.calls:
        for action, result in call.answers():
            if action.name == "set":
                yield call, Change(result, action.key, "set", action.argument)
            elif action.name == "increment" or (action.name == "advance" and result[2]):
                yield call, Change(result[1], action.key, "set", result[0])
