"""Every test in this folder runs on every store, on Postgres over every transport, and with no server."""

import pytest

import statewell
from statewell_server import local
from statewell_server.engine import Engine
from statewell_server.testing import serve
from tests.support import stores
from tests.support.awaited import Awaited

SETUPS = [(kind, "stream") for kind in stores.KINDS]
SETUPS += [("postgres", "unary"), ("postgres", "asyncio"), ("sqlite", "local")]


@pytest.fixture(params=SETUPS, ids="-".join)
def setup(request):
    return request.param


@pytest.fixture(scope="session")
def shared_file(new_store):
    """Its URL, and a server on it. The clients that open it sweep it, so it is not the other tests' file."""
    with serve(url := new_store("sqlite")) as server:
        yield url, server


@pytest.fixture
def server(setup, shared_server, request):
    return request.getfixturevalue("shared_file")[1] if setup[1] == "local" else shared_server(setup[0])


@pytest.fixture
def state(setup, server, namespace, request):
    if setup[1] == "local":
        request.getfixturevalue("monkeypatch").setattr(
            local, "Engine", lambda *parts: Engine(*parts[:-1], server.clock._shift)
        )
        client = statewell.Client(request.getfixturevalue("shared_file")[0], namespace=namespace)
    elif setup[1] == "asyncio":
        client = Awaited(statewell.aio.Client(server.address, namespace=namespace))
    else:
        client = statewell.Client(server.address, namespace=namespace, stream=setup[1] == "stream")
    yield client
    client.close()
