import contextlib
import functools
import os
import sys
from pathlib import Path

import pytest

from tests.languages import projects
from tests.languages.drivers import Driver


@pytest.fixture
def server(shared_server):
    return shared_server("memory")


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """`project(language)` has that language's client installed."""
    kinds = {"go": projects.GoProject, "typescript": projects.TypeScriptProject}
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    return functools.cache(lambda language: kinds[language](shared / language))


@pytest.fixture(scope="session")
def driver_command(project):
    sources = {
        "go": [*projects.GO.glob("internal/driver/*.go")],
        "typescript": [projects.TYPESCRIPT / "test/driver.ts"],
    }

    @functools.cache
    def command(language):
        if language == "python":
            return [sys.executable, Path(__file__).with_name("driver.py")]
        return project(language).build("driver", {file.name: file.read_text() for file in sources[language]})

    return command


@pytest.fixture(params=["python", "go", "typescript"])
def language(request):
    return request.param


@pytest.fixture
def start(driver_command, server, namespace):
    """`start(language, *servers)` is a new client, by default of the test's server."""

    def start(language, *servers, timeout="30s", scheme="http", **variables):
        servers = servers or [server]
        variables = projects.variables(
            STATEWELL_ADDRESS=",".join(each.address for each in servers),
            STATEWELL_URL=",".join(f"{scheme}://{each.http_address}" for each in servers),
            STATEWELL_NAMESPACE=namespace,
            DRIVER_TIMEOUT=timeout,
            **variables,
        )
        return stack.enter_context(contextlib.closing(Driver(language, driver_command(language), variables)))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def client(start, language):
    return start(language)
