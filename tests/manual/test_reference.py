"""What the manual points to, and what it lists, exists."""

import os
import re
from urllib.parse import urlsplit

import pytest
from typer.main import get_command

from resweep.cli.app import app
from tests.manual.pages import PAGES, ROOT, anchors, code_lines, links
from tests.manual.reference import PAGE, reference


def test_the_spec_reference_is_that_of_the_models():
    assert PAGE.read_text("utf-8") == reference(), "run `python -m tests.manual.reference`"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = os.path.normpath((ROOT / page).parent / link.path) if link.path else page
            assert (ROOT / target).exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


@pytest.mark.parametrize("page", PAGES)
def test_the_scripts_and_examples_that_a_page_names_exist(page):
    text = (ROOT / page).read_text("utf-8")
    named = re.findall(r"\b(?:benchmarks|examples|tests)/[\w/-]+\.(?:py|yaml)\b", text)
    run = re.findall(r"python -m benchmarks (\w+)\.(\w+)", text)
    named += [f"benchmarks/{subject}/{name}.py" for subject, name in run]
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_options_that_a_page_names_exist(page):
    options = {
        name: {"--help", *(flag for each in command.params for flag in each.opts)}
        for name, command in get_command(app).commands.items()
    }
    for line in code_lines(page):
        # Prose often leaves out `resweep`. The shell has an `export` too, which sets variables.
        for name, rest in re.findall(
            r"(?:^resweep |\(resweep |^(?!resweep))([a-z]+) ([^|&#)=]*)", line
        ):
            assert name in options or not line.startswith("resweep "), line
            flags = set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest))
            assert flags <= options.get(name, flags), line


def test_every_command_is_in_the_manual():
    text = (ROOT / "docs/command-line.md").read_text("utf-8")
    assert [name for name in get_command(app).commands if not re.search(f"`{name}[ `]", text)] == []
