"""Users' projects outside the clone, which install the clients as the manual says.

All of pytest's processes share one project for each language, so that nothing is fetched or compiled twice.
"""

import fcntl
import json
import shutil
from pathlib import Path

from tests.support import programs
from tests.support.installs import run
from tests.support.processes import ROOT, environment

GO, TYPESCRIPT = ROOT / "client/go", ROOT / "client/typescript"


def variables(**more):
    # All Go is built with the race detector: it then watches every scenario, and gRPC is compiled only once.
    race = {"GOFLAGS": "-race", "GORACE": "halt_on_error=1 atexit_sleep_ms=0", "CGO_ENABLED": "1", "CC": "gcc"}
    return environment(PATH=programs.path_with("node", "go", "gcc", "curl", "jq"), **race, **more)


def call(*command, cwd, **more):
    """What it prints is left for pytest to show."""
    run(*command, cwd=cwd, env=variables(**more), stdout=None)


def _make_once(folder, make):
    """Has `make` fill the folder, unless some process has done so."""
    with Path(f"{folder}.lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not lock.seek(0, 2):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make()
            lock.write("done")


class _Project:
    def __init__(self, folder):
        self.folder = folder
        _make_once(folder, self._install)

    def build(self, name, files):
        """The command that runs a program, from the texts of its files by their names. The first is the main one."""
        folder = self.folder / name

        def make():
            for file, text in files.items():
                (folder / file).write_text(text)
            self._compile(folder, list(files))

        _make_once(folder, make)
        return self._command(folder / next(iter(files)))


class GoProject(_Project):
    def _install(self):
        call("go", "mod", "init", "example.com/job", cwd=self.folder)
        call("go", "mod", "edit", f"-replace=statewell={GO}", cwd=self.folder)
        call("go", "get", "statewell", cwd=self.folder)
        call("go", "build", "statewell", cwd=self.folder)

    def _compile(self, folder, _):
        call("go", "build", "-o", "program", cwd=folder)

    def _command(self, main):
        return [main.with_name("program")]


class TypeScriptProject(_Project):
    @property
    def source(self):
        """A copy of client/typescript with its tools installed, since packing writes beside the source."""
        return self.folder.with_name("typescript-source")

    def _install(self):
        shutil.rmtree(self.source, ignore_errors=True)
        shutil.copytree(TYPESCRIPT, self.source, ignore=shutil.ignore_patterns("node_modules", "dist", "*.tgz"))
        npm = ["npm", "--no-audit", "--no-fund", "--loglevel=error"]
        call(*npm, "ci", "--prefer-offline", cwd=self.source)
        call(*npm, "pack", cwd=self.source)
        (self.folder / "package.json").write_text(json.dumps({"type": "module"}))
        call(*npm, "install", *self.source.glob("*.tgz"), cwd=self.folder)

    def _compile(self, folder, files):
        """The program is checked against the tarball's types."""
        tools = self.source / "node_modules"
        flags = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"]
        call(tools / ".bin/tsc", *flags, "--typeRoots", tools / "@types", *files, cwd=folder)

    def _command(self, main):
        return [programs.find("node"), main.with_suffix(".js")]
