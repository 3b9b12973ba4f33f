import json

from click.testing import CliRunner

from statewell_server.cli import main


def poll(state, items, handle=None, **options):
    """One run of the poller "orders" over items that are their own id and cursor. Returns those it handled."""
    handled = []
    state.poll("orders", lambda since: items, handle or handled.append, id=str, cursor=int, start=0, **options)
    return handled


def rows(result):
    """What a command printed as JSON lines."""
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def run(server, *arguments, input=None, **variables):
    """Runs `statewell` against `server`."""
    variables = {"STATEWELL_ADDRESS": server.address, "STATEWELL_TIMEOUT": "30s", **variables}
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, env=variables, catch_exceptions=False)


def export_of(*records):
    """The text of a whole file that holds `records`."""
    lines = [{"type": "statewell-export", "format": 1}, *records, {"type": "end", "records": len(records)}]
    return "".join(json.dumps(line) + "\n" for line in lines)
