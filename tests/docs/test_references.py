"""Whatever a page points to exists: links, headings, source files and flags."""

import re

import pytest

from tests.docs.pages import FENCE, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = ("demo", "run", "info", "send", "listen", "plot", "cut", "batch", "keys", "schema")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_named_source_files_exist(page):
    named = re.findall(r"`((?:tracker|sources|tools|tests|examples)/[\w/.]*)`", prose(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_commands_use_flags_that_exist(ordertrack):
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", "")
    for command in COMMANDS:
        uses = " ".join(re.findall(rf"ordertrack {command} [^`|#\n]*", text))
        known = ordertrack(command, "--help").out
        assert set(re.findall(r"--[\w-]+", uses)) <= set(re.findall(r"--[\w-]+", known)), command


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
