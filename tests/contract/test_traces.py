"""Replays recordings of the Airdrop SDK, which must leave the same documents and emit the same events."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from statewell.worker import process_task, spawn
from tests.support import stores, trace_worker

SCENARIOS = json.loads((Path(__file__).parents[1] / "cases" / "airdrop-traces.json").read_text())


@pytest.fixture(params=[(kind, "stream") for kind in stores.KINDS], ids=stores.KINDS)
def setup(request):
    return request.param


class Instants:
    """Binds each <now:N> to the time that first stands in its place."""

    def __init__(self, clock):
        self.clock, self.times = clock, {}

    def filled(self, expected, actual):
        if isinstance(expected, dict) and isinstance(actual, dict):
            return {key: self.filled(value, actual.get(key)) for key, value in expected.items()}
        if not (isinstance(expected, str) and (now := re.fullmatch(r"<now:(\d+)>", expected))):
            return expected
        if int(now[1]) not in self.times:
            assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", actual)
            assert abs(self.clock.now() - datetime.fromisoformat(actual)) < timedelta(minutes=1)
        return self.times.setdefault(int(now[1]), actual)


def invoke(state, scenario, step, folder):
    event = {
        "context": {"snap_in_version_id": step["snap_in_version_id"]},
        "payload": {
            "event_type": step["event_type"],
            "event_context": {"sync_unit_id": "unit", "mode": step["mode"], **step["event_context"]},
            "step": step,
            "report": str(folder / "report.json"),
        },
    }
    options = {
        "initial_state": scenario["initial_state"],
        "timeout": {"wait_for_timeout": 0.05, "hang": 1}.get(step.get("action"), 60),
    }
    if step.get("action") == "hang":
        return spawn(state, event, worker_path=trace_worker.__file__, **options)
    return process_task(state, event, task=trace_worker.task, on_timeout=trace_worker.on_timeout, **options)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
def test_recording_replays(state, clock, scenario, tmp_path):
    instants = Instants(clock)
    for number, step in enumerate(scenario["steps"]):
        direction = "loading" if step["mode"] == "LOADING" else "extraction"
        if number == 0 and scenario["stored_before"] is not None:
            state.syncs.put("unit", scenario["stored_before"], direction)
        report = tmp_path / "report.json"
        report.write_text("{}")
        clock.advance("1s")

        outcome = invoke(state, scenario, step, tmp_path)

        actual = {
            **dict.fromkeys(["state_seen", "extract_from_seen", "extract_to_seen", "on_timeout_ran"]),
            **json.loads(report.read_text()),
            "stored_after": state.syncs.get("unit", direction).value,
            "emitted": outcome.event_type,
            "emitted_has_error": outcome.error is not None,
        }
        assert actual == instants.filled({key: step.get(key) for key in actual}, actual), f"step {number}"

    times = [time for _, time in sorted(instants.times.items())]
    assert times == sorted(set(times))
