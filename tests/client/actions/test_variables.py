import json
import logging
import traceback

import pytest

import statewell
from tests.support.processes import free_port

SECRET = "9Zq+7/Kx Wv3Jp8Ym"


def test_argument_comes_before_environment_and_environment_before_file(write, state, monkeypatch):
    path = write("""
        vars: {one: file, two-b: file, three: [1.5, no]}
        actions:
        - {name: A, state: {get: {key: k, default: ["a|var::one|", "a|var::two-b|", "a|var::three|"]}}}
    """)
    monkeypatch.setenv("STATEWELL_VAR_one", "environment")
    monkeypatch.setenv("STATEWELL_VAR_TWO_B", "environment")
    outputs = statewell.actions.run(path, state, vars={"one": 1, "unrelated": 2})
    assert outputs["A"]["value"] == [1, "environment", [1.5, "no"]]


def test_text_variables_serve_as_numbers_and_booleans(run):
    action = '- {name: A, when: "a|var::go|", state: {increment: {key: n, by: "a|var::by|"}}}'
    assert run(action, go="true", by="12")["A"]["value"] == 12
    assert run(action, go="false", by="12")["A"] == {"skipped": True}


def test_misspelt_override_does_not_fall_back_to_the_files_value(write, state):
    path = write('{vars: {region: eu}, actions: [{name: A, state: {get: {key: "a|var::region|"}}}]}')
    with pytest.raises(statewell.InvalidArgument, match='no variable "regoin"; did you mean "region"'):
        statewell.actions.run(path, state, vars={"regoin": "us"})


def test_variable_that_comes_back_is_masked_in_the_output(cli, write, source, state):
    source.reply({"echo": f"Bearer {SECRET}", SECRET: 1, "next": "?k=9Zq%2B7%2FKx%20Wv3Jp8Ym", "pin": 4711, "n": 1})
    path = write(f"""
        vars: {{page: 1, y: 2025}}
        actions:
        - {{name: Fetch, http: {{url: "{source.url}/?k=a|var::token|&pin=a|var::pin|&page=a|var::page|"}}}}
        - {{name: Set, state: {{set: {{key: k, value: ["a|var::token|", "a|var::short|", cab, "a|var::y|-03-01"]}}}}}}
        - {{name: Get, state: {{get: {{key: k}}}}}}
    """)
    outputs = json.loads(
        cli("run", path, STATEWELL_VAR_TOKEN=SECRET, STATEWELL_VAR_PIN="4711", STATEWELL_VAR_SHORT="ab").output
    )
    assert outputs["Fetch"] == {"echo": "Bearer ***", "***": 1, "next": "?k=***", "pin": "***", "n": 1}
    assert outputs["Get"]["value"] == ["***", "***", "cab", "2025-03-01"]
    assert state.get("k").value == [SECRET, "ab", "cab", "2025-03-01"]


@pytest.mark.parametrize(
    "action",
    [
        'http: {url: "SOURCE/a|var::s|?k=a|var::s|", headers: {X-Key: "a|var::s|"}}',
        'http: {url: "http://me:a|var::s|@127.0.0.1:CLOSED/?k=a|var::s|"}',
        'http: {url: "a|var::s|"}',
        'http: {url: "http://127.0.0.1:a|var::s|/"}',
        'http: {url: SOURCE, method: "a|var::s|"}',
        'http: {url: SOURCE, headers: {X-Key: "a|var::s|\\nx"}}',
        'state: {set: {key: k, value: 1, ttl: "a|var::s|"}}',
        'state: {set: {key: "a|var::s|", value: 1, expected_version: 9}}',
        'state: {set: {key: "' + "x" * 70 + 'a|var::s|", value: 1, expected_version: 9}}',
        'state: {advance: {key: number, value: "a|var::s|"}}',
        'state: {increment: {key: k, by: "a|var::s|"}}',
    ],
)
def test_variable_is_in_no_error_and_no_log(run, source, state, caplog, action):
    caplog.set_level(logging.DEBUG)
    state.advance("number", 1)
    source.reply({"error": f"bad key {SECRET}"}, 401)
    action = action.replace("SOURCE", source.url).replace("CLOSED", str(free_port()))
    with pytest.raises(statewell.StatewellError, match='line 2, action "A"') as raised:
        run(f"- {{name: A, {action}}}", s=SECRET)
    printed = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "9Zq" not in printed
    assert "Jp8Ym" not in printed


@pytest.mark.parametrize("line", ["t: *Jp8Ym", "t: !Jp8Ym", 't: "Jp8Ym', "t: Jp8Ym: x", "t:Jp8Ym", "{t:Jp8Ym}"])
def test_fault_in_vars_does_not_quote_the_value(cli, write, line):
    result = cli("run", write(f"vars:\n  {line}\nactions: []\n"))
    assert result.exit_code == 1
    assert "Jp8Ym" not in result.output


@pytest.mark.parametrize("flags", [["--var", SECRET], ["--var", "token", SECRET]])
def test_mistyped_flag_does_not_quote_the_value(cli, write, flags):
    result = cli("run", write(""), *flags)
    assert result.exit_code == 2
    assert "--var NAME=VALUE" in result.output
    assert SECRET not in result.output
