"""The installer, with a stand-in for the package manager. Real installs are too slow to repeat."""

import os
import subprocess

import pytest

from tests.support import programs
from tests.support.processes import together

PACKAGE = programs.Package("tool", "tool", "tool", "tool", expected="version 2", server=False)


def offer(folder, monkeypatch, version):
    """Leaves only a `conda` on PATH. It installs that version, and counts its runs in a file."""
    (folder / "conda").write_text(
        f"#!/bin/sh\nPATH={os.defpath}; echo run >> {folder}/runs; mkdir -p $4/bin\n"
        f"printf '#!/bin/sh\\necho version {version}' > $4/bin/tool; chmod +x $4/bin/tool\n"
    )
    (folder / "conda").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_racing_callers_install_once_and_say_so(tmp_path, monkeypatch, capsys):
    offer(tmp_path, monkeypatch, 2)
    (folder,) = set(together(4, lambda _: programs.install(PACKAGE, tmp_path / "tools")))
    assert subprocess.check_output([folder / "tool"]) == b"version 2\n"
    assert (tmp_path / "runs").read_text() == "run\n"
    assert "Installing conda-forge's tool" in capsys.readouterr().err


def test_failure_names_each_source_and_the_cure(tmp_path, monkeypatch):
    offer(tmp_path, monkeypatch, 1)
    with pytest.raises(programs.NotInstalled, match=r"put tool on PATH\n.*no apt-get\n.*too old"):
        programs.install(PACKAGE, tmp_path / "tools")
    assert not (tmp_path / "tools/tool").exists()
