"""Random sequences of calls, against a model that shares no code with the server."""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from statewell import Conflict

KEYS = st.sampled_from(["a", "a%", "b"])
IDS = st.sampled_from(["1", "2", "3"])
NUMBERS = st.integers(-3, 3)
# The clock moves by whole hours and ttls end on the half hour, so real time never decides.
TTLS = st.sampled_from([None, 30, 90])
NEVER = float("inf")


class Machine(RuleBasedStateMachine):
    def __init__(self, server, state, namespace):
        super().__init__()
        self.server, self.state, self.where = server, state, {"namespace": namespace}
        self.minute, self.newest = 0, 0
        self.values = {}  # key: (value, version, expiry)
        self.ids = {}  # (key, id): expiry

    def expiry(self, ttl):
        return self.minute + ttl if ttl else NEVER

    def store(self, key, value, version, expiry):
        assert version > self.newest
        self.newest, self.values[key] = version, (value, version, expiry)

    def version(self, key):
        return self.values[key][1] if key in self.values else 0

    @rule(key=KEYS, value=NUMBERS, ttl=TTLS, expect=st.sampled_from(["any", "current", "absent", "newest"]))
    def set(self, key, value, ttl, expect):
        expected = {"any": None, "current": self.version(key), "absent": 0, "newest": self.newest}[expect]
        options = {"ttl": ttl and f"{ttl}m", "expected_version": expected, **self.where}
        if expected in (None, self.version(key)):
            self.store(key, value, self.state.set(key, value, **options).version, self.expiry(ttl))
        else:
            with pytest.raises(Conflict) as conflict:
                self.state.set(key, value, **options)
            assert conflict.value.current_version == self.version(key)

    @rule(key=KEYS, value=NUMBERS, ttl=TTLS)
    def advance(self, key, value, ttl):
        result = self.state.advance(key, value, ttl=ttl and f"{ttl}m", **self.where)
        assert result.advanced == (key not in self.values or value > self.values[key][0])
        if result.advanced:
            self.store(key, value, result.version, self.expiry(ttl))
        elif ttl:
            self.values[key] = (*self.values[key][:2], self.expiry(ttl))
        assert (result.value, result.version) == self.values[key][:2]

    @rule(key=KEYS, by=NUMBERS, ttl=TTLS)
    def increment(self, key, by, ttl):
        value, _, expiry = self.values.get(key, (0, 0, self.expiry(ttl)))
        result = self.state.increment(key, by, ttl=ttl and f"{ttl}m", **self.where)
        assert result.value == value + by
        self.store(key, value + by, result.version, expiry)

    @rule(key=KEYS)
    def delete(self, key):
        deleted = self.state.delete(key, **self.where).deleted
        assert deleted or not (key in self.values or any(name == key for name, _ in self.ids))
        self.values.pop(key, None)
        self.ids = {pair: expiry for pair, expiry in self.ids.items() if pair[0] != key}

    @rule(key=KEYS, ids=st.lists(IDS, max_size=4), ttl=TTLS, renew=st.booleans())
    def seen_many(self, key, ids, ttl, renew):
        expected = []
        for id in ids:
            expected.append((key, id) not in self.ids)
            if expected[-1] or renew:
                self.ids[key, id] = self.expiry(ttl)
        assert self.state.seen_many(key, ids, ttl=ttl and f"{ttl}m", renew=renew, **self.where).was_new == expected

    @rule(key=KEYS, id=IDS)
    def forget(self, key, id):
        assert self.state.forget(key, [id], **self.where).forgotten == (self.ids.pop((key, id), None) is not None)

    @rule(key=KEYS, id=IDS)
    def fail_a_transaction(self, key, id):
        with pytest.raises(Conflict):
            self.state.transaction(**self.where).delete(key).seen(key, id).set(key, 9).check(key, 0).commit()

    @rule(sweep=st.booleans())
    def pass_an_hour(self, sweep):
        self.server.clock.advance("1h")
        self.minute += 60
        self.values = {key: held for key, held in self.values.items() if held[2] > self.minute}
        self.ids = {pair: expiry for pair, expiry in self.ids.items() if expiry > self.minute}
        if sweep:
            self.server.sweep()

    # A rule, not an invariant: reading removes what has expired, which the other rules must meet too.
    @rule()
    def list(self):
        listed = [(entry.key, entry.value, entry.version) for entry in self.state.list(**self.where)]
        assert listed == [(key, *self.values[key][:2]) for key in sorted(self.values)]

    def teardown(self):
        self.list()


def test_server_agrees_with_the_model(server, state, namespace):
    runs = itertools.count()
    run_state_machine_as_test(
        lambda: Machine(server, state, f"{namespace}-{next(runs)}"),
        settings=settings(max_examples=12, stateful_step_count=30),
    )
