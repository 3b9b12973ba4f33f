"""Throwaway Postgres servers."""

import contextlib
import signal
import subprocess
import uuid
from pathlib import Path

import psycopg

from tests.support import programs
from tests.support.processes import Process, free_port, scratch_folder, unprivileged


def tool(name):
    """One of the programs that are installed together with initdb."""
    return str(Path(programs.find("initdb")).resolve().with_name(name))


def answers(url):
    try:
        psycopg.connect(url, connect_timeout=2).close()
    except psycopg.OperationalError:
        return False
    return True


class Postgres(Process):
    """Serves an existing data folder."""

    stop_signal = signal.SIGINT

    def __init__(self, data, **settings):
        self.data, self.port = data, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            **settings,
        }
        command = [tool("postgres"), "-D", data, *(f"--{name}={value}" for name, value in settings.items())]
        super().__init__(command, lambda: answers(self.url), cwd=data, **unprivileged())


@contextlib.contextmanager
def throwaway(**settings):
    """A new, running Postgres."""
    with scratch_folder() as folder:
        command = [tool("initdb"), "-D", folder / "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run(
            [*command, "--no-locale", "--no-sync"],
            check=True,
            stdout=subprocess.DEVNULL,
            cwd=folder,
            **unprivileged(),
        )
        with Postgres(folder / "data", **settings) as server:
            yield server


def execute(url, statement, arguments=None):
    """The rows of one statement, if it has any."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, arguments)
        return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def databases(url):
    """A function that makes an empty database on the server at `url`, and returns its URL."""
    names = []

    def create():
        names.append(f"statewell_test_{uuid.uuid4().hex}")
        execute(url, f"CREATE DATABASE {names[-1]} TEMPLATE template0 ENCODING 'UTF8'")
        return f"{url}{'&' if '?' in url else '?'}dbname={names[-1]}"

    try:
        yield create
    finally:
        for name in names:
            execute(url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
