"""The console sees a whole deployment, so each test gets one of its own."""

import pytest

from statewell_server.testing import serve
from tests.support.commands import run


@pytest.fixture
def server(statewell_server):
    return statewell_server


@pytest.fixture
def namespace():
    return "acme"


@pytest.fixture
def guarded(server, tmp_path):
    """A server with tokens. `guarded.tokens` has one for each role over acme, and `root` over all."""
    path, tokens = tmp_path / "tokens.json", {}
    for name, role, pattern in [("root", "admin", "*"), *((role, role, "acme") for role in ("read", "write", "admin"))]:
        made = run(server, "token", "create", "--tokens", path, "--name", name, "--role", role, "--namespace", pattern)
        tokens[name] = made.stdout.strip()
    with serve(tokens=str(path)) as guarded:
        guarded.tokens, guarded.token_file = tokens, path
        yield guarded
