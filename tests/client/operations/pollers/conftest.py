import pytest

from tests.support.sources import Source


@pytest.fixture
def server(shared_server):
    """These tests are about the client's side, which is the same on every store."""
    return shared_server("memory")


@pytest.fixture
def source(state):
    return Source(state)
