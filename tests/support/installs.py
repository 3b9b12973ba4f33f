"""Fresh Python environments."""

import subprocess
import sys


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, **{"stdout": subprocess.PIPE} | options).stdout


def new_environment(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", *requirements)
    return folder
