import uuid

from tests.support.metrics import metric
from tests.support.processes import together


def present(state, ids):
    return [id for id, new in zip(ids, state.seen_many("s", ids, record=False).was_new, strict=True) if not new]


def test_id_is_new_once_whether_number_or_string(state):
    assert [state.seen("s", id).was_new for id in (7, "7", 8)] == [True, False, True]


def test_uuid_is_the_id_that_it_spells(state):
    assert state.seen_many("s", [id := uuid.uuid4(), str(id)]).was_new == [True, False]


def test_seen_many_answers_in_order_and_a_repeat_is_not_new(state):
    state.seen("s", "b")
    result = state.seen_many("s", ["a", "b", 3, "a", "3"])
    assert (result.was_new, result.new_ids) == ([True, False, True, False, False], ["a", 3])
    assert state.seen_many("s", []).was_new == []


def test_looking_records_nothing(state):
    assert state.seen_many("s", ["a", "a"], record=False).was_new == [True, False]
    assert state.seen("s", "a").was_new


def test_sets_whose_key_and_id_join_alike_keep_apart(state):
    assert all(state.seen(key, id).was_new for key, id in [("a", "bc"), ("ab", "c"), ("a", "1:bc"), ("1:a", "bc")])


def test_racing_callers_find_each_id_new_once(state):
    results = together(8, lambda index: state.seen_many("s", range(index * 10, index * 10 + 40)).new_ids)
    assert sorted(id for ids in results for id in ids) == list(range(110))


def test_ttl_runs_per_id_from_its_first_sighting_unless_renewed(state, clock):
    state.seen_many("s", ["kept", "renewed"], ttl="1h")
    clock.advance("40m")
    state.seen_many("s", ["kept", "later"], ttl="1h")
    assert not state.seen("s", "renewed", ttl="1h", renew=True).was_new
    clock.advance("40m")
    assert present(state, ["kept", "renewed", "later"]) == ["renewed", "later"]
    assert state.seen("s", "kept").was_new


def test_id_is_remembered_for_max_size_later_additions(state):
    state.seen("s", 0, max_size=3)
    for id in (1, 2, 3):
        state.seen("s", id)
    assert present(state, range(4)) == [0, 1, 2, 3]
    state.seen("s", 0, renew=True)
    state.seen("s", 4)
    assert present(state, range(5)) == [0, 2, 3, 4]


def test_request_never_pushes_out_its_own_ids(state):
    state.seen("s", "old", max_size=2)
    ids = ["old", *range(10)]
    assert state.seen_many("s", ids).new_ids == list(range(10))
    assert state.seen_many("s", ids).new_ids == []


def test_forget_drops_only_the_ids_named(state):
    state.seen_many("s", [1, 2, 3])
    assert state.forget("s", [2, "2", 4]).forgotten == 1
    assert present(state, [1, 2, 3]) == [1, 3]


def test_value_and_set_share_a_name_until_delete_drops_both(state):
    state.seen("s", 1)
    assert not state.get("s").found
    state.set("s", "value")
    assert present(state, [1]) == [1]
    assert state.delete("s").deleted
    assert (state.get("s").found, present(state, [1]), state.delete("s").deleted) == (False, [], False)
    assert state.seen("s", 1).was_new
    assert state.delete("s").deleted


def test_sweeping_counts_evicted_ids_and_changes_no_answer(server, state):
    server.sweep()
    before = metric(server, "statewell_evicted_ids_total")
    state.seen_many("s", range(1500), max_size=10)
    state.seen_many("s", ["a", "b"])
    answers = present(state, [*range(1500), "a", "b"])
    server.sweep()
    assert present(state, [*range(1500), "a", "b"]) == answers == [*range(1491, 1500), "a", "b"]
    assert metric(server, "statewell_evicted_ids_total") - before == 1491


def test_ids_may_be_long_or_tuples_in_sets_and_claims(state):
    long = "é" * 32_767
    ids = [long + "a", long + "b", "é" * 512, ("shop", 7), '["shop",7]']
    assert state.seen_many("events", ids).was_new == [True] * 4 + [False]
    assert state.forget("events", ids[:1]).forgotten == 1
    assert [state.seen("events", id_).was_new for id_ in ids[:2]] == [True, False]
    assert [state.once("events", id_, list).ran for id_ in ids * 2] == [True] * 4 + [False] * 6
