import contextlib
import textwrap

import pytest

import statewell.actions
from tests.client.actions.source import Source


@pytest.fixture
def server(shared_server):
    return shared_server("memory")


@pytest.fixture
def new_source():
    with contextlib.ExitStack() as stack:
        yield lambda tls=None: stack.enter_context(Source(tls))


@pytest.fixture
def source(new_source):
    return new_source()


@pytest.fixture
def write(tmp_path, namespace):
    """Writes an action file whose stem, and so whose default namespace, is the test's namespace."""

    def write(content):
        path = tmp_path / f"{namespace}.yaml"
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def run(write, state):
    """Runs the given actions. The first is at line 2 of the file."""

    def run(actions, **variables):
        path = write("actions:\n" + textwrap.dedent(actions).lstrip("\n"))
        return statewell.actions.run(path, state, vars=variables)

    return run
