import contextlib
import uuid

from tests.support.processes import scratch_folder


@contextlib.contextmanager
def provide():
    with scratch_folder() as folder:
        yield lambda: f"sqlite:///{folder / uuid.uuid4().hex}.db"
