"""Users' projects outside the clone, which install the clients as the manual says."""

import json
import os
import shutil

from tests.support import programs
from tests.support.installs import run
from tests.support.processes import ROOT, environment

GO, TYPESCRIPT = ROOT / "client/go", ROOT / "client/typescript"


def variables(**more):
    return environment(PATH=programs.path_with("node", "go"), **more)


class GoProject:
    def __init__(self, folder):
        self.folder = folder
        self._go("mod", "init", "example.com/job")
        self._go("mod", "edit", "-replace", f"statewell={GO}")

    def build(self, name, files):
        """The command that runs a program, from the texts of its files by their names."""
        (self.folder / name).mkdir()
        for file, text in files.items():
            (self.folder / name / file).write_text(text)
        self._go("mod", "tidy")
        self._go("build", "-o", f"{name}/program", f"./{name}")
        return [self.folder / name / "program"]

    def _go(self, *arguments):
        run("go", *arguments, cwd=self.folder, env=variables())


class TypeScriptProject:
    def __init__(self, folder):
        # Packing builds, so it is done in a copy, which tests in other processes do not share.
        self.folder, source = folder / "job", folder / "client"
        shutil.copytree(TYPESCRIPT, source, ignore=shutil.ignore_patterns("node_modules", "dist"))
        self._npm(source, "ci", "--ignore-scripts", "--prefer-offline")
        self._npm(source, "pack")
        self.folder.mkdir()
        (self.folder / "package.json").write_text(json.dumps({"type": "module"}))
        self._npm(self.folder, "install", *source.glob("*.tgz"))
        self._tools = source / "node_modules"

    def build(self, name, files):
        """Likewise. The first file is the program, and all are checked against the tarball's types."""
        (self.folder / name).mkdir()
        for file, text in files.items():
            (self.folder / name / file).write_text(text)
        flags = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node", "--typeRoots"]
        compiler = [self._tools / ".bin/tsc", *flags, self._tools / "@types"]
        run(*compiler, *files, cwd=self.folder / name, env=variables(), stdout=None)
        return [programs.find("node"), self.folder / name / f"{os.path.splitext(next(iter(files)))[0]}.js"]

    @staticmethod
    def _npm(folder, *arguments):
        run("npm", *arguments, "--no-audit", "--no-fund", "--loglevel=error", cwd=folder, env=variables())
