"""A reader who works through one page from top to bottom."""

import runpy
import shlex
import subprocess
import sys
from pathlib import Path

from tests.manual.pages import blocks

_SHRUNK = shlex.join([sys.executable, str(Path(__file__).with_name("shrunk.py"))])


class Reader:
    """Each method takes the page's next block, which must hold the given words.

    Specs and `text` blocks may be passed over. Any other block that is, fails the test.
    """

    def __init__(self, page):
        self._blocks = blocks(page)

    def take(self, words):
        while self._blocks:
            block = self._blocks.pop(0)
            if words in block.text:
                return block
            assert _is_optional(block), f"nothing runs the block at {block.place}"
        raise AssertionError(f"no further block holds {words!r}")

    def shell(self, words):
        """What the block prints."""
        script = f'resweep() {{ {_SHRUNK} "$@"; }}\n{self.take(words).text}'
        return subprocess.check_output(["sh", "-ec", script], text=True)

    def python(self, words, **names):
        """The names that the block leaves, given those that it takes for granted."""
        return runpy.run_path(self.save(words, "script.py"), names)

    def save(self, words, name):
        Path(name).write_text(self.take(words).text, "utf-8")
        return name

    def leave(self, words, because):
        assert because
        self.take(words)

    def finish(self):
        unread = [block.place for block in self._blocks if not _is_optional(block)]
        assert not unread, f"nothing runs the blocks at {', '.join(unread)}"


def _is_optional(block):
    return block.is_spec or block.language == "text"
