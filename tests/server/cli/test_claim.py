from tests.support.commands import rows


def test_claim_is_listed_shown_and_forgotten(cli, state):
    state.once("events", "e\x1b[2J", lambda: {"n": 1})
    state.once("other", "f", list)
    assert [(row["id"], row["status"], row["result"]) for row in rows(cli("claim", "list", "events", "--json"))] == [
        ("e\x1b[2J", "done", {"n": 1})
    ]
    assert len(cli("claim", "list").output.splitlines()) == 2
    shown = cli("claim", "show", "events", "e\x1b[2J").output
    assert '{"n":1}' in shown.replace(" ", "")
    assert "\x1b" not in shown

    assert cli("claim", "forget", "other", "f", input="n\n").exit_code == 1
    assert not state.once("other", "f", list).ran
    assert rows(cli("claim", "forget", "other", "f", "--yes", "--json")) == [{"forgotten": True}]
    assert state.once("other", "f", list).ran


def test_unknown_id_is_named(cli):
    for command in (["show"], ["forget", "--yes"]):
        result = cli("claim", *command, "events", "e")
        assert result.exit_code == 1
        assert 'id "e" of "events" is neither done nor running' in result.output
