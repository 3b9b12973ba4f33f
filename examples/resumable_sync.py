"""Copies a git repository's log to JSON lines. Kill it at any moment: the next run carries on.

    statewell serve &
    python examples/resumable_sync.py path/to/repository commits.jsonl

A run after a finished one copies only the new commits. The first run overwrites the output.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

from rich.progress import MofNCompleteColumn, Progress

import statewell
from statewell.worker import Adapter, ExtractorEventType, run_sync

FIELDS = {"id": "%H", "author": "%an", "committed_at": "%cI", "subject": "%s"}


class Walk(TypedDict):
    revisions: list[str]
    """What this sync copies, fixed at its start so that new commits cannot shift its pages."""
    copied: int


class State(TypedDict):
    walk: Walk
    head: str | None
    """The newest commit of the last sync. A merge can bring in old dates, so git has no use for `adapter.since`."""
    size: int
    """How many bytes of the output are accounted for."""


INITIAL_STATE: State = {"walk": {"revisions": [], "copied": 0}, "head": None, "size": 0}


def git(repository: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")


def read_page(repository: Path, walk: Walk, size: int) -> list[dict[str, str]]:
    options = ["-z", f"--format={'%n'.join(FIELDS.values())}", f"--skip={walk['copied']}", f"--max-count={size}"]
    entries = git(repository, "log", "--no-show-signature", *options, *walk["revisions"], "--").split("\0")[:-1]
    return [dict(zip(FIELDS, entry.split("\n"), strict=True)) for entry in entries]


def copy_commits(adapter: Adapter[State], repository: Path, output: Path, page_size: int) -> None:
    state = adapter.state
    walk = state["walk"]
    if not walk["revisions"]:
        head = git(repository, "rev-parse", "--verify", "HEAD").strip()
        walk["revisions"] = [head, f"^{state['head']}"] if state["head"] else [head]
    total = int(git(repository, "rev-list", "--count", *walk["revisions"], "--"))

    with output.open("ab") as lines, Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        if lines.tell() < state["size"]:
            raise RuntimeError(f"{output} has lost lines; start over with `statewell sync reset {output}`")
        lines.truncate(state["size"])  # Drops what a killed run wrote after its last checkpoint.
        bar = progress.add_task(f"{adapter.event.mode.lower()} sync", total=total, completed=walk["copied"])
        while commits := read_page(repository, walk, page_size):
            state["size"] += lines.write("".join(json.dumps(commit) + "\n" for commit in commits).encode())
            lines.flush()
            os.fsync(lines.fileno())  # The checkpoint must not get ahead of the disk.
            walk["copied"] += len(commits)
            progress.update(bar, completed=walk["copied"])
            adapter.checkpoint()

    state["head"] = walk["revisions"][0]
    adapter.emit(ExtractorEventType.DATA_EXTRACTION_DONE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--page-size", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.page_size < 1:
        parser.error("--page-size must be at least 1")
    output = arguments.output.resolve()

    with statewell.Client() as client:
        run = run_sync(
            client,
            str(output),
            data=lambda adapter: copy_commits(adapter, arguments.repository, output, arguments.page_size),
            initial_state=INITIAL_STATE,
            reset_each_sync=["walk"],
            lease_ttl="5s",
            wait="10s",  # Outlasts the lease of a run that was killed.
        )
        copied = client.syncs.get(str(output)).value["walk"]["copied"]
    print(f"copied {copied} commits" if run.done else f"stopped after {copied} commits; run it again")


if __name__ == "__main__":
    try:
        main()
    except statewell.StatewellError as error:
        sys.exit(f"error: {error}")
