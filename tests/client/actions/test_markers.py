import asyncio
import subprocess
import sys

import pytest

import statewell
from statewell import InvalidArgument
from statewell._contract.json_text import Raw


def test_interpolate_inserts_stored_values(state, namespace):
    state.set("since", "10:00+02:00")
    state.set("price", Raw("1.10"))
    state.set("a.b", [1, None])
    state.set("x.y", True, namespace=f"{namespace}-2")
    text = f"a|state::since| a|state::price| a|state::.a.b| a|state::{namespace}-2.x.y|"
    assert state.interpolate(text) == "10:00+02:00 1.10 [1,null] true"
    assert state.interpolate("a|state::.a.b|") == [1, None]
    assert state.interpolate("a|state::.x.y|", namespace=f"{namespace}-2") is True


@pytest.mark.parametrize("text", ["", "a|b", "area|state|zip", "a|var::x| a|Fetch::y|"])
def test_interpolate_leaves_other_text_alone(state, text):
    assert state.interpolate(text) == text


def test_interpolate_does_not_scan_what_it_inserts(state):
    state.set("outer", "a|state::inner|")
    state.set("inner", "secret")
    assert state.interpolate("<a|state::outer|>") == "<a|state::inner|>"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a|state::gone|", 'key "gone" does not exist'),
        ("a|state::dotted.key|", r"write a\|state::\.dotted\.key\|"),
        ("a|state::|", "is empty"),
        ("x=a|state::open", "incomplete"),
        (b"bytes", "must be a string"),
    ],
)
def test_interpolate_names_what_is_wrong(state, text, message):
    with pytest.raises(InvalidArgument, match=message):
        state.interpolate(text)


def test_asyncio_client_interpolates(state, server, namespace):
    async def interpolated():
        async with statewell.aio.Client(server.address, namespace=namespace) as client:
            return await client.interpolate("n=a|state::n|")

    state.set("n", 3)
    assert asyncio.run(interpolated()) == "n=3"


def test_importing_the_client_does_not_load_what_action_files_need():
    code = "import statewell, sys; print({'yaml', 'urllib3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_absent_key_reads_as_the_default_of_an_earlier_get_only(run, namespace):
    get = "- {name: Get, state: {get: {key: k, default: 5}}}\n"
    use = '- {name: Use, state: {get: {key: other, default: "a|state::k|"}}}\n'
    assert run(get + use)["Use"]["value"] == 5
    for actions in (use + get, get.replace("5", f"5, namespace: {namespace}-2") + use):
        with pytest.raises(InvalidArgument, match='action "Use": key "k" does not exist'):
            run(actions)


def test_state_marker_sees_earlier_writes_of_the_run(run):
    outputs = run("""
        - {name: Get, state: {get: {key: k, default: old}}}
        - {name: Set, state: {set: {key: k, value: new}}}
        - {name: Use, state: {get: {key: other, default: "a|state::k|"}}}
    """)
    assert outputs["Use"]["value"] == "new"


@pytest.fixture
def stored(run, source, state):
    """The JSON text that `value` comes to, after a reply."""

    def stored(value):
        source.reply(
            b'{"id": 18446744073709551615, "price": 1.10, "none": null, "trap": "a|var::url|",'
            b' "@odata.next": "n", "items": [{"id": 1}, {"id": 2E3}]}'
        )
        run(
            f"""
            - {{name: Fetch, http: {{url: "a|var::url|"}}}}
            - {{name: Put, state: {{set: {{key: k, value: {value}}}}}}}
            """,
            url=source.url,
        )
        return state.get("k").value_json

    return stored


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('"a|Fetch::id|"', "18446744073709551615"),
        ('"a|Fetch::price|"', "1.10"),
        ('"a|Fetch::price| a|Fetch::none|"', '"1.10 null"'),
        ('"a|Fetch::items|"', '[{"id":1},{"id":2E3}]'),
        ('["a|Fetch::items.0.id|", "a|Fetch::items[-1].id|", "a|Fetch::items.2.id|"]', "[1,2E3,null]"),
        ('{"a|Fetch::@odata.next|": "a|Fetch::none.deeper|"}', '{"n":null}'),
        ('["a|Fetch::trap|", "a|Fetch::trap|!"]', '["a|var::url|","a|var::url|!"]'),
    ],
)
def test_reply_reaches_the_store_as_it_was_spelled(stored, value, expected):
    assert stored(value) == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ('"a|Fetch::prize|"', 'finds no field "prize"; did you mean "price"'),
        ('"a|Fetch::items.id|"', 'looks for "id" in a list'),
        ('{"a|Fetch::@odata.next|": 1, n: 2}', "two keys"),
    ],
)
def test_marker_that_does_not_fit_the_reply_is_an_error(stored, value, message):
    with pytest.raises(InvalidArgument, match=f'line 3, action "Put": .*{message}'):
        stored(value)


def test_null_does_not_become_part_of_an_id(run, state):
    state.set("id", None)
    with pytest.raises(InvalidArgument, match=r"a\|state::id\| is null"):
        run('- {name: A, state: {seen: {key: s, id: "order-a|state::id|"}}}')


def test_markers_cannot_multiply_a_value_without_bound(run, state):
    state.set("big", "x" * 1_000_000)
    with pytest.raises(InvalidArgument, match="the markers insert more than"):
        run(f'- {{name: A, state: {{set: {{key: k, value: "{"a|state::big|" * 5000}"}}}}}}')
