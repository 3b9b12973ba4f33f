"""Postgres behind PgBouncer in transaction mode."""

import contextlib

from tests.support import postgres, programs
from tests.support.processes import Process, free_port, scratch_folder, unprivileged

# Connections are few, taken in turn and wiped after each transaction, so that any reliance on a session shows.
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={upstream} user=postgres

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
max_client_conn = 500
server_round_robin = 1
server_reset_query = DISCARD ALL
server_reset_query_always = 1
"""


@contextlib.contextmanager
def in_front_of(server):
    """Gives PgBouncer's port."""
    with scratch_folder() as folder:
        port, settings = free_port(), folder / "pgbouncer.ini"
        settings.write_text(_SETTINGS.format(upstream=server.port, port=port))
        command = [programs.find("pgbouncer"), *(["--user=nobody"] if unprivileged() else []), settings]
        with Process(
            command, lambda: postgres.answers(server.url.replace(f":{server.port}/", f":{port}/")), cwd=folder
        ):
            yield port


@contextlib.contextmanager
def provide():
    with (
        postgres.throwaway(fsync="off") as server,
        postgres.databases(server.url) as create,
        in_front_of(server) as port,
    ):
        yield lambda: create().replace(f":{server.port}/", f":{port}/")
