import inspect
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

import statewell
from statewell import InvalidArgument
from tests.support.holds import HoldClock
from tests.support.metrics import metric
from tests.support.processes import environment, together, wait_until


def test_client_made_before_fork_works_on_both_sides(server, namespace):
    variables = environment(STATEWELL_ADDRESS=server.address, STATEWELL_NAMESPACE=namespace)
    command = [sys.executable, Path(__file__).with_name("forking_worker.py"), "15"]
    run = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=150)
    assert (run.stdout, run.returncode) == (f"{4 * 100 + 15 * 2}\n", 0), run.stderr


def test_importing_the_client_loads_nothing_of_the_server():
    modules = subprocess.check_output([sys.executable, "-c", "import statewell, sys; print(*sys.modules)"], text=True)
    heavy = {"statewell_server", "psycopg", "prometheus_client", "yaml", "urllib3", "rich", "msgspec"}
    assert not heavy & set(modules.split())


def test_both_clients_have_the_same_methods_and_parameters():
    def parameters(client):
        methods = inspect.getmembers(client, inspect.isfunction)
        return {name: list(inspect.signature(method).parameters) for name, method in methods if name[0] != "_"}

    assert parameters(statewell.aio.Client) == parameters(statewell.Client)


def test_defaults_come_from_the_environment(server, state, namespace, monkeypatch):
    monkeypatch.setenv("STATEWELL_ADDRESS", server.address)
    monkeypatch.setenv("STATEWELL_NAMESPACE", namespace)
    with statewell.Client() as client:
        client.set("k", 1)
    assert state.get("k").found
    with pytest.raises(statewell.StatewellError, match="closed"):
        client.get("k")


def self_containing():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"a": [1, {"b": {1, 2}}]}, "value['a'][1]['b'] is of type set"),
        ({"at": datetime(2025, 1, 1)}, "value['at'] is of type datetime"),
        ([float("nan")], "value[0] is nan"),
        ({"a": {1: 2}}, "value['a'] has the key 1"),
        (10**5000, "more than 1,000 digits"),
        (self_containing(), "contains itself"),
    ],
    ids=range(6),
)
def test_what_json_cannot_hold_is_refused_with_its_path(state, value, cause):
    with pytest.raises(InvalidArgument) as error:
        state.set("k", value)
    assert cause in str(error.value)
    assert not state.get("k").found


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda state: state.get(5), "must be a string"),
        (lambda state: state.get("\ud800"), "lone surrogate"),
        (lambda state: state.set("k", 1, ttl=60), "has no unit"),
        (lambda state: state.set("k", 1, expected_version="1"), "must be an integer"),
        (lambda state: state.set("k", 1, fence=7), "fence must be"),
        (lambda state: state.seen("s", None), "not NoneType"),
        (lambda state: state.seen_many("s", "abc"), "put it in a list"),
        (lambda state: state.advance("c", 1, order="numeric"), "order must be"),
        (lambda state: statewell.Client("http://localhost:7411"), "HOST:PORT"),
        (lambda state: statewell.Client(token="a\nb"), "token"),
        (lambda state: statewell.Client(timeout=0), "timeout"),
    ],
)
def test_bad_argument_names_its_cause(state, call, cause):
    with pytest.raises(InvalidArgument, match=cause):
        call(state)


def test_lease_renews_itself(statewell_server):
    state = statewell_server.client()
    holds = HoldClock(state)
    with state.lease("job", ttl="9m") as lease:
        statewell_server.clock.advance("3m")
        holds.advance("3m")
        wait_until(lambda: metric(statewell_server, "statewell_operations_total", kind="RenewLease", outcome="ok"))
        statewell_server.clock.advance("7m")  # Past the end of its first term.
        state.set("k", 1, fence=lease)
        statewell_server.clock.advance("1h")
        holds.advance("3m")
        wait_until(lambda: lease.lost)


def test_waiters_get_a_lease_one_at_a_time(state):
    def work(_):
        with state.lease("job", wait="60s") as lease:
            return state.set("n", state.get("n", 0).value + 1, fence=lease)

    together(4, work)
    assert state.get("n").value == 4
