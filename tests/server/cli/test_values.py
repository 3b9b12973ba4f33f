import json
import subprocess

import pytest

from tests.support.processes import STATEWELL, environment, free_port


def objects(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("hello", '"hello"'),
        ("5", "5"),
        ("-5", "-5"),
        ("1.10", "1.10"),
        ('"5"', '"5"'),
        ("007", '"007"'),
        ("NaN", '"NaN"'),
        ('{"a": [1]}', '{"a": [1]}'),
        ("", '""'),
    ],
)
def test_set_stores_json_as_typed_and_anything_else_as_a_string(cli, state, typed, stored):
    assert cli("set", "k", typed).exit_code == 0
    assert state.get("k").value_json == stored
    assert cli("get", "k").output == stored + "\n"


def test_json_output_has_the_fields_of_each_result(cli):
    [written] = objects(cli("set", "k", "1", "--ttl", "1h", "--expected-version", "0", "--json"))
    [entry] = objects(cli("get", "k", "--json"))
    assert (entry["value"], entry["version"], entry["found"], entry["expires_at"][-1]) == (
        1,
        written["version"],
        True,
        "Z",
    )
    assert objects(cli("advance", "k", "0", "--json")) == [{"value": 1, **written, "advanced": False}]
    assert objects(cli("increment", "k", "-3", "--json"))[0]["value"] == -2
    assert [objects(cli("seen", "s", "a", "--json")) for _ in range(2)] == [[{"was_new": True}], [{"was_new": False}]]
    assert objects(cli("forget", "s", "a", "b", "--json")) == [{"forgotten": 1}]
    assert [(entry["key"], entry["value"]) for entry in objects(cli("list", "--json"))] == [("k", -2)]
    assert objects(cli("delete", "k", "--json")) == [{"deleted": True}]
    assert (
        objects(cli("get", "k", "--json", "--default", "none"))[0].items() >= {"value": "none", "found": False}.items()
    )
    history = objects(cli("history", "k", "--json"))
    assert [(change["kind"], change["value"]) for change in history] == [("delete", None), ("set", -2), ("set", 1)]
    assert objects(cli("watch", "--after-version", "0", "--count", "3", "--json")) == history[::-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["get", "absent"], "does not exist"),
        (["set", "k", '{"a": 1'], "not JSON"),
        (["set", "k", "1", "--ttl", "1M"], "minutes or months"),
        (["set", "k", "1", "--expected-version", "7"], "version 7 was expected"),
        (["advance", "k", "03/04/2025"], "does not sort"),
    ],
)
def test_refusal_is_one_line_and_changes_nothing(cli, state, arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, len(result.stderr.splitlines()), result.stdout) == (1, 1, "")
    assert cause in result.stderr
    assert not state.get("k").found


def test_stored_text_cannot_act_on_the_terminal(cli, state):
    hostile = "\x1b]0;title\x07\x9b2J\x7f\u202e\n[red]"
    state.set(hostile, hostile)
    for arguments in (
        ["list"],
        ["list", "--json"],
        ["get", hostile],
        ["history", hostile],
        ["watch", "--after-version=0", "--count=1"],
    ):
        assert cli(*arguments).stdout.removesuffix("\n").replace("\t", " ").isprintable()
    assert json.loads(cli("get", hostile).output) == hostile


def test_server_that_is_not_running_gets_one_line():
    address = f"127.0.0.1:{free_port()}"
    run = subprocess.run(
        [*STATEWELL, "get", "k"], env=environment(STATEWELL_ADDRESS=address), capture_output=True, text=True
    )
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert f"cannot connect to {address}" in run.stderr
