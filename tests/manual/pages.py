"""The manual's pages, taken apart into code blocks, links and headings."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
)


class Block(NamedTuple):
    language: str
    text: str
    place: str

    @property
    def is_spec(self):
        return self.language == "yaml" and bool(re.search("^experiment:", self.text, re.MULTILINE))


def blocks(page):
    return [
        Block(token.info.strip(), token.content, f"{page}:{token.map[0] + 1}")
        for token in _tokens(page)
        if token.type in ("fence", "code_block")
    ]


def code_lines(page):
    """Each span of code in the text, and each line of a block of shell commands or settings."""
    inline = [child for token in _tokens(page) for child in token.children or ()]
    shell = [each.text for each in blocks(page) if each.language in ("sh", "bash", "ini")]
    spans = [each.content for each in inline if each.type == "code_inline"]
    return spans + "".join(shell).splitlines()


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or ()]
    return [link for each in inline if (link := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    tokens = _tokens(page)
    return [
        anchor(tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.type == "heading_open"
    ]


def anchor(heading):
    """The name that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text("utf-8"))
