"""`client.syncs`."""

import pytest

import statewell
from statewell.worker import run_sync


@pytest.fixture
def worker(server, namespace):
    with server.client(namespace=namespace) as client:
        yield client


def test_documents_are_kept_apart_by_direction_and_from_values(state):
    absent = state.syncs.get("crm")
    assert (absent.value, absent.version, absent.found, absent.last_event) == (None, 0, False, None)

    version = state.syncs.put("crm", {"page": 1}, expected_version=0).version
    state.syncs.put("crm", {"line": 2}, "loading")
    with pytest.raises(statewell.Conflict):
        state.syncs.put("crm", {}, expected_version=0)

    assert (state.syncs.get("crm").value, state.syncs.get("crm").version) == ({"page": 1}, version)
    assert [(sync.sync_unit, sync.direction) for sync in state.syncs.list()] == [
        ("crm", "extraction"),
        ("crm", "loading"),
    ]
    assert list(state.list()) == []


def test_history_outlives_a_reset_and_restores_under_a_new_version(state):
    first = state.syncs.put("crm", {"page": 1}).version
    assert state.syncs.reset("crm").deleted
    assert not state.syncs.reset("crm").deleted
    restored = state.syncs.restore("crm", first).version

    changes = state.syncs.history("crm")
    assert [(change.kind, change.value) for change in changes] == [
        ("set", {"page": 1}),
        ("delete", None),
        ("set", {"page": 1}),
    ]
    assert restored == changes[0].version > first
    with pytest.raises(statewell.InvalidArgument, match="no document at version"):
        state.syncs.restore("crm", changes[1].version)


@pytest.mark.parametrize("emits_first", [False, True], ids=["in an invocation", "between two"])
@pytest.mark.parametrize("repair", ["put", "reset", "restore"])
def test_worker_in_flight_cannot_undo_a_repair(state, worker, repair, emits_first):
    version = state.syncs.put("crm", {"page": 1}).version
    arguments, repaired = {"put": [{"page": 0}], "reset": [], "restore": [version]}[repair], []

    def task(adapter):
        adapter.state = {"page": 5}
        if emits_first:
            adapter.emit("DATA_EXTRACTION_PROGRESS")
        getattr(state.syncs, repair)("crm", *arguments)
        repaired.append(state.syncs.get("crm"))
        adapter.state = {"page": 6}

    with pytest.raises(statewell.LeaseLost):
        run_sync(worker, "crm", data=task, reset_each_sync=[])
    assert repaired == [state.syncs.get("crm")]


def test_reset_key_returns_to_its_initial_value(state, worker):
    seen = []

    def task(adapter):
        seen.append((adapter.event.mode, adapter.state["users"], adapter.state["tasks"]))
        adapter.state.update(users=9, tasks=9)
        adapter.emit("DATA_EXTRACTION_DONE")

    for _ in range(2):
        run_sync(worker, "crm", data=task, initial_state={"users": 0, "tasks": 0}, reset_each_sync=[])
        state.syncs.reset("crm", key="users")
        state.syncs.reset("crm", key="lastSuccessfulSyncStarted")

    assert seen == [("INITIAL", 0, 0), ("INITIAL", 0, 9)]
