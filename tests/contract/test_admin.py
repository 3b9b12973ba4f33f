"""The operator's commands, once on each store. tests/server/cli has their details."""

import json

import pytest

import statewell
from tests.support.commands import poll, rows


def test_export_and_import_carry_state_to_another_namespace(state, cli, namespace):
    old = state.set("config", {"page_size": 50}, ttl="1h")
    state.seen("events", "a")
    state.once("payments", "p1", lambda: "receipt")
    poll(state, [1, 2])
    copy = f"{namespace}-copy"

    exported = cli("export", "-n", namespace).stdout
    assert cli("import", "-n", copy, "--yes", input=exported).exit_code == 0

    entry = state.get("config", namespace=copy)
    assert (entry.value, entry.expires_at) == ({"page_size": 50}, state.get("config").expires_at)
    assert entry.version > old.version
    assert not state.seen("events", "a", namespace=copy).was_new
    assert state.once("payments", "p1", lambda: "again", namespace=copy).result == "receipt"
    assert poll(state, [2, 3], namespace=copy) == [3]


def test_rewind_lets_a_poller_handle_items_again(state, cli):
    poll(state, [1, 2, 3])
    assert cli("rewind", "orders", "--to", 2, "--forget", "--yes").exit_code == 0
    assert poll(state, [1, 2, 3]) == [2, 3]


def test_purge_empties_a_namespace_and_reuses_no_version(state, cli, namespace):
    old = state.set("k", 1).version
    state.seen("events", "a")
    assert namespace in [row["name"] for row in rows(cli("namespaces", "--json"))]

    assert cli("purge", namespace, "--yes").exit_code == 0

    assert namespace not in [row["name"] for row in rows(cli("namespaces", "--json"))]
    assert state.history("k") == []
    assert state.seen("events", "a").was_new
    assert state.set("k", 2, expected_version=0).version > old


def test_a_listed_lease_can_be_broken(server, cli, namespace):
    with server.client(namespace=namespace) as state, state.lease("nightly", "1h") as lease:
        assert json.loads(cli("lease", "list", "--json").stdout)["token"] == lease.token
        assert cli("lease", "break", "nightly", "--yes").exit_code == 0
        with pytest.raises(statewell.LeaseLost):
            state.set("k", 1, fence=lease)
