import pytest

from statewell import InvalidArgument, Resume, StartOver

FEED = {None: ["a", Resume("Zx9")], "Zx9": ["b", Resume("Ab3")], "Ab3": ["c", Resume({"n": 1}), Resume(None)]}


def follow(state, fetch, **options):
    handled = []
    return state.follow("mail", fetch, handled.append, **options).cursor, handled


def test_tokens_are_never_compared_and_the_last_is_the_keys_value(state, cli):
    assert [follow(state, FEED.get) for _ in range(3)] == [("Zx9", ["a"]), ("Ab3", ["b"]), ({"n": 1}, ["c"])]
    *_, oldest = history = state.history("mail")
    assert [change.value for change in history] == [{"n": 1}, "Ab3", "Zx9"]
    assert cli("rewind", "mail", "--to-version", oldest.version, "--yes").exit_code == 0
    assert follow(state, FEED.get) == ("Ab3", ["b"])
    with pytest.raises(InvalidArgument, match="holds a token"):
        state.pollers.rewind("mail", by="1h")


def test_items_after_the_last_token_come_again(state):
    def dying(token):
        yield from ["a", Resume("Zx9"), "b"]
        raise ConnectionError

    with pytest.raises(ConnectionError):
        follow(state, dying)
    assert follow(state, FEED.get) == ("Ab3", ["b"])


def test_token_is_not_saved_before_its_items_are_handled(state):
    with pytest.raises(ZeroDivisionError):
        state.follow("mail", FEED.get, lambda item: 1 / 0, "Zx9")
    assert follow(state, FEED.get, start="Zx9") == ("Ab3", ["b"])


def test_source_that_gives_items_and_no_token_is_refused(state):
    assert follow(state, lambda token: []) == (None, [])
    with pytest.raises(InvalidArgument, match=r"yield Resume\(token\)"):
        follow(state, lambda token: ["a", Resume(None)])


def test_stale_token_goes_back_to_start(state):
    def fetch(token):
        if token == "expired":
            raise StartOver
        return FEED[token]

    state.set("mail", "expired")
    assert follow(state, fetch, start="Zx9") == ("Ab3", ["b"])


def test_token_that_is_set_during_a_run_is_not_overwritten(state):
    ran = state.follow("mail", lambda token: FEED[None] + FEED["Zx9"], lambda item: state.set("mail", "mine"))
    assert (ran.handled, ran.done, ran.cursor) == (1, False, "mine")


def test_failed_item_gives_way_to_a_later_one_of_its_id(state):
    def run(*items):
        return state.follow("mail", lambda token: [*items, Resume(1)], handle, id=lambda item: item[0], max_attempts=1)

    def handle(item):
        assert item[1], "it is broken"

    assert run(["a", 0], ["b", 0], ["b", 1], ["c", 0]).failed == 3
    assert [failed.id for failed in state.pollers.failed("mail")] == ["a", "c"]
    assert run(["a", 1]).handled == 1
    assert [failed.id for failed in state.pollers.failed("mail")] == ["c"]
    with pytest.raises(InvalidArgument, match="needs id="):
        state.follow("mail", FEED.get, print, max_attempts=1)


def test_token_that_equals_start_is_saved_all_the_same(state):
    log = ["a"]
    for news in ([], ["b", "c"]):
        start = len(log := log + news)
        assert follow(state, lambda at, log=log: [*log[at:], Resume(len(log))], start=start) == (start, news)


def test_ten_bad_items_before_a_token_are_parked_and_hold_up_no_others(state):
    def run():
        return state.follow(
            "mail", lambda at: [*range(at, 20), Resume(20)], lambda n: 1 / (n // 10), 0, id=int, max_attempts=2
        )

    with pytest.raises(ZeroDivisionError):
        run()
    assert (run().handled, state.pollers.get("mail").parked) == (10, 10)
