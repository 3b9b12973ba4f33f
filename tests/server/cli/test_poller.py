import contextlib

import pytest

from tests.support.commands import poll, rows


def refuse(item):
    raise RuntimeError(f"item {item} is bad\x1b[2J")


@pytest.fixture
def tenants(server):
    """Of three tenants with a poller each, the second is failing."""
    clients = [server.client(namespace=name) for name in ("tenant-1", "tenant-2", "other")]
    for client in clients:
        poll(client, [1])
    with contextlib.suppress(RuntimeError):
        poll(clients[1], [2], refuse)
    return clients


def test_list_takes_a_pattern_and_a_status_and_puts_the_worst_first(cli, tenants):
    listed = rows(cli("poller", "list", "-n", "tenant-*", "--json"))
    assert [(each["namespace"], each["status"]) for each in listed] == [("tenant-2", "failing"), ("tenant-1", "ok")]
    assert (listed[0]["cursor"], bool(listed[0]["failing_since"])) == (1, True)
    [line] = cli("poller", "list", "-n", "*", "--status", "failing").stdout.splitlines()
    assert line.startswith("tenant-2\torders\tfailing\t1\t")
    assert line.endswith("item 2 is bad\\x1b[2J")
    assert "-n '*'" in cli("poller", "list").stderr


def test_show_has_the_error_and_the_runs(cli, tenants):
    [shown] = rows(cli("poller", "show", "orders", "-n", "tenant-2", "--json"))
    assert [(run["outcome"], run["handled"]) for run in shown["runs"]] == [("failed", 0), ("done", 1)]
    assert "RuntimeError: item 2" in cli("poller", "show", "orders", "-n", "tenant-2").stdout


def test_a_change_to_many_asks_first_and_keeps_to_its_status(cli, tenants):
    def statuses():
        return [client.pollers.get("orders").status for client in tenants]

    refused = cli("poller", "pause", "orders", "-n", "tenant-*", input="n\n")
    assert ("2 namespaces" in refused.stderr, statuses()) == (True, ["ok", "failing", "ok"])
    cli("poller", "pause", "orders", "-n", "*", "--status", "ok", "--yes")
    assert statuses() == ["paused", "failing", "paused"]
    assert rows(cli("poller", "resume", "orders", "-n", "other", "--json")) == [
        {"namespace": "other", "name": "orders"}
    ]
    assert statuses() == ["paused", "failing", "ok"]


def test_failed_items_are_listed_retried_and_dropped(cli, state):
    poll(state, [1, 2, 3], refuse, max_attempts=1)
    assert [each["item"] for each in rows(cli("poller", "failed", "orders", "--json"))] == [1, 2, 3]
    assert "parked\t1\tRuntimeError" in cli("poller", "failed", "orders").stdout
    assert cli("poller", "drop", "orders", 1, "--yes").exit_code == 0
    assert cli("poller", "retry", "orders", 3).stdout.startswith("1 item will be tried again")
    assert poll(state, [], max_attempts=1) == [3]
    assert rows(cli("poller", "retry", "orders", "--json"))[0]["retried"] == 1
    assert poll(state, [], max_attempts=1) == [2]


def test_restart_and_delete_ask_first(cli, state):
    poll(state, [1])
    for command in ("restart", "delete"):
        assert cli("poller", command, "orders", input="n\n").exit_code == 1
    assert cli("poller", "restart", "orders", input="y\n").exit_code == 0
    assert poll(state, [1]) == []
    cli("poller", "delete", "orders", "--yes")
    assert poll(state, [1]) == [1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pause", "ordres"], 'no poller "ordres"'),
        (["pause", "orders", "-n", "nobody-*"], 'no poller "orders" in "nobody-*"'),
        (["pause", "orders", "--status", "late"], "no late poller"),
        (["drop", "orders", "9", "--yes"], 'no failed item "9"'),
        (["list", "--status", "sad"], "is not one of"),
    ],
)
def test_a_mistake_names_its_cause(cli, state, arguments, cause):
    poll(state, [1])
    result = cli("poller", *arguments)
    assert (result.exit_code != 0, cause in result.stderr) == (True, True), result.stderr
    assert state.pollers.get("orders").status == "ok"


def test_syncs_and_leases_are_listed_by_pattern(cli, tenants):
    with contextlib.ExitStack() as leases:
        for client in tenants:
            client.syncs.put("crm", {})
            leases.enter_context(client.lease("report"))
        for thing in ("sync", "lease"):
            listed = rows(cli(thing, "list", "-n", "tenant-?", "--json"))
            assert [each["namespace"] for each in listed] == ["tenant-1", "tenant-2"]
            assert cli(thing, "list", "-n", "o*").stdout.startswith("other\t")
            assert not cli(thing, "list", "-n", "other").stdout.startswith("other\t")


def test_breaking_a_pollers_lease_without_its_scope_names_the_scope(cli, state):
    results = []
    poll(state, [1], lambda item: results.append(cli("lease", "break", "orders", "--yes")))
    assert "add --scope poll" in results[0].stderr


@pytest.mark.parametrize("id_", [-1001, "a\0b", "a\nb", (1, "a")])
def test_an_id_is_taken_as_failed_prints_it(cli, state, id_):
    state.poll("orders", lambda since: [1], refuse, id=lambda item: id_, cursor=int, max_attempts=1)
    printed = cli("poller", "failed", "orders").stdout.split("\t")[1]
    assert cli("poller", "retry", "orders", printed).stdout.startswith("1 item")
    assert cli("poller", "drop", "orders", printed, "--yes").exit_code == 0
    assert cli("poller", "failed", "orders").stdout == ""


def test_a_namespace_that_looks_like_a_pattern_is_changed_alone(cli, server):
    for name in ("shop[1]", "shop1"):
        poll(server.client(namespace=name), [1])
    cli("poller", "delete", "orders", "-n", "shop[1]", "--yes")
    assert [each.namespace for each in server.client().pollers.list("*")] == ["shop1"]
