"""Runs the commands and the Python of the README and the docs, and compares what they print."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from rudsql.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def comparable(output):
    """Less what varies from run to run, and line breaks, which move with it."""
    return re.sub(r"[\d.]+ s\b", "", " ".join(output.split()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_as_shown(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    names = {}
    for language, block in re.findall(r"(?ms)^```(console|python)\n(.*?)^```", page.read_text()):
        if language == "python":
            exec(block, names)
            continue
        for example in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
            command, _, shown = example.partition("\n")
            program, *arguments = shlex.split(command)
            assert program == "rudsql"
            assert comparable(cli(*arguments).output) == comparable(shown), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_and_option_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    for name, command in typer.main.get_command(app).commands.items():
        assert f"rudsql {name}" in text
        options = [each.opts for each in command.params if each.param_type_name == "option"]
        assert [
            names for names in options if not any(re.search(rf"(?<![\w-]){name}\b", text) for name in names)
        ] == []
