import contextlib
import sqlite3
import subprocess
import sys

from tests.support.processes import ROOT, environment, wait_until


def test_backfill_copies_every_order_through_its_quota_and_kills(server, namespace, clock, state, tmp_path):
    file = tmp_path / "orders.db"
    command = [sys.executable, ROOT / "examples/backfill.py", file, "--orders", "2500"]
    variables = environment(STATEWELL_ADDRESS=server.address, STATEWELL_NAMESPACE=namespace)

    def copied():
        with contextlib.closing(sqlite3.connect(file)) as database, contextlib.suppress(sqlite3.OperationalError):
            return [id_ for (id_,) in database.execute("SELECT id FROM orders ORDER BY id")]
        return []

    for goal in (300, 1200):
        with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as worker:
            try:
                wait_until(lambda goal=goal: len(copied()) >= goal)
            finally:
                worker.kill()
        clock.advance("5s")
    assert "2500/2500" in subprocess.check_output(command, env=variables, text=True)
    assert copied() == list(range(2500))
    assert state.pollers.get(str(file)).status == "ok"
