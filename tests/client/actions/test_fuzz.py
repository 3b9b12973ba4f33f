"""Whatever the parsers are given, they read it faithfully or refuse it by line. Nothing here sends a request."""

import contextlib
import json
import re
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statewell import InvalidArgument
from statewell._operations import markers
from statewell._operations.markers import Marker
from statewell.actions import _exact, _plan, _reader, _urls
from statewell.actions._errors import Fault
from statewell.actions._scope import Scope
from statewell.actions._variables import Variables
from tests.support.processes import ROOT

EXAMPLE = (ROOT / "examples" / "poll_items.yaml").read_text()
MARKER_PARTS = ["a|", "|", "::", ":", ".", "a", "state", "var", "Fetch", " ", "\n", "é", "a|state::k|"]
YAML_PARTS = [
    *"[]{}:,-?#'\"|>!&*%@\\\t\n\0\x85\ufeff ",
    *[
        "&x ",
        "*x",
        "<<: ",
        ": ",
        "- ",
        "\n---\n",
        "!!str ",
        "!%c0%80 ",
        "null",
        "1e9",
        '"\\ud800"',
        "when",
        "ttl",
        "set",
    ],
]

marker_texts = st.lists(st.sampled_from(MARKER_PARTS), max_size=20).map("".join)
yaml_texts = st.lists(st.sampled_from(YAML_PARTS + MARKER_PARTS), max_size=8).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | marker_texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(marker_texts, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300)
@given(marker_texts)
def test_pieces_spell_the_text_and_hide_no_marker(text):
    pieces = markers.parse(text)
    assert "".join(map(str, pieces)) == text
    assert all(markers.parse(str(piece)) == [piece] for piece in pieces)


@given(st.text(st.characters(exclude_characters="|\r\n")), st.text(st.characters(exclude_characters="|")))
def test_marker_is_found_in_any_surroundings(key, around):
    assert [piece for piece in markers.parse(f"{around}a|state::{key}|{around}") if piece != around] == [
        Marker("state", key)
    ]


@given(st.text() | marker_texts)
def test_any_text_stays_in_its_place_in_a_url(text):
    url = _urls.read("url", "http://127.0.0.1/x-a|var::v|/y?q=a|var::v|", Scope(Variables({"v": text})))
    assert (url.host, url.auth, url.fragment) == ("127.0.0.1", None, None)
    assert [unquote(segment) for segment in url.path.split("/")] == ["", f"x-{text}", "y"]
    assert [unquote(pair) for pair in url.query.split("&")] == [f"q={text}"]


@given(json_values)
def test_json_is_read_as_itself(value):
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert _exact.dump(_reader.read(text.encode()).plain()) == text


@settings(max_examples=300)
@given(st.binary(max_size=30) | yaml_texts.map(str.encode))
def test_any_bytes_are_read_as_json_or_refused(data):
    with contextlib.suppress(Fault):
        text = _exact.dump(_reader.read(data).plain())
        assert _exact.dump(_exact.parse(text)) == text


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file.yaml"


def assert_loaded_or_refused_by_line(path, text):
    path.write_bytes(text.encode())
    try:
        outcome = _plan.load(path, {"api": "http://127.0.0.1", "token": "t"}, None).actions
    except InvalidArgument as error:
        outcome = str(error).isprintable() and re.search(r"\.yaml, line [1-9]|the file has no variable", str(error))
    assert outcome


@settings(max_examples=300)
@given(st.integers(EXAMPLE.index("\nname:"), len(EXAMPLE)), st.integers(0, 12), yaml_texts)
def test_damaged_file_is_loaded_or_refused_by_line(path, at, cut, inserted):
    assert_loaded_or_refused_by_line(path, EXAMPLE[:at] + inserted + EXAMPLE[at + cut :])


FIELDS = [("http", name) for name in _plan.HTTP.readers] + [
    (operation, name) for operation, kind in _plan.OPERATIONS.items() for name in kind.readers
]


@settings(max_examples=300)
@given(st.sampled_from(FIELDS), json_values)
def test_any_value_in_any_field_is_loaded_or_refused_by_line(path, field, value):
    operation, name = field
    kind = _plan.OPERATIONS.get(operation, _plan.HTTP)
    body = {operation: dict.fromkeys(kind.required, "a|state::k|") | {name: value}}
    action = {"name": "A", **(body if operation == "http" else {"state": body})}
    assert_loaded_or_refused_by_line(path, json.dumps({"actions": [action]}))
