"""The two promises, held against the release itself: its programs keep working, and its data opens."""

import subprocess
import sys
from pathlib import Path

import pytest

import statewell
from statewell.worker import run_sync
from tests.support.installs import new_environment, run
from tests.support.processes import ROOT, STATEWELL, ServerProcess, environment

pytestmark = [pytest.mark.extra, pytest.mark.timeout(900)]

RELEASE = "d7ca05a"
HERE = Path(__file__).parent
TODAY = sys.executable
ANY_PORTS = ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A Python that has the release installed."""
    folder = tmp_path_factory.mktemp("release")
    known = subprocess.run(["git", "archive", "--output", folder / "statewell.tar.gz", RELEASE], cwd=ROOT)
    assert known.returncode == 0, f"this clone lacks commit {RELEASE}; run `git fetch --unshallow`"
    return new_environment(folder / "venv", f"{folder / 'statewell.tar.gz'}[redis]", "pytest") / "bin/python"


def call(server, *command):
    return run(*command, cwd="/", env=environment(STATEWELL_ADDRESS=server.address, STATEWELL_TIMEOUT="30s"))


def program(python, step, server):
    call(server, python, HERE / "program.py", step)


def command_of(python):
    return [python, "-P", "-m", "statewell_server"]


def test_all_that_was_public_still_is_and_needs_nothing_more(released):
    before, now = (set(run(python, HERE / "surface.py").splitlines()) for python in (released, TODAY))
    assert len(before) > 1000
    assert {line for line in before - now if line.replace(" needs ", " may take ") not in now} == set()
    assert {line for line in now - before if " needs " in line and line.partition(" needs ")[0] in before} == set()


def test_released_client_and_todays_share_todays_server(released):
    with ServerProcess("memory://") as server:
        program(released, "fill", server)
        for python in (released, TODAY, released):
            program(python, "carry-on", server)
        assert call(server, *command_of(released), "get", "turns") == "3\n"


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "redis"])
def test_todays_server_carries_on_with_a_store_that_the_release_filled(released, new_store, kind):
    store = new_store(kind)
    with ServerProcess(store, program=command_of(released)) as server:
        program(released, "fill", server)
    with ServerProcess(store) as server:
        for python in (TODAY, released, TODAY):
            program(python, "carry-on", server)
        assert call(server, *STATEWELL, "get", "turns") == "3\n"


def test_export_of_the_release_imports(released, tmp_path):
    file = tmp_path / "export.jsonl"
    with ServerProcess("memory://", program=command_of(released)) as server:
        program(released, "fill", server)
        call(server, *command_of(released), "export", file)
    with ServerProcess("memory://") as server:
        call(server, *STATEWELL, "import", "--yes", file)
        assert call(server, *STATEWELL, "get", "visits") == "5\n"
        assert call(server, *STATEWELL, "seen", "events", "a") == "seen before\n"


def test_the_release_refuses_todays_store_and_todays_client_names_the_old_server(released, new_store):
    with ServerProcess(store := new_store("sqlite")):
        pass
    refused = subprocess.run(
        [*command_of(released), "serve", "--store", store, *ANY_PORTS], capture_output=True, text=True
    )
    assert "upgrade Statewell" in refused.stderr
    with ServerProcess("memory://", program=command_of(released)) as server, statewell.Client(server.address) as state:
        for call in (
            lambda: state.diff("files", list, print, id=str),
            lambda: run_sync(state, "crm", reset_each_sync=[], lookback="5m"),
        ):
            with pytest.raises(statewell.StatewellError, match=r"upgrade (the server|it) first"):
                call()
