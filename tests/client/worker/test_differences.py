"""Where Statewell differs from the Airdrop SDK on purpose. The two that concern walks are in test_walks.py."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import statewell
from statewell.worker import Event, process_task, run_sync
from tests.support.metrics import metric
from tests.support.processes import together

START = Event("START_EXTRACTING_DATA", "crm")


def done(adapter):
    adapter.emit("DATA_EXTRACTION_DONE")


def window(start, end):
    return {
        "extraction_start_time": {"type": "absolute_time", "value": start},
        "extraction_end_time": {"type": "absolute_time", "value": end},
    }


def test_second_invocation_of_a_sync_is_refused(state, invoke):
    def task(adapter):
        with pytest.raises(statewell.LeaseHeld) as held:
            process_task(state, START, task=done, wait=0.05)
        assert held.value.holder == state.syncs.get("crm").holder
        invoke("START_LOADING_DATA")

    invoke("START_EXTRACTING_DATA", task)


def test_second_invocation_can_wait_for_the_first(state, invoke):
    waiting, seen = threading.Event(), []

    def second():
        waiting.set()
        return process_task(state, START, task=lambda a: (seen.append(a.state["page"]), done(a)), wait="30s")

    with ThreadPoolExecutor() as threads:
        futures = []
        invoke(
            "START_EXTRACTING_DATA",
            lambda a: (futures.append(threads.submit(second)), waiting.wait(), a.state.update(page=2)),
        )
        assert futures[0].result().error is None
    assert seen == [2]


@pytest.mark.parametrize("save", [lambda adapter: adapter.checkpoint(), done], ids=["checkpoint", "emit"])
def test_invocation_that_lost_its_lease_saves_nothing(server, state, clock, save):
    def task(adapter):
        clock.advance("31s")
        adapter.state["page"] = 2
        save(adapter)

    lost = metric(server, "statewell_lost_leases_total")
    with pytest.raises(statewell.LeaseLost):
        process_task(state, START, task=task, initial_state={"page": 1})

    stored = state.syncs.get("crm")
    assert (stored.value["page"], stored.last_event) == (1, None)
    assert metric(server, "statewell_lost_leases_total") > lost


def test_repeated_attachments_done_changes_nothing(state, invoke):
    run_sync(state, "crm", reset_each_sync=[])
    before = state.syncs.get("crm")

    invoke("START_EXTRACTING_ATTACHMENTS", extract_from="2020-01-01", extract_to="2999-01-01")

    after = state.syncs.get("crm")
    assert before.value["lastSuccessfulSyncStarted"]
    assert (after.value, after.version, after.last_success_at) == (before.value, before.version, before.last_success_at)


def test_late_attachments_done_does_not_commit_the_next_window(state, invoke):
    run_sync(state, "crm", reset_each_sync=[])
    invoke("START_EXTRACTING_METADATA", **window("2020-01-01", "2999-01-01"))
    before = state.syncs.get("crm").value

    invoke("CONTINUE_EXTRACTING_ATTACHMENTS")

    assert (state.syncs.get("crm").value, state.syncs.get("crm").phase) == (before, "data")


def test_of_simultaneous_emits_one_goes_out(server, state, platform, caplog):
    labels = {"event_type": "DATA_EXTRACTION_DONE"}
    emitted = metric(server, "statewell_sync_events_total", **labels)
    event = Event("START_EXTRACTING_DATA", "crm", callback_url=platform.url)

    process_task(state, event, task=lambda adapter: together(8, lambda _: done(adapter)))

    assert len(platform.posts) == 1
    assert metric(server, "statewell_sync_events_total", **labels) == emitted + 1
    assert caplog.text.count("is ignored") == 7


def test_manual_save_in_a_stateless_event_saves_nothing(state, invoke):
    def task(adapter):
        assert adapter.state["page"] == 1
        adapter.state = {"page": 99}
        adapter.checkpoint()

    state.syncs.put("crm", {"page": 5})
    before = state.syncs.get("crm")
    invoke("START_DELETING_EXTRACTOR_STATE", task, initial_state={"page": 1})
    assert state.syncs.get("crm") == before


def test_metadata_without_time_values_clears_the_pending_window(state, invoke):
    invoke("START_EXTRACTING_METADATA", **window("2024-01-01", "2024-02-01"))
    invoke("START_EXTRACTING_METADATA")
    event = invoke("START_EXTRACTING_DATA", extract_from="2023-01-01").event
    assert (event.extract_from, event.extract_to) == ("2023-01-01", None)


def test_window_of_one_and_a_half_hours_moves_ninety_minutes(state, invoke):
    state.syncs.put("crm", {"workersNewest": "2024-03-01T00:00:00.000Z"})
    end = {"type": "workers_newest_plus_window", "value": "1.5h"}
    assert invoke("START_EXTRACTING_METADATA", extraction_end_time=end).event.extract_to == "2024-03-01T01:30:00.000Z"


def test_times_are_compared_as_instants(state, invoke):
    early, late = "2024-03-01T10:00:00+05:00", "2024-03-01T08:00:00Z"
    between = "2024-03-01T07:00:00.000Z"
    state.syncs.put("crm", {"lastSyncStarted": late, "workersOldest": between, "workersNewest": "2024-03-01T12:00+05"})

    invoke("START_EXTRACTING_ATTACHMENTS", extract_from=early, extract_to=late)

    stored = state.syncs.get("crm").value
    assert (stored["workersOldest"], stored["workersNewest"]) == (early, late)


def test_assigning_a_state_saves_it_and_keeps_the_sdk_keys(state, invoke):
    def task(adapter):
        adapter.state["toDevRev"]["attachmentsMetadata"]["artifactIds"].append("a")
        sdk_keys = {key: value for key, value in adapter.state.items() if key != "old"}
        adapter.state = {"new": 2}
        assert sdk_keys["lastSyncStarted"]
        assert state.syncs.get("crm").value == adapter.state == {"new": 2, **sdk_keys}

    invoke("START_EXTRACTING_DATA", task, initial_state={"old": 1})
