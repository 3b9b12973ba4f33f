import json
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from statewell._contract import events
from statewell.worker import Event, process_task


@pytest.fixture
def server(shared_server):
    """In memory, for speed. The recordings under tests/contract cover the other stores."""
    return shared_server("memory")


@pytest.fixture
def invoke(state):
    """Runs one invocation of the sync "crm". Unless `task` emits, its phase's DONE does. Returns the adapter."""

    def run(event_type, task=None, *, initial_state=None, reset_each_sync=(), **event):
        adapters = []

        def whole_task(adapter):
            adapters.append(adapter)
            if task:
                task(adapter)
            adapter.emit(events.phase_of(adapter.event.event_type).event("DONE"))

        outcome = process_task(
            state,
            Event(event_type, "crm", **event),
            task=whole_task,
            initial_state=initial_state,
            reset_each_sync=reset_each_sync,
        )
        assert outcome.error is None
        return adapters[0]

    return run


@pytest.fixture
def worker_file(tmp_path):
    def write(source):
        path = tmp_path / "worker.py"
        path.write_text(textwrap.dedent(source))
        return path

    return write


@pytest.fixture
def platform():
    """Receives callbacks at `url`. It answers with its `statuses`, and then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            receiver.posts.append({**body, "token": self.headers["Authorization"], "seen": receiver.look()})
            self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
            self.send_header("Content-Length", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        receiver.url = f"http://127.0.0.1:{receiver.server_port}/callback"
        receiver.posts, receiver.statuses, receiver.look = [], [], lambda: None
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        yield receiver
        receiver.shutdown()
