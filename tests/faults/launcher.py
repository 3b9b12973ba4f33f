"""`statewell`, with traps around its commits, and if asked with a defect. Usage: FOLDER DEFECT ARGUMENTS...

A file in FOLDER that is named for a moment makes the server suspend itself at the next such moment. While
there is one named `full`, the operating system refuses the server's writes to files.
"""

import contextlib
import resource
import signal
import sys
from pathlib import Path

from statewell_server import app, cli
from statewell_server.core.layout.replay import Replay
from statewell_server.core.rows import Commit, Wanted


class Wrapped:
    def __init__(self, store):
        self._store = store

    def __getattr__(self, name):
        return getattr(self._store, name)


class Trapped(Wrapped):
    def __init__(self, store, folder):
        super().__init__(store)
        self._folder = folder

    def commit(self, commits):
        self._limit_files()
        self._reach("before-commit")
        if won := self._store.commit(commits):
            self._reach("after-commit")
        return won

    @contextlib.contextmanager
    def locked(self, namespace):
        self._limit_files()
        with self._store.locked(namespace) as rounds:
            yield rounds
            self._reach("under-lock")
        self._reach("after-commit")

    def _reach(self, moment):
        with contextlib.suppress(FileNotFoundError):
            (self._folder / moment).unlink()
            signal.raise_signal(signal.SIGSTOP)

    def _limit_files(self):
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0 if (self._folder / "full").exists() else most, most))


class Unguarded(Wrapped):
    """Commits whatever the revision has become."""

    def commit(self, commits):
        for namespace, commit in commits.items():
            while not self._force(namespace, commit):
                pass
        return set(commits)

    def _force(self, namespace, commit):
        revision = self._store.read({namespace: Wanted()})[namespace].revision
        forced = Commit(revision, max(commit.revision, revision), {}, commit.inserts | commit.upserts, commit.deletes)
        return self._store.commit({namespace: forced})


def main(folder, defect, *arguments):
    store_for = app.store_for
    wrap = Unguarded if defect == "no-guard" else Wrapped
    app.store_for = lambda *settings: Trapped(wrap(store_for(*settings)), Path(folder))
    if defect == "no-replay":
        Replay.recall = lambda *_: None
    cli.main(arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
