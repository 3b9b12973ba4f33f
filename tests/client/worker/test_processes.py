"""Workers in processes of their own, which are killed, frozen and orphaned."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import statewell
from statewell.worker import Event, process_task, spawn
from statewell_server.testing import serve
from tests.support.processes import ROOT, environment, wait_until

START = Event("START_EXTRACTING_DATA", "crm")
WAITS = """
    import os, time

    def task(adapter):
        adapter.state = {"pid": os.getpid()}
        while not adapter.client.get("go").found:
            time.sleep(0.02)
            adapter.checkpoint()
        adapter.state = {"stale": True}
"""


def worker_pid(state):
    return wait_until(lambda: (state.syncs.get("crm").value or {}).get("pid"), 60)


def test_worker_killed_after_every_third_checkpoint_resumes_at_its_page(state, worker_file):
    path = worker_file("""
        import os, signal

        def task(adapter):
            adapter.state["starts"].append(adapter.state["page"])
            for count, page in enumerate(range(adapter.state["page"], 11), 1):
                adapter.state["page"] = page + 1
                adapter.checkpoint()
                if count == 3:
                    os.kill(os.getpid(), signal.SIGKILL)
            adapter.emit("DATA_EXTRACTION_DONE")
    """)
    errors = [spawn(state, START, worker_path=path, initial_state={"page": 1, "starts": []}).error for _ in range(4)]

    assert errors == ["the worker was killed by signal 9 without emitting"] * 3 + [None]
    assert state.syncs.get("crm").value["starts"] == [1, 4, 7, 10]


def test_frozen_worker_saves_nothing_though_its_successor_has_not_written(state, clock, worker_file):
    with ThreadPoolExecutor() as threads:
        frozen = threads.submit(spawn, state, START, worker_path=worker_file(WAITS), timeout=60)
        os.kill(pid := worker_pid(state), signal.SIGSTOP)
        clock.advance("31s")

        def successor(adapter):
            state.set("go", True)
            os.kill(pid, signal.SIGCONT)
            assert isinstance(frozen.exception(), statewell.LeaseLost)
            adapter.emit("DATA_EXTRACTION_DONE")

        assert process_task(state, START, task=successor).error is None
    assert "stale" not in state.syncs.get("crm").value


def test_child_gets_hooks_mapping_and_neighbours_and_its_event_is_posted(state, worker_file, platform, tmp_path):
    (tmp_path / "neighbour.py").write_text("DELAY = 7")
    path = worker_file("""
        import signal
        from neighbour import DELAY

        def on_version_change(adapter, mapping):
            adapter.state["mapping"] = mapping

        def task(adapter):
            print("output does no harm")
            signal.raise_signal(signal.SIGTERM)
            adapter.checkpoint()

        def on_timeout(adapter):
            adapter.emit("DATA_EXTRACTION_DELAYED", {"delay": DELAY})
    """)
    event = Event("START_EXTRACTING_DATA", "crm", snap_in_version_id="v1", callback_url=platform.url)

    outcome = spawn(state, event, worker_path=path, initial_domain_mapping={"a": 1})

    assert (outcome.event_type, outcome.delay) == ("DATA_EXTRACTION_DELAYED", 7)
    assert [post["event_data"] for post in platform.posts] == [{"delay": 7}]
    assert state.syncs.get("crm").value["mapping"] == {"a": 1}


def test_worker_without_a_task_ends_in_an_error_that_says_so(state, worker_file):
    assert "define `def task(adapter):`" in spawn(state, START, worker_path=worker_file("")).error
    with pytest.raises(statewell.InvalidArgument, match="is not a file"):
        spawn(state, START, worker_path="absent.py")


@pytest.mark.parametrize(
    ("number", "last_event"), [(signal.SIGTERM, "DATA_EXTRACTION_PROGRESS"), (signal.SIGKILL, None)], ids=str
)
def test_child_ends_with_its_parent(server, state, namespace, worker_file, number, last_event):
    program = (
        "import sys, statewell, statewell.worker as w; w.spawn(statewell.Client(), w.Event(*sys.argv[2:]), sys.argv[1])"
    )
    variables = environment(STATEWELL_ADDRESS=server.address, STATEWELL_NAMESPACE=namespace)
    command = [sys.executable, "-c", program, worker_file(WAITS), "START_EXTRACTING_DATA", "crm"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as parent:
        worker_pid(state)
        parent.send_signal(number)
        parent.communicate(timeout=30)  # The child shares the pipe, so this waits for both.

    assert (state.syncs.get("crm").holder, state.syncs.get("crm").last_event) == (None, last_event)


def commit(repository, numbers):
    """Adds commits whose subjects are these numbers."""
    parent = "from refs/heads/main^0\n" if numbers[0] else ""
    script = "".join(
        f"commit refs/heads/main\ncommitter Test <test@example.com> {1700000000 + n} +0000\ndata <<END\n{n}\nEND\n"
        + (parent if n == numbers[0] else "")
        for n in numbers
    )
    subprocess.run(["git", "-C", repository, "fast-import", "--quiet"], input=script.encode(), check=True)


def test_example_ends_with_every_record_however_it_is_killed(server, namespace, clock, tmp_path):
    repository, output = tmp_path / "repository", tmp_path / "commits.jsonl"
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", repository], check=True)
    commit(repository, range(200))
    output.touch()
    command = [sys.executable, ROOT / "examples" / "resumable_sync.py", repository, output, "--page-size=4"]
    variables = environment(STATEWELL_ADDRESS=server.address, STATEWELL_NAMESPACE=namespace)
    chance = random.Random(1)

    for size in sorted(chance.sample(range(1, 12_000), 3)):
        with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as run:
            wait_until(lambda size=size: output.stat().st_size > size, 60)
            time.sleep(chance.random() / 50)
            run.kill()
        clock.advance("6s")
    subprocess.run(command, env=variables, check=True, capture_output=True)
    commit(repository, range(200, 203))
    incremental = subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout

    assert sorted(int(json.loads(line)["subject"]) for line in output.read_text().splitlines()) == list(range(203))
    assert "incremental sync" in incremental
    assert "copied 3 commits" in incremental


def test_child_gets_the_token_but_not_on_its_command_line(cli, worker_file, tmp_path):
    tokens = tmp_path / "tokens"
    token = cli(
        "token", "create", "--tokens", tokens, "--name", "crm", "--namespace", "team", "--role", "write"
    ).stdout.strip()
    path = worker_file("""
        import sys

        def task(adapter):
            adapter.emit("DATA_EXTRACTION_DONE", {"command": sys.orig_argv})
    """)
    with serve(tokens=str(tokens)) as server:
        outcome = spawn(server.client(namespace="team", token=token), START, worker_path=path)

    assert outcome.error is None
    assert token not in str(outcome.data["command"])
