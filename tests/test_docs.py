"""The manual's examples run, and its links and flags exist."""

import dataclasses
import re
import shlex
import subprocess
import sys

import pytest

from statewell_server.config import Config
from tests.support.processes import ROOT, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/operations.md", "docs/testing.md"])
def test_examples_run_as_shown(page, statewell_server, cli, monkeypatch):
    monkeypatch.setenv("STATEWELL_ADDRESS", statewell_server.address)
    blocks = re.findall(r"```(python|console)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    variables = {}
    for language, block in blocks:
        if language == "python":
            exec(block.replace("localhost:7411", statewell_server.address), variables)
            continue
        for command, shown in re.findall(r"^\$ statewell (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            result = cli(*shlex.split(command), STATEWELL_ADDRESS=statewell_server.address, STATEWELL_NAMESPACE="")
            assert result.output == shown


def test_fixture_works_as_a_plugin(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["statewell_server.testing"]')
    (tmp_path / "test_it.py").write_text(
        "def test_it(statewell_server): assert statewell_server.client().seen('s', 1).was_new"
    )
    run = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_every_flag_of_the_server_is_in_the_manual():
    page = (ROOT / "docs/configuration.md").read_text()
    assert [
        field.name for field in dataclasses.fields(Config) if f"`--{field.name.replace('_', '-')}`" not in page
    ] == []
