import contextlib
import os

from tests.support import postgres


@contextlib.contextmanager
def provide():
    with contextlib.ExitStack() as stack:
        url = (
            os.environ.get("STATEWELL_TEST_POSTGRES")
            or stack.enter_context(postgres.throwaway(max_connections=200, fsync="off")).url
        )
        yield stack.enter_context(postgres.databases(url))
