import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import statewell
from statewell import CursorMismatch, InvalidArgument
from statewell._contract.json_text import Raw

CASES = Path(__file__).parents[1] / "cases"
CURSORS = json.loads((CASES / "cursors.json").read_text())["cases"]
SPELLINGS = json.loads((CASES / "cursor-spellings.json").read_text())
DURATIONS = json.loads((CASES / "durations.json").read_text())


def test_cursor_cases(state):
    for case in CURSORS:
        key, (*earlier, last), order = case["name"], case["advance"], case.get("order")
        for text in earlier:
            state.advance(key, Raw(text), order=order)
        if "last_raises" in case:
            with pytest.raises(getattr(statewell, case["last_raises"])):
                state.advance(key, Raw(last), order=order)
        else:
            assert state.advance(key, Raw(last), order=order).value_json == case["result"], key
        assert (state.get(key).value_json or None) == case["result"], key


def test_duration_cases(state):
    for text, seconds in DURATIONS["seconds"].items():
        _, entry = state.transaction().set(text, 1, ttl=text).get(text).commit()
        assert entry.expires_at - state.history(text)[-1].time == timedelta(seconds=seconds), text
    for text in DURATIONS["refused"]:
        with pytest.raises(InvalidArgument, match=f'"{text}".*write'):
            state.set("refused", 1, ttl=text)


def test_cursor_that_does_not_move_keeps_its_version_and_renews_only_a_given_ttl(state, clock):
    version = state.advance("c", 5, ttl="1h").version
    expires_at = state.get("c").expires_at
    result = state.advance("c", 4, expected_version=12345)
    assert (result.value, result.version, result.advanced, state.get("c").expires_at) == (5, version, False, expires_at)
    assert state.advance("c", 5, ttl="3h").version == version
    clock.advance("2h")
    assert state.get("c").version == version
    assert state.advance("c", 6).advanced
    assert state.get("c").expires_at is None


def test_key_keeps_its_kind_until_a_set(state):
    state.advance("c", "abc")
    assert state.advance("c", "b00").advanced
    with pytest.raises(CursorMismatch, match=r"holds text \(b00\) but was given a number \(7\)"):
        state.advance("c", 7)
    state.set("c", 1)
    assert state.advance("c", 7).advanced
    state.set("c", {"page": 1})
    with pytest.raises(CursorMismatch, match="not a cursor"):
        state.advance("c", 7)


def test_text_order_stays_with_the_key(state):
    state.advance("c", "100", order="text")
    assert [state.advance("c", value).value for value in ("03/04/2025", "2025-01-01", "99")] == [
        "100",
        "2025-01-01",
        "99",
    ]
    state.advance("n", "100")
    with pytest.raises(CursorMismatch):
        state.advance("n", "99", order="text")


def test_lists_of_different_lengths_do_not_compare(state):
    state.advance("c", ["2025-01-01", 1])
    for other in (["2025-01-02"], "2025-01-02", ["2025-01-02", "x"]):
        with pytest.raises(CursorMismatch):
            state.advance("c", other)


def test_dates_and_decimals_are_sent_as_strings(state):
    assert state.advance("t", date(2025, 3, 1)).value == "2025-03-01"
    assert state.advance("t", datetime(2025, 3, 1, 9, tzinfo=UTC)).value == "2025-03-01T09:00:00+00:00"
    assert state.advance("n", Decimal("1E+3")).value == "1000"
    assert state.advance("l", (date(2025, 3, 1), Decimal("1.50"))).value == ["2025-03-01", "1.50"]


def test_times_as_sources_spell_them_are_instants(state):
    for spelled, meant in SPELLINGS["instants"]:
        before, after = (datetime.fromisoformat(meant) + timedelta(microseconds=step) for step in (-1, 1))
        moved = [state.advance(spelled, value).advanced for value in (before, spelled, meant, after)]
        assert moved == [True, True, False, True], spelled


def test_time_that_cannot_be_read_is_refused_and_a_name_stays_text(state):
    state.advance("text", "a")
    for spelled in SPELLINGS["refused"]:
        for key in ("new", "text"):
            with pytest.raises(InvalidArgument, match=r"does not sort|not a real instant"):
                state.advance(key, spelled)
    with pytest.raises(CursorMismatch):
        state.advance("text", "20250301T100000Z")
    for name in SPELLINGS["text"]:
        assert [state.advance(name, value).value for value in (name, "z")] == [name, "z"]


def test_texts_whose_numbers_sort_wrongly_need_an_order(state):
    for first, second in SPELLINGS["natural"]:
        state.advance(first, first)
        with pytest.raises(InvalidArgument, match=r'order="natural".*order="text"'):
            state.advance(first, second)
        assert not state.advance(first, second, order="text").advanced
        assert state.advance(first, second, order="natural").advanced
        assert state.advance(first, first).value == second


def test_each_part_of_a_list_may_have_its_own_order(state):
    order = [None, "natural"]
    state.advance("c", ["2025-03-01T12:00:00+02:00", "a-9"], order=order)
    assert state.advance("c", ["2025-03-01T10:00:00Z", "a-10"], order=order).advanced
