"""Every test in this folder runs on every store, and on Postgres over every transport."""

import pytest

import statewell
from tests.support import stores
from tests.support.awaited import Awaited

SETUPS = [(kind, "stream") for kind in stores.KINDS] + [("postgres", "unary"), ("postgres", "asyncio")]


@pytest.fixture(params=SETUPS, ids="-".join)
def setup(request):
    return request.param


@pytest.fixture
def server(setup, shared_server):
    return shared_server(setup[0])


@pytest.fixture
def state(setup, server, namespace):
    if setup[1] == "asyncio":
        client = Awaited(statewell.aio.Client(server.address, namespace=namespace))
    else:
        client = statewell.Client(server.address, namespace=namespace, stream=setup[1] == "stream")
    yield client
    client.close()
