import json
import shutil
import subprocess
import sys

from tests.support.processes import ROOT, environment


def test_every_change_to_a_folder_is_told_through_kills(server, namespace, clock, tmp_path):
    command = [sys.executable, ROOT / "examples/folder_changes.py", tmp_path]
    variables = environment(STATEWELL_ADDRESS=server.address, STATEWELL_NAMESPACE=namespace)

    def changes_across_a_kill():
        # Its output is more than a pipe holds, so it is still running when the kill comes.
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as worker:
            lines = [worker.stdout.readline() for _ in range(150)]
            worker.kill()
            lines += worker.stdout.readlines()
        assert worker.returncode < 0
        clock.advance("30s")
        lines += subprocess.check_output(command, env=variables, text=True).splitlines(keepends=True)
        assert len(lines) - len(set(lines)) <= 100
        return {(change["kind"], change["path"]) for change in map(json.loads, lines)}

    paths = [f"{folder}/{number:0200}" for folder in "abc" for number in range(700)]
    for path in paths:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()
    assert changes_across_a_kill() == {("added", path) for path in paths}

    (tmp_path / paths[0]).write_text("edited")
    shutil.rmtree(tmp_path / "c")
    assert changes_across_a_kill() == {("changed", paths[0])} | {("removed", path) for path in paths[1400:]}

    for folder in "ab":
        shutil.rmtree(tmp_path / folder)
    emptied = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (emptied.returncode, emptied.stdout, "removed none" in emptied.stderr) == (1, "", True)
