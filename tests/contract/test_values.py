from datetime import timedelta

import pytest

import statewell
from statewell import Conflict, InvalidArgument
from tests.support.processes import together


def test_absent_key_gives_the_default_at_version_0(state):
    entry = state.get("k", default={"page": 1})
    assert (entry.value, entry.version, entry.found, entry.expires_at) == ({"page": 1}, 0, False, None)


@pytest.mark.parametrize(
    "value", [None, False, "", 2**63 - 1, -0.5, 'é\0"\\\ud800', {"a": [1, {"b": None}]}], ids=ascii
)
def test_value_comes_back_as_it_was_stored(state, value):
    version = state.set("k", value).version
    entry = state.get("k", default="absent")
    assert (entry.value, entry.version, entry.found) == (value, version, True)


def test_namespaces_keep_apart(state, namespace):
    state.set("k", 1)
    state.set("k", 2, namespace=namespace + "-other")
    assert (state.get("k").value, state.get("k", namespace=namespace + "-other").value) == (1, 2)


def test_stale_version_fails_and_names_the_current_one(state):
    first = state.set("k", 1).version
    second = state.set("k", 2, expected_version=first).version
    for stale in (first, 0):
        with pytest.raises(Conflict) as conflict:
            state.set("k", 3, expected_version=stale)
        assert conflict.value.current_version == second > first
    assert state.get("k").value == 2


def test_stale_version_fails_after_delete_and_create(state):
    old = state.set("k", 1).version
    assert state.delete("k").deleted
    assert state.set("k", 1, expected_version=0).version > old
    with pytest.raises(Conflict):
        state.set("k", 2, expected_version=old)


def test_delete_can_expect_a_version(state):
    version = state.set("k", 1).version
    with pytest.raises(Conflict):
        state.delete("k", expected_version=version + 1)
    assert state.delete("k", expected_version=version).deleted
    assert not state.delete("k", expected_version=0).deleted


def test_set_without_a_ttl_removes_the_expiry(state, clock):
    state.set("k", 1, ttl=timedelta(hours=1))
    assert abs(state.get("k").expires_at - clock.now() - timedelta(hours=1)) < timedelta(minutes=1)
    state.set("k", 2)
    clock.advance("2h")
    assert (state.get("k").value, state.get("k").expires_at) == (2, None)


def test_expired_key_is_absent_for_every_operation(state, clock):
    keys = ["get", "create", "stale", "advance", "delete", "increment", "update", "check", "list"]
    versions = {key: state.set(key, 100, ttl="1h").version for key in keys}
    clock.advance("61m")
    assert not state.get("get").found
    assert state.set("create", 1, expected_version=0).version > max(versions.values())
    with pytest.raises(Conflict):
        state.set("stale", 1, expected_version=versions["stale"])
    assert state.advance("advance", 1).value == 1
    assert not state.delete("delete").deleted
    assert state.increment("increment").value == 1
    assert state.update("update", lambda n: n + 1, default=0).value == 1
    assert state.transaction().check("check", 0).commit()[0].version == 0
    assert list(state.list("list")) == []


def test_one_of_32_racing_creators_wins(state):
    def create(index):
        try:
            return state.set("k", index, expected_version=0) is not None
        except Conflict:
            return False

    won = together(32, create)
    assert won.count(True) == 1
    assert state.get("k").value == won.index(True)


def test_compare_and_set_loops_lose_no_update(state):
    together(6, lambda index: [state.update("k", lambda v: [*v, index], default=[]) for _ in range(4)])
    assert sorted(state.get("k").value) == sorted(list(range(6)) * 4)


def test_list_is_in_byte_order_and_takes_its_prefix_literally(state):
    keys = [
        "a",
        "a%",
        "a%b",
        "a_",
        "a\\",
        "a\\b",
        "aB",
        "ab",
        "b",
        "é",
        "\ud7ff1",
        "\ue000",
        "😀",
        "\U0010ffff",
        "\U0010ffffz",
    ]
    batch = state.batch()
    for key in reversed(keys):
        batch.set(key, key)
    batch.seen("a set", 1).commit()
    for prefix in ["", "a", "a%", "a_", "a\\", "%", "_", "\ud7ff", "\U0010ffff"]:
        expected = sorted((key for key in keys if key.startswith(prefix)), key=str.encode)
        assert [entry.key for entry in state.list(prefix)] == expected


def test_list_pages_by_count(state):
    keys = [f"k{index:04}" for index in range(1200)]
    for part in (keys[:600], keys[600:]):
        batch = state.batch()
        for key in part:
            batch.set(key, 0)
        batch.commit()
    assert [entry.key for entry in state.list("k")] == keys


def test_list_pages_by_size(state):
    for key in ("k", "k1", "k2"):
        state.set(key, key * (1_900_000 // len(key)))
    assert [(entry.key, len(entry.value)) for entry in state.list("k")] == [(k, 1_900_000) for k in ("k", "k1", "k2")]


def test_batch_actions_stand_alone_and_run_in_order(state, namespace):
    written, conflict, invalid, elsewhere, read = (
        state.batch()
        .set("k", "one")
        .set("k", "two", expected_version=0)
        .increment("k")
        .set("k", "three", namespace=namespace + "-other")
        .get("k")
        .commit()
    )
    assert (type(conflict), type(invalid), type(elsewhere)) == (Conflict, InvalidArgument, statewell.Version)
    assert (read.value, read.version) == ("one", written.version)


def test_result_is_neither_true_nor_false(state):
    with pytest.raises(TypeError, match="was_new"):
        bool(state.seen("s", 1))


def test_version_that_a_failed_transaction_named_is_not_used_again(state):
    with pytest.raises(Conflict) as conflict:
        state.transaction().set("k", 1).check("k", 0).commit()
    assert state.set("k", 2).version > conflict.value.current_version


def test_value_can_be_kept_out_of_history(state):
    with state.watch() as watch:
        state.set("secret", "hunter2", ttl="1h", history=False)
        assert next(watch).value == state.get("secret").value == "hunter2"
    assert [(change.kind, change.value) for change in state.history("secret")] == [("set", None)]
