import pytest

import statewell
import statewell.actions
from statewell import InvalidArgument


def test_each_operation_gives_its_documented_output(run):
    outputs = run("""
        - {name: Absent, state: {get: {key: k, default: [1]}}}
        - {name: Set, state: {set: {key: k, value: {a: 1}, expected_version: 0}}}
        - {name: Get, state: {get: {key: k}}}
        - {name: Delete, state: {delete: {key: k, expected_version: "a|Get::version|"}}}
        - {name: DeleteAgain, state: {delete: {key: k}}}
        - {name: Advance, state: {advance: {key: c, value: 10}}}
        - {name: Behind, state: {advance: {key: c, value: 9}}}
        - {name: New, state: {seen: {key: ids, id: 7}}}
        - {name: Old, state: {seen: {key: ids, id: "7", max_size: 10, renew: true}}}
        - {name: Forget, state: {forget: {key: ids, ids: [7, 8]}}}
        - {name: Count, state: {increment: {key: n}}}
        - {name: CountDown, state: {increment: {key: n, by: -3}}}
    """)
    written, moved = outputs["Set"]["version"], outputs["Advance"]["version"]
    assert 0 < written < moved < outputs["Count"].pop("version") < outputs["CountDown"].pop("version")
    assert outputs == {
        "Absent": {"value": [1], "version": 0, "found": False},
        "Set": {"version": written},
        "Get": {"value": {"a": 1}, "version": written, "found": True},
        "Delete": {"deleted": True},
        "DeleteAgain": {"deleted": False},
        "Advance": {"value": 10, "version": moved, "advanced": True},
        "Behind": {"value": 10, "version": moved, "advanced": False},
        "New": {"was_new": True},
        "Old": {"was_new": False},
        "Forget": {"forgotten": 1},
        "Count": {"value": 1},
        "CountDown": {"value": -2},
    }


def test_null_and_ignored_fields_are_accepted(run, state):
    outputs = run("""
        - {name: A, state: {set: {key: k, value: null, namespace: null, ttl: null, expected_version: null}}}
        - {name: B, state: {get: {key: k, namespace: null, default: 5}}}
        - {name: C, state: {advance: {key: c, value: 1, expected_version: 999}}}
        - {name: D, state: {delete: {key: k, namespace: null, default: 5}}}
        - {name: E, state: {seen: {key: s, id: x, namespace: null, ttl: null}}}
    """)
    assert (outputs["B"]["value"], outputs["B"]["found"]) == (None, True)
    assert [outputs["C"]["advanced"], outputs["D"]["deleted"], outputs["E"]["was_new"]] == [True] * 3


def test_ttl_expires_what_actions_write(run, state, clock):
    outputs = run("""
        - {name: A, state: {set: {key: k, value: 1, ttl: 1h}}}
        - {name: B, state: {advance: {key: c, value: 03/04/2025, order: text, ttl: 1h}}}
        - {name: C, state: {increment: {key: n, ttl: 1h}}}
        - {name: D, state: {seen: {key: s, id: x, ttl: 1h}}}
        - {name: E, state: {get: {key: k}}}
    """)
    assert outputs["E"]["expires_at"].endswith("Z")
    assert len(list(state.list())) == 3
    clock.advance("61m")
    assert list(state.list()) == []
    assert state.seen("s", "x").was_new


def test_conflict_stops_the_run_and_keeps_its_type(run, state):
    version = state.set("k", 1).version
    with pytest.raises(statewell.Conflict, match='line 2, action "Put": key "k" is at version') as raised:
        run("""
            - {name: Put, state: {set: {key: k, value: 2, expected_version: 0}}}
            - {name: Save, state: {advance: {key: c, value: 1}}}
        """)
    assert raised.value.current_version == version
    assert not state.get("c").found


@pytest.mark.parametrize("cursor", ["null", "[null, null]", '"a|Page::value.items.-1.updated_at|"'])
def test_advance_of_null_does_nothing(run, state, cursor):
    version = state.set("c", 5).version
    outputs = run(f"""
        - {{name: Page, state: {{get: {{key: page, default: {{items: []}}}}}}}}
        - {{name: Save, state: {{advance: {{key: c, value: {cursor}}}}}}}
    """)
    assert outputs["Save"] == {"value": 5, "version": version, "advanced": False}


def test_when_skips_an_action_and_those_that_depend_on_it(run, state):
    actions = """
        - {name: Seen, state: {seen: {key: s, id: x}}}
        - {name: Count, when: "a|Seen::was_new|", state: {increment: {key: n}}}
        - {name: Save, state: {advance: {key: c, value: "a|Count::value|"}}}
        - {name: Then, when: "a|Save::advanced|", state: {increment: {key: m}}}
    """
    assert run(actions)["Then"]["value"] == 1
    again = run(actions)
    assert again["Count"] == again["Then"] == {"skipped": True}
    assert state.get("n").value == 1


def test_output_of_a_skipped_action_is_not_stored_as_null(run, state):
    state.set("k", "kept")
    with pytest.raises(InvalidArgument, match="that action was skipped"):
        run("""
            - {name: A, when: false, state: {get: {key: x}}}
            - {name: B, state: {set: {key: k, value: "a|A::value|"}}}
        """)
    assert state.get("k").value == "kept"


def test_when_does_not_guess_at_other_values(run, state):
    state.set("flag", "pending")
    with pytest.raises(InvalidArgument, match="when must be true or false, not text"):
        run('- {name: A, when: "a|state::flag|", state: {increment: {key: n}}}')


def test_default_namespace_is_the_argument_or_the_name_or_the_stem(write, server, namespace):
    actions = "actions: [{name: A, state: {increment: {key: n}}}]"
    client = server.client(namespace=f"{namespace}-client")
    statewell.actions.run(write(actions), client)
    named = write(f"name: {namespace}-a|var::env|\n{actions}")
    statewell.actions.run(named, client, vars={"env": "eu"})
    statewell.actions.run(named, client, namespace=f"{namespace}-given")
    counts = [client.get("n", namespace=namespace + end).value for end in ("", "-eu", "-given", "-client")]
    assert counts == [1, 1, 1, None]


def test_asyncio_client_is_refused(write, server):
    with pytest.raises(InvalidArgument, match="blocking"):
        statewell.actions.run(write(""), statewell.aio.Client(server.address))


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ('set: {key: k, value: 1, expected_version: "a|Absent::value|"}', "expected_version gives null"),
        ('increment: {key: k, by: "a|Absent::value|"}', "by gives null"),
        ('set: {key: k, value: 1, namespace: "a|Absent::value|"}', "namespace would be shared"),
        ('set: {key: k, value: 1, namespace: "shop-a|var::tenant|"}', "namespace would be shared"),
        ('set: {key: "ka|var::tenant|", value: 1}', "key would be shared"),
    ],
)
def test_marker_that_gives_nothing_never_changes_what_an_action_means(run, state, fields, complaint):
    with pytest.raises(statewell.InvalidArgument, match=complaint):
        run(f"- {{name: Absent, state: {{get: {{key: absent}}}}}}\n- {{name: Act, state: {{{fields}}}}}", tenant="")
    assert list(state.list()) == []


@pytest.mark.parametrize("name", ["a|var::tenant|", "shop-a|var::tenant|"])
def test_empty_variable_in_the_files_name_is_refused(write, state, name):
    path = write(f'name: "{name}"\nvars: {{tenant: ""}}\nactions: [{{name: Get, state: {{get: {{key: k}}}}}}]')
    with pytest.raises(statewell.InvalidArgument, match=r"line 1: .* is empty, so name would be shared"):
        statewell.actions.run(path, state)
