import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import Process, environment, free_port, http_get, together, wait_until

pytestmark = pytest.mark.extra

APP = """
import statewell

state = statewell.Client()

def app(environ, start_response):
    start_response("200 OK", [])
    return [b"%d" % state.once("hits", environ["PATH_INFO"], lambda: state.increment("n").value).result]
"""


@pytest.mark.parametrize("order", ["after", "before"])
@pytest.mark.parametrize("library", ["gevent", "eventlet"])
def test_calls_work_and_let_other_greenlets_run(statewell_server, library, order):
    command = [sys.executable, "-W", "ignore", Path(__file__).with_name("green_worker.py"), library, order]
    variables = environment(STATEWELL_ADDRESS=statewell_server.address)
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=90)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    assert f"{library} has replaced them; run `statewell serve" in result.stdout


@pytest.mark.parametrize("flags", [[], ["--preload"]], ids=["plain", "preload"])
def test_gunicorn_serves_with_gevent_workers(statewell_server, tmp_path, flags):
    (tmp_path / "web.py").write_text(APP)
    (tmp_path / "gunicorn.conf.py").write_text("def post_worker_init(worker): worker.log.info('booted')")
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "gunicorn", "-k", "gevent", "-w", "2", "-b", address, *flags, "web:app"]
    variables = environment(STATEWELL_ADDRESS=statewell_server.address, HOME=str(tmp_path))
    with Process(command, lambda: http_get(f"http://{address}/0")[0] == 200, cwd=tmp_path, env=variables) as web:
        wait_until(lambda: web.log().count("booted") == 2)  # A worker that is still booting misses SIGTERM.
        replies = together(20, lambda number: http_get(f"http://{address}/{number}"))
        assert sorted(replies) == sorted((200, str(number)) for number in range(1, 21))
        assert web.stop() == 0
        assert "Traceback" not in web.log()
