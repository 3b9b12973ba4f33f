"""Finds the servers that tests and benchmarks start."""

import glob
import os
import shutil


def find(name):
    """The path of a program."""
    folders = [
        os.environ.get("PATH", ""),
        *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True),
        "/usr/sbin",
    ]
    path = shutil.which(name, path=os.pathsep.join(folders))
    assert path, f"{name} is not installed"
    return path
