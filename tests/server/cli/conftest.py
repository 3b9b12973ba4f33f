"""These commands see a whole deployment, so each test gets one of its own, in memory."""

import pytest

from statewell_server.testing import serve


@pytest.fixture
def server(statewell_server):
    return statewell_server


@pytest.fixture
def target():
    """A second deployment."""
    with serve() as server:
        yield server
