import codecs
import gzip
import io
import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statewell import InvalidArgument
from statewell_server.cli import export_file
from tests.support.commands import export_of, rows, run

LATER = "9999-12-31T23:59:59.999999Z"
NAMESPACE = {"type": "namespace", "name": "shop", "version": 7}
VALUE = {"type": "value", "key": "é", "value_json": "5", "cursor_kind": "number", "expires_at": LATER}
RECORDS = [
    NAMESPACE,
    VALUE,
    {"type": "claim", "key": "payments", "id": "p1", "result_json": "{}", "fingerprint": "f", "expires_at": LATER},
    {
        "type": "sync",
        "sync_unit": "crm",
        "direction": "extraction",
        "state_json": "{ }",
        "next_event": "CONTINUE_EXTRACTING_DATA",
        "keys_reset": False,
        "dropped_keys": ["users"],
        "last_event": "DATA_EXTRACTION_ERROR",
        "last_error": "429",
        "last_event_at": "2025-03-03T00:00:00.000001Z",
        "last_success_at": "2025-03-02T00:00:00Z",
        "created_at": "2025-03-01T00:00:00Z",
        "lines_loaded": 1,
        "lines_total": 2,
    },
    {"type": "set", "key": "events", "max_size": 10, "span": 2},
    {"type": "id", "key": "events", "id": "a", "age": 1, "expires_at": LATER},
    {"type": "handled", "key": "orders", "id": "b", "cursor_json": "5"},
]
POLLER_RECORDS = [
    {"type": "handled", "key": "orders", "id": "b", "cursor_json": "5", "fingerprint": "3f"},
    {"type": "poller", "name": "files", "call": "diff", "every": "300s", "new_option": "diff", "scanned": True},
    {
        "type": "poller",
        "name": "orders",
        "call": "poll",
        "unit": "ms",
        "timezone": "Europe/Berlin",
        "floor_json": "1",
        "paused": True,
        "last_started_at": "2025-03-03T00:00:00Z",
        "last_success_at": "2025-03-02T00:00:00Z",
    },
    {"type": "known", "poller": "files", "id_json": '["a",1]', "fingerprint": "3f", "owed": "changed", "misses": 1},
    {"type": "failed", "poller": "files", "id_json": "7", "kind": "removed", "error": "429", "attempts": 2},
    {"type": "failed", "poller": "orders", "id_json": "7", "item_json": "{ }", "cursor_json": "5", "parked": True},
]
GOOD = export_of(*RECORDS).encode()
LINES = GOOD.splitlines(keepends=True)


def read(data):
    return list(export_file.records(io.BytesIO(data)))


def with_record(**fields):
    return export_of(NAMESPACE, VALUE, fields).encode()


@pytest.mark.parametrize(
    "data",
    [GOOD, codecs.BOM_UTF8 + GOOD, GOOD.replace(b"\n", b"\r\n"), GOOD.replace(b"\n", b"\n \n"), GOOD.rstrip()],
    ids=["plain", "bom", "crlf", "blank-lines", "no-last-newline"],
)
def test_a_file_of_format_1_is_exported_as_it_was_imported(server, data):
    assert run(server, "import", "--yes", input=data).exit_code == 0
    assert rows(run(server, "export"))[2:-1] == RECORDS[1:]


def test_a_file_of_format_2_is_exported_as_it_was_imported(server):
    data = export_of(NAMESPACE, *POLLER_RECORDS).replace('"format": 1', '"format": 2')
    assert run(server, "import", "--yes", input=data).exit_code == 0
    assert rows(run(server, "export"))[2:-1] == POLLER_RECORDS


FAULTS = {
    "no-poller": (with_record(**POLLER_RECORDS[3]), 4, 'the "poller" line of "files" must come before'),
    "unknown-call": (with_record(**POLLER_RECORDS[1] | {"call": "scan"}), 4, "give one of poll, follow, diff"),
    "empty": (b"", 1, "empty"),
    "no-end": (b"".join(LINES[:-1]), len(LINES) - 1, 'without its "end" line'),
    "cut-in-a-line": (b"".join(LINES[:3])[:-20], 3, "stops in the middle"),
    "line-missing": (b"".join(LINES[:3] + LINES[4:]), len(LINES) - 1, "should hold"),
    "two-files": (GOOD + GOOD, len(LINES) + 1, "one export at a time"),
    "restarted": (b"".join(LINES[:3]) + GOOD, 4, "second export"),
    "no-header": (b"".join(LINES[1:]), 1, "an export starts with"),
    "newer": (GOOD.replace(b'"format": 1', b'"format": 99, "more": 1'), 1, "upgrade Statewell"),
    "format-as-text": (GOOD.replace(b'"format": 1', b'"format": "1"'), 1, "$.format"),
    "utf-16": (GOOD.decode().encode("utf-16"), 1, "UTF-16"),
    "gzip": (gzip.compress(GOOD), 1, "compressed"),
    "latin-1": (GOOD.replace(b"\\u00e9", b"\xe9"), 3, "not UTF-8"),
    "no-namespace": (export_of(VALUE).encode(), 2, '"namespace" line'),
    "unknown-type": (with_record(type="lease"), 4, "lease"),
    "unknown-field": (with_record(**VALUE, ttl="1h"), 4, "ttl"),
    "bare-value": (with_record(**VALUE | {"value_json": 5}), 4, "value_json"),
    "not-json": (with_record(**VALUE | {"value_json": "NaN"}), 4, "NaN"),
    "wrong-kind": (with_record(**VALUE | {"cursor_kind": "instant"}), 4, "not a cursor of kind"),
    "no-zone": (with_record(**VALUE | {"expires_at": "2099-01-01T00:00:00"}), 4, "timezone"),
    "wrong-step": (with_record(**RECORDS[3] | {"direction": "loading"}), 4, "no step of the loading"),
    "nul": (with_record(**VALUE | {"key": "a\0"}), 4, "NUL"),
    "vast-version": (with_record(**NAMESPACE | {"version": 2**63 - 1}), 4, "at most"),
    "endless-line": (LINES[0] + b" " * (export_file.MAX_LINE_BYTES + 1), 2, "longer than"),
}


def test_a_faulty_file_is_refused_with_its_line_before_anything_is_written(server):
    for name, (data, line, cause) in FAULTS.items():
        result = run(server, "import", "--yes", input=data)
        assert (result.exit_code, f"line {line}: " in result.stderr, cause in result.stderr) == (1, True, True), name
    assert rows(run(server, "export"))[1:] == [{"type": "end", "records": 0}]


def test_a_file_cut_at_any_byte_is_refused():
    for size in range(len(GOOD) - 1):
        with pytest.raises(InvalidArgument, match=r"^line \d+: "):
            read(GOOD[:size])


def test_reading_takes_no_more_memory_for_a_longer_file():
    # In a process of its own, since tracemalloc would count the threads of this one's servers too.
    program = """if True:
        import sys, tracemalloc
        from statewell_server.cli import export_file
        tracemalloc.start()
        print(sum(1 for _ in export_file.records(sys.stdin.buffer)), tracemalloc.get_traced_memory()[1])
    """

    def peak(count):
        file = export_of(NAMESPACE, *(VALUE | {"key": str(n)} for n in range(count))).encode()
        records, size = map(int, subprocess.check_output([sys.executable, "-c", program], input=file).split())
        assert records == count + 1
        return size

    assert peak(3000) < peak(10) + 100_000


@st.composite
def damaged(draw):
    data = GOOD
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        patch = draw(st.binary(max_size=4) | st.sampled_from([b"\n", b'"', b"\\ud800", b"[" * 5000, b"9" * 5000]))
        data = data[:at] + patch + data[at + draw(st.integers(0, 8)) :]
    return data


@settings(max_examples=400)
@given(damaged() | st.binary())
def test_any_bytes_are_read_or_refused_with_a_line(data):
    try:
        records = read(data)
    except InvalidArgument as error:
        records, message = None, str(error)
    if records is None:
        assert re.match(r"line \d+: ", message)
        assert message.isprintable()
    else:
        assert len(records) == len(RECORDS)


_EDGES = [0, -1, 2**40, 2**62, 2**63 - 1, 2**63, "", "\0", "\ud800", "[]", "[[1]]", "1e9999", "[number]", "any-text"]
_TIMES = ["0001-01-01T00:00:00+23:59", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59", "2025-02-30T00:00:00Z"]
_JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)
_FIELDS = st.sampled_from([(index, field) for index, record in enumerate(RECORDS) for field in record])


@settings(max_examples=100)
@given(_FIELDS, st.sampled_from(_EDGES + _TIMES) | _JSON | _JSON.map(json.dumps))
def test_the_server_takes_whatever_passes_the_check(server, place, value):
    index, field = place
    records = [record | {field: value} if number == index else record for number, record in enumerate(RECORDS)]
    result = run(server, "import", "--yes", "-n", "fuzzed", input=export_of(*records))
    if result.exit_code:
        assert result.stderr.startswith(f"Error: line {index + 2}: ")
    else:
        assert read(run(server, "export").stdout_bytes)
