"""`adapter.files_to_load` and `adapter.attachments`."""

import copy
import time

import pytest

from statewell.worker import SyncFailed, run_load, run_sync

FILES = [{"id": name, "file_name": f"{name}.jsonl", "itemType": "users", "count": 250} for name in "ab"]
LINES = [(name, line) for name in "ab" for line in range(250)]


def read(file):
    return [(file["id"], line) for line in range(file["count"])]


def loader(load, **options):
    def task(adapter):
        adapter.files_to_load(read, lambda item, file: load(adapter, item), **options)
        adapter.emit("DATA_LOADING_DONE")

    return task


def test_walk_checkpoints_every_hundred_lines_and_reports_overall_progress(state):
    saved, reports = {}, []

    def load(adapter, item):
        if item in [("a", 99), ("a", 100), ("a", 249), ("b", 0)]:
            saved[item] = state.syncs.get("crm", "loading").lines_loaded

    run_load(state, "crm", data=loader(load, on_progress=reports.append), files=FILES)

    assert list(saved.values()) == [0, 100, 200, 250]
    assert reports == [(done, 500) for done in range(1, 501)]
    stored = state.syncs.get("crm", "loading").value["fromDevRev"]["filesToLoad"]
    assert stored == [{**file, "lineToProcess": 250, "completed": True} for file in FILES]


def test_walk_stops_at_a_failed_line_and_resumes_there(state, caplog):
    loaded, failures = [], [("b", 7)]

    def load(adapter, item):
        if item in failures:
            raise ConnectionError(failures.pop())
        loaded.append(item)

    with pytest.raises(SyncFailed):
        run_load(state, "crm", data=loader(load), files=FILES)
    assert state.syncs.get("crm", "loading").lines_loaded == 257
    run_load(state, "crm", data=loader(load), files=[{"id": "later", "count": 1}])

    assert loaded == LINES
    assert "new ones need another run" in caplog.text


def test_walk_survives_timeouts_and_assigned_states(state):
    loaded, events = [], set()

    def load(adapter, item):
        events.add(adapter.event.event_type)
        if item == ("a", 1):
            adapter.state = copy.deepcopy(adapter.state)
        while item == ("a", 3) and not adapter.is_timeout:
            time.sleep(0.005)
        loaded.append(item)

    run_load(state, "crm", data=loader(load), files=FILES, timeout=0.5)

    assert loaded == LINES
    assert events == {"START_LOADING_DATA", "CONTINUE_LOADING_DATA"}


def test_each_start_event_fills_the_files_anew(state):
    loaded = []

    def task(adapter):
        adapter.files_to_load(read, lambda item, file: loaded.append(item))
        adapter.emit("DATA_LOADING_DONE" if "DATA" in adapter.event.event_type else "ATTACHMENT_LOADING_DONE")

    for name in "ab":
        files = {"files": [{"id": name, "count": 1}], "attachment_files": [{"id": name.upper(), "count": 1}]}
        run_load(state, "crm", data=task, attachments=task, **files)

    assert loaded == [("a", 0), ("A", 0), ("b", 0), ("B", 0)]


def extract_attachments(state, artifacts, handle):
    def task(adapter):
        adapter.attachments(artifacts.__getitem__, handle)
        adapter.emit("ATTACHMENT_EXTRACTION_DONE")

    def queue(adapter):
        adapter.state["toDevRev"]["attachmentsMetadata"]["artifactIds"] = list(artifacts)
        adapter.emit("DATA_EXTRACTION_DONE")

    run_sync(state, "crm", data=queue, attachments=task, reset_each_sync=[])


def test_attachments_resume_in_the_head_of_the_queue(state):
    artifacts = {name: [{"id": f"{name}{n}", "parent_id": "p"} for n in range(3)] for name in "xyz"}
    handled, failures = [], ["y1"]

    def handle(attachment):
        if attachment["id"] in failures:
            raise ConnectionError(failures.pop())
        handled.append(attachment["id"])

    with pytest.raises(SyncFailed):
        extract_attachments(state, artifacts, handle)
    assert state.syncs.get("crm").value["toDevRev"]["attachmentsMetadata"] == {
        "artifactIds": ["y", "z"],
        "lastProcessed": 1,
        "lastProcessedAttachmentsIdsList": [{"id": "y0", "parent_id": "p", "status": "success"}],
    }
    extract_attachments(state, artifacts, handle)

    assert handled == [f"{name}{n}" for name in "xyz" for n in range(3)]
    assert state.syncs.get("crm").value["toDevRev"]["attachmentsMetadata"]["artifactIds"] == []


def test_attachment_recorded_by_plain_id_is_skipped(state):
    finished = ["old", {"id": "new", "parent_id": "p", "status": "success"}]
    metadata = {"artifactIds": ["x"], "lastProcessed": 0, "lastProcessedAttachmentsIdsList": finished}
    state.syncs.put("crm", {"lastSyncStarted": "2024-01-01", "toDevRev": {"attachmentsMetadata": metadata}})
    attachments = [{"id": id_, "parent_id": parent} for id_, parent in [("old", "p"), ("new", "p"), ("new", "q")]]
    handled = []

    extract_attachments(state, {"x": attachments}, handled.append)

    assert handled == [{"id": "new", "parent_id": "q"}]
