import subprocess
import sys

import statewell
from tests.support.processes import ROOT, ServerProcess, environment


def test_example_prints_each_commit_once_across_kills_of_the_server(new_store, tmp_path):
    def commit(subject, time):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty"]
        subprocess.run([*command, "-m", subject], cwd=tmp_path, env=environment(GIT_COMMITTER_DATE=time), check=True)

    def run():
        server.kill()
        server.start()
        command = [sys.executable, ROOT / "examples/new_commits.py", tmp_path]
        printed = subprocess.check_output(command, env=environment(STATEWELL_ADDRESS=server.address), text=True)
        return [line.split(" ", 2)[2] for line in printed.splitlines()]

    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    commit("noon in Athens", "2025-03-01T12:00:00+02:00")
    commit("six in New York", "2025-03-01T06:00:00-05:00")
    with ServerProcess(new_store("postgres")) as server, statewell.Client(server.address) as state:
        assert run() == ["noon in Athens", "six in New York"]
        assert run() == []
        commit("backdated", "2020-01-01T00:00:00+09:00")
        assert run() == ["backdated"]
        assert [entry.value for entry in state.list()] == ["2025-03-01T06:00:00-05:00"]
