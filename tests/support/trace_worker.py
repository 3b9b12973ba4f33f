"""The connector of the Airdrop recordings. It acts out the event's `step`, and reports what it saw in a file."""

import json
import time
from pathlib import Path


def report(adapter, **facts):
    path = Path(adapter.event.payload.report)
    path.write_text(json.dumps(json.loads(path.read_text()) | facts))


def task(adapter):
    event, step = adapter.event, adapter.event.payload.step
    action = step.get("action", "")
    report(adapter, state_seen=adapter.state, extract_from_seen=event.extract_from, extract_to_seen=event.extract_to)
    adapter.state.update(step["connector_patch"])
    if action.startswith("post_state"):
        adapter.checkpoint()
    while action == "hang" or (action == "wait_for_timeout" and not adapter.is_timeout):
        time.sleep(0.01)
    if step["emit"]:
        adapter.emit(step["emit"], step.get("emit_data"))
    if action == "emit_twice":
        adapter.state.update(step["second_patch"])
        adapter.emit(step["second_emit"])
    if action.endswith("throw"):
        raise RuntimeError("the recording throws here")


def on_timeout(adapter):
    step = adapter.event.payload.step
    report(adapter, on_timeout_ran=True)
    adapter.state.update(step.get("timeout_patch", {}))
    adapter.emit(step["timeout_emit"])
