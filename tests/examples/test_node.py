"""The Node example, against a real server."""

import os
import subprocess

import pytest

from tests.support import programs
from tests.support.lossy import lossy_proxy
from tests.support.processes import ROOT, environment

pytestmark = pytest.mark.extra


@pytest.fixture(scope="module")
def example():
    """`example(address, namespace)` runs it, and returns the lines that it printed."""
    node, folder = programs.find("node"), ROOT / "examples/node"
    path = os.pathsep.join([os.path.dirname(node), os.environ["PATH"]])
    install = [programs.find("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=folder, env=environment(PATH=path), check=True)

    def run(address, namespace):
        variables = environment(STATEWELL_ADDRESS=address, STATEWELL_NAMESPACE=namespace)
        return subprocess.check_output([node, "main.js"], cwd=folder, env=variables, text=True).splitlines()

    return run


def test_node_and_python_share_state(example, server, namespace, state):
    state.set("visits", 10)
    state.seen("orders", "order-1")
    state.syncs.put("tickets", {"page": 41})

    assert example(server.address, namespace) == [
        "visits: 13",
        f"ERROR_REASON_CONFLICT: visits is at version {state.get('visits').version}",
        "order-1: seen before",
        "order-2: new",
        "order-2: seen before",
        "tickets: page 42, next CONTINUE_EXTRACTING_DATA",
    ]
    assert state.get("visits").value == 13
    assert not state.seen("orders", "order-2").was_new
    assert state.syncs.get("tickets").value["page"] == 42


def test_lost_replies_change_no_answer(example, server, namespace):
    with lossy_proxy(server.address) as proxy:
        proxy.drops, proxy.every = 100, 2
        visits, _, *rest = example(proxy.address, namespace)
    assert proxy.dropped > 10
    assert visits == "visits: 3"
    assert rest == [
        "order-1: new",
        "order-2: new",
        "order-2: seen before",
        "tickets: page 1, next CONTINUE_EXTRACTING_DATA",
    ]
