"""The patterns of the Airdrop SDK's manual, in Python."""

import time
from typing import TypedDict

import pytest

from statewell.worker import (
    Adapter,
    Event,
    EventType,
    ExtractorEventType,
    LoaderEventType,
    SyncFailed,
    process_task,
    run_load,
    run_sync,
)

DONE = ExtractorEventType.EXTRACTION_DATA_DONE
START = Event("START_EXTRACTING_DATA", "crm")


def time_out(adapter):
    while not adapter.is_timeout:
        time.sleep(0.005)


def test_typed_state_is_saved_on_emit(state):
    class Users(TypedDict):
        completed: bool

    class State(TypedDict):
        users: Users

    def task(adapter: Adapter[State]):
        adapter.state["users"]["completed"] = True
        assert state.syncs.get("crm").value["users"] == {"completed": False}
        adapter.emit(DONE)

    initial = State(users=Users(completed=False))
    outcome = process_task(state, START, task=task, initial_state=initial)

    assert (outcome.event_type, outcome.error) == ("DATA_EXTRACTION_DONE", None)
    assert state.syncs.get("crm").value["users"] == {"completed": True}
    assert initial == {"users": {"completed": False}}


def test_sdk_defaults_lie_on_top_of_the_initial_state(invoke):
    initial = {"mine": 1, "snapInVersionId": "forged"}
    extraction = invoke("START_EXTRACTING_METADATA", initial_state=initial).state
    loading = invoke("START_LOADING_DATA", initial_state=initial).state

    assert loading == {"mine": 1, "snapInVersionId": "", "fromDevRev": {"filesToLoad": []}}
    assert extraction["toDevRev"]["attachmentsMetadata"]["artifactIds"] == []
    assert (extraction["mine"], extraction["lastSuccessfulSyncStarted"], extraction["snapInVersionId"]) == (1, "", "")


def test_stored_document_is_not_merged_with_defaults(state, invoke):
    state.syncs.put("crm", {"old": 1})
    assert invoke("START_EXTRACTING_METADATA", initial_state={"new": 2}).state == {"old": 1}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("EXTRACTION_EXTERNAL_SYNC_UNITS", "EXTERNAL_SYNC_UNIT_EXTRACTION"),
        ("EXTRACTION_METADATA", "METADATA_EXTRACTION"),
        ("EXTRACTION_DATA", "DATA_EXTRACTION"),
        ("EXTRACTION_ATTACHMENTS", "ATTACHMENT_EXTRACTION"),
        ("EXTRACTION_DATA_DELETE", "EXTRACTOR_STATE_DELETION"),
        ("EXTRACTION_ATTACHMENTS_DELETE", "EXTRACTOR_ATTACHMENTS_STATE_DELETION"),
    ],
)
def test_old_spellings_become_the_new_ones(state, old, new):
    event = Event(old if old.endswith("DELETE") else f"{old}_START", "crm")
    assert process_task(state, event, task=lambda adapter: adapter.emit(f"{old}_DONE")).event_type == f"{new}_DONE"
    assert process_task(state, event, task=lambda adapter: None).event_type == ExtractorEventType[f"{old}_ERROR"]
    assert ExtractorEventType(f"{old}_ERROR") == f"{new}_ERROR"


def test_old_spellings_of_continuing_events_are_members():
    assert EventType.EXTRACTION_DATA_CONTINUE == "CONTINUE_EXTRACTING_DATA"
    assert ExtractorEventType.EXTRACTION_ATTACHMENTS_DELAY == "ATTACHMENT_EXTRACTION_DELAYED"


@pytest.mark.parametrize(
    ("stored", "event", "since"),
    [
        ({}, {"mode": "INITIAL"}, "1970-01-01T00:00:00Z"),
        ({"lastSuccessfulSyncStarted": "2024-02-01"}, {"mode": "INITIAL", "extract_from": "2024-01-01"}, "2024-01-01"),
        ({}, {"extract_from": "2024-01-01"}, "2024-01-01"),
        ({"lastSuccessfulSyncStarted": "2024-02-01"}, {"extract_from": "2024-01-01"}, "2024-02-01"),
        ({"lastSuccessfulSyncStarted": "2024-02-01", "pendingWorkersOldest": "2024-03-01"}, {}, "2024-03-01"),
        (
            {"lastSuccessfulSyncStarted": "2024-02-01", "pendingWorkersOldest": "2024-03-01"},
            {"extract_from": "2024-01-01", "reset_extract_from": True},
            "2024-01-01",
        ),
    ],
)
def test_since_is_where_an_incremental_extraction_starts(state, invoke, stored, event, since):
    state.syncs.put("crm", stored)
    assert invoke("START_EXTRACTING_DATA", **{"mode": "INCREMENTAL", **event}).since == since


def test_chunked_task_that_ignores_the_timeout_finishes_and_repeats_no_page(state):
    invocations = []

    def task(adapter):
        invocations.append(pages := [])
        for page in range(adapter.state["nextPage"], 5):
            pages.append(page)
            time_out(adapter)
            try:
                adapter.state = {**adapter.state, "nextPage": page + 1}
            except Exception:
                pytest.fail("the task's own handlers must not catch the unwinding")
        adapter.emit(DONE)

    run_sync(state, "crm", data=task, initial_state={"nextPage": 1}, reset_each_sync=["nextPage"], timeout=0.02)

    assert invocations == [[1], [2], [3], [4], []]


def test_on_timeout_runs_after_the_task_and_its_error_saves_too(state):
    order = []

    def task(adapter):
        try:
            time_out(adapter)
            adapter.checkpoint()
        finally:
            order.append("task ended")

    def on_timeout(adapter):
        order.append("on_timeout")
        adapter.state = {"page": 2}
        adapter.emit(ExtractorEventType.EXTRACTION_DATA_ERROR, {"error": {"message": "Timeout"}})

    outcome = process_task(state, START, task=task, on_timeout=on_timeout, timeout="20ms")

    assert order == ["task ended", "on_timeout"]
    assert (outcome.event_type, outcome.error) == ("DATA_EXTRACTION_ERROR", "Timeout")
    assert state.syncs.get("crm").value["page"] == 2


def test_timeout_of_a_phase_without_progress_is_an_error(state):
    outcome = process_task(state, Event("START_EXTRACTING_METADATA", "crm"), task=time_out, timeout=0.01)
    assert outcome.event_type == "METADATA_EXTRACTION_ERROR"
    assert "timed out" in outcome.error


def test_state_migrates_by_an_integer_version(state, invoke):
    def migrate(adapter):
        if adapter.state.get("version", 1) < 2:
            adapter.state = {"version": 2, "users": {"token": adapter.state["token"]}}

    state.syncs.put("crm", {"token": "t9", "lastSuccessfulSyncStarted": "2024-01-01"})
    for _ in range(2):
        invoke("START_EXTRACTING_METADATA", migrate)

    expected = {"version": 2, "users": {"token": "t9"}, "lastSuccessfulSyncStarted": "2024-01-01"}
    assert state.syncs.get("crm").value == expected


def test_version_hook_runs_until_it_has_succeeded_once(state):
    mappings = []

    def install(adapter, mapping):
        mappings.append(mapping)
        adapter.state = {**adapter.state, "migrations": adapter.state["migrations"] + 1}
        if len(mappings) == 1:
            raise RuntimeError("no access")

    errors = [
        process_task(
            state,
            Event("START_EXTRACTING_DATA", "crm", snap_in_version_id="v2"),
            task=lambda adapter: adapter.emit(DONE),
            initial_state={"migrations": 0},
            on_version_change=install,
            initial_domain_mapping={"users": "devu"},
        ).error
        for _ in range(3)
    ]

    assert errors == ["RuntimeError: no access", None, None]
    assert mappings == [{"users": "devu"}] * 2
    assert state.syncs.get("crm").value["migrations"] == 1


def test_loading_progress_can_be_kept_by_hand(state):
    loaded = []

    def task(adapter):
        for file in adapter.state["fromDevRev"]["filesToLoad"]:
            while file["lineToProcess"] < file["count"]:
                if (file["lineToProcess"], adapter.event.event_type) == (2, "START_LOADING_DATA"):
                    raise ConnectionError
                loaded.append(file["lineToProcess"])
                file["lineToProcess"] += 1
                adapter.state = adapter.state
            file["completed"] = True
        adapter.emit(LoaderEventType.DATA_LOADING_DONE)

    with pytest.raises(SyncFailed):
        run_load(state, "crm", data=task, files=[{"id": "a", "count": 4}])
    run_load(state, "crm", data=task, files=[{"id": "a", "count": 4}])

    assert loaded == [0, 1, 2, 3]
