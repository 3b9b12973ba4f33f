import uuid

import pytest

from statewell import Difference, InvalidArgument, Resume, RetryLater, TooManyRemoved


class Listing:
    """Its records are pairs of an id and anything."""

    def __init__(self, state):
        self.state, self.failing = state, set()

    def diff(self, records, fetch=None, **options):
        """What one run tells the handler, by id."""
        told = {}

        def handle(difference):
            if difference.id in self.failing:
                raise RuntimeError("the destination refused it")
            told[difference.id] = difference.kind

        pairs = [[id_, value] for id_, value in records.items()]
        self.last = self.state.diff("files", fetch or (lambda: pairs), handle, id=lambda pair: pair[0], **options)
        return told


@pytest.fixture
def listing(state):
    return Listing(state)


def numbered(count):
    return dict.fromkeys(range(count), 0)


def test_handler_is_told_what_was_added_changed_and_removed_with_ids_as_given(state):
    told, ids = [], [7, "8", ("eu", 1), uuid.UUID(int=1), "x" * 65_536]
    for records in ([{"id": id_, "n": 1} for id_ in ids], [{"n": 1, "id": 7}, {"id": "8", "n": 2}]):
        told.clear()
        state.diff("files", records.copy, told.append, id=lambda record: record["id"])
    assert told[0] == Difference("changed", "8", {"id": "8", "n": 2})
    assert set(told[1:]) == {Difference("removed", id_, None) for id_ in ids[2:]}


def test_fingerprint_says_what_counts_as_a_change(listing):
    options = {"fingerprint": lambda pair: pair[1]["etag"]}
    listing.diff({"a": {"etag": 1, "read_at": 1}}, **options)
    assert listing.diff({"a": {"etag": 1, "read_at": 2}}, **options) == {}
    assert (listing.last.repeats, listing.last.cursor) == (1, None)
    assert listing.diff({"a": {"etag": 2}}, **options) == {"a": "changed"}


def test_record_goes_only_once_enough_scans_in_a_row_have_missed_it(listing):
    both, one = numbered(2), numbered(1)
    told = [listing.diff(records, remove_after=2) for records in (both, one, both, one, one, one, both)]
    assert told[1:] == [{}, {}, {}, {1: "removed"}, {}, {1: "added"}]


@pytest.mark.parametrize("remove_after", [1, 2])
@pytest.mark.parametrize(("known", "left"), [(1, 0), (30, 14)])
def test_outage_that_looks_like_an_empty_source_removes_nothing(listing, known, left, remove_after):
    listing.diff(numbered(known))
    for _ in range(remove_after - 1):
        assert listing.diff(numbered(left), remove_after=remove_after) == {}
    with pytest.raises(TooManyRemoved, match=f"{known - left} of its {known}.*max_removed=1"):
        listing.diff(numbered(left), remove_after=remove_after)
    assert listing.diff(numbered(known)) == {}
    assert len(listing.diff(numbered(left), max_removed=1)) == known - left


@pytest.mark.parametrize(("known", "left"), [(11, 1), (30, 15)])
def test_ten_removals_or_half_are_not_too_many(listing, known, left):
    listing.diff(numbered(known))
    assert listing.diff(numbered(left)) == dict.fromkeys(range(left, known), "removed")


def test_scan_that_takes_several_runs_removes_only_at_its_end(listing):
    def fetch(resume=0):
        yield [resume, 0]
        if resume < 2:
            yield Resume(resume + 1)
            raise RetryLater(0)

    listing.diff(numbered(4))
    assert [listing.diff({}, fetch) for _ in range(3)] == [{}, {}, {3: "removed"}]


def test_source_that_fails_halfway_removes_nothing(listing):
    def fetch():
        yield [0, 0]
        raise ConnectionError

    listing.diff(numbered(3))
    with pytest.raises(ConnectionError):
        listing.diff({}, fetch)
    assert listing.diff({1: 0, 2: 0}) == {0: "removed"}


def test_removals_that_were_interrupted_wait_for_a_fresh_scan(listing):
    listing.diff(numbered(3))
    listing.failing = {1, 2}
    with pytest.raises(RuntimeError):
        listing.diff({}, lambda resume=None: [[0, 0], Resume("the end")])
    listing.failing = set()
    assert listing.diff(numbered(2)) == {1: "added", 2: "removed"}


def test_first_scan_may_skip_additions_but_never_changes(listing):
    def unfinished():
        yield ["a", 1]
        raise RetryLater(0)

    assert listing.diff({}, unfinished, first_scan="skip") == {}
    assert listing.diff({"a": 2, "b": 1}, first_scan="skip") == {"a": "changed"}
    assert listing.diff({"a": 2, "b": 1, "c": 1}, first_scan="skip") == {"c": "added"}


def test_failed_difference_is_retried_and_gives_way_to_any_later_one(listing, state):
    listing.diff(dict.fromkeys("abcz", 1))
    listing.failing = set("abcdef")
    listing.diff({"a": 2, "d": 1, "e": 1, "f": 1, "z": 1}, max_attempts=1)
    failed = {each.id: (each.kind, each.item) for each in state.pollers.failed("files")}
    assert (failed["a"], failed["b"], len(failed)) == (("changed", ["a", 2]), ("removed", None), 6)
    listing.failing, now = set(), {"a": 1, "b": 1, "d": 2, "f": 1, "z": 1}
    assert listing.diff(now, max_attempts=1) == {"a": "changed", "b": "added", "d": "added", "e": "removed"}
    assert state.pollers.retry("files") == 2
    assert listing.diff(now, max_attempts=1) == {"c": "removed", "f": "added"}


def test_record_that_cannot_be_read_is_not_taken_for_removed(listing):
    options = {"fingerprint": lambda pair: 1 / pair[1], "on_error": lambda item, error: True}
    listing.diff({"a": 1, "b": 1}, **options)
    assert listing.diff({"a": 0, "b": 1}, **options) == {}
    assert listing.last.failed == 1


def test_name_of_a_diff_is_refused_for_a_poll(listing, state):
    listing.diff({})
    with pytest.raises(InvalidArgument, match="is a diff, not a poll"):
        state.poll("files", list, print, id=str, cursor=int)


@pytest.mark.parametrize("known", [8, 30])
def test_source_that_lists_other_records_altogether_removes_nothing_however_often(listing, known):
    listing.diff(numbered(known))
    for _ in range(2):
        with pytest.raises(TooManyRemoved):
            listing.diff({f"other {number}": 0 for number in range(known)})


def test_record_that_could_not_be_read_gives_way_to_one_that_can(listing, state):
    options = {"fingerprint": lambda pair: 1 / pair[1], "max_attempts": 3}
    for records in ({"a": 1, "z": 1}, {"a": 0, "b": 0, "z": 1}):
        listing.diff(records, **options)
    assert [(failed.id, failed.kind) for failed in state.pollers.failed("files")] == [("a", "changed"), ("b", "added")]
    assert listing.diff({"a": 1, "b": 1, "z": 1}, **options) == {"a": "changed", "b": "added"}
    assert state.pollers.failed("files") == []
