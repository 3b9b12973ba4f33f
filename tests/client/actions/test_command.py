import json
import subprocess

from tests.support.processes import ROOT, STATEWELL, environment, free_port

EXAMPLE = ROOT / "examples" / "poll_items.yaml"
COUNT = "actions: [{name: Count, state: {increment: {key: n}}}]"
EPOCH, CURSOR = "1970-01-01T00:00:00Z", "2025-03-01T10:00:00+02:00"


def test_second_run_asks_since_the_stored_cursor(cli, write, source):
    path = write(f"""
        actions:
          - name: Cursor
            state:
              get:
                key: last_seen
                default: "1970-01-01T00:00:00Z"
          - name: Fetch
            http:
              url: "{source.url}/items?since=a|state::last_seen|"
          - name: SaveCursor
            state:
              advance:
                key: last_seen
                value: a|Fetch::max_updated_at|
    """)
    source.reply({"max_updated_at": CURSOR})
    source.reply({"max_updated_at": None})
    first, second = (json.loads(cli("run", path).stdout) for _ in range(2))
    assert [request.query["since"] for request in source.requests] == [EPOCH, CURSOR]
    assert list(first) == ["Cursor", "Fetch", "SaveCursor"]
    assert (first["SaveCursor"]["advanced"], second["SaveCursor"]["advanced"]) == (True, False)


def test_example_moves_its_cursor_only_after_delivery(cli, source, state, namespace):
    def run(delivery_status):
        source.reply({"items": [{"id": 1}], "max_updated_at": CURSOR})
        source.reply(status=delivery_status)
        return cli("run", EXAMPLE, "-n", namespace, "--var", f"api={source.url}", STATEWELL_VAR_TOKEN="t0ken")

    failed = run(500)
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert 'action "Deliver": the reply has status 500' in failed.stderr
    assert not state.get("last_seen").found

    assert run(204).exit_code == 0
    assert state.get("last_seen").value == CURSOR
    fetch, delivery = source.requests[2:]
    assert (fetch.query, fetch.headers["Authorization"]) == ({"since": EPOCH}, "Bearer t0ken")
    assert json.loads(delivery.body) == {"items": [{"id": 1}]}


def test_store_flag_needs_no_server_and_keeps_state(write, new_store):
    command = [*STATEWELL, "run", write(COUNT), "--store", new_store("sqlite")]
    variables = environment(STATEWELL_ADDRESS=f"127.0.0.1:{free_port()}", STATEWELL_TLS="1")
    runs = [subprocess.run(command, env=variables, capture_output=True, check=True) for _ in range(2)]
    assert [(json.loads(run.stdout)["Count"]["value"], run.stderr) for run in runs] == [(1, b""), (2, b"")]


def test_environment_changes_neither_the_store_nor_the_namespace(cli, write, state):
    assert cli("run", write(COUNT), STATEWELL_STORE="memory://", STATEWELL_NAMESPACE="other").exit_code == 0
    assert state.get("n").value == 1


def test_store_and_address_together_are_refused(cli, write, server):
    result = cli("run", write(COUNT), "--store", "memory://", "--address", server.address)
    assert result.exit_code == 2
    assert "not both" in result.stderr


def test_faulty_file_does_not_create_the_store(cli, write, tmp_path):
    assert cli("run", write("actoins: []"), "--store", f"sqlite:///{tmp_path}/state.db").exit_code == 1
    assert not (tmp_path / "state.db").exists()


def test_output_keeps_numbers_and_is_safe_for_a_terminal(cli, write, source):
    source.reply(rb'[1.10, 18446744073709551615, "\u001b[2J\u009b\ud800"]')
    result = cli("run", write(f"actions: [{{name: A, http: {{url: '{source.url}'}}}}]"))
    assert result.stdout == r'{"A":[1.10,18446744073709551615,"\u001b[2J\u009b\ud800"]}' + "\n"
