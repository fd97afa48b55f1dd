"""Unpacking compressed files and workbooks, within the limits on size."""

import io
import json
import lzma
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow as pa

from resweep_core.errors import InputError
from resweep_core.io import limits
from resweep_core.io.binary import reporting_damage
from resweep_core.io.limits import check_bytes
from resweep_core.io.options import FileOptions
from resweep_core.io.zips import ZIP_ERRORS, read_member
from resweep_core.wording import listed, quoted

_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def unpacked(content: bytes) -> bytes:
    """Return the one file that is compressed in the content, or else the content itself."""
    codec = next((name for magic, name in _CODECS.items() if content.startswith(magic)), None)
    with reporting_damage("compressed", lzma.LZMAError, *ZIP_ERRORS):
        if codec:
            packed = pa.BufferReader(content)
            with lzma.open(packed) if codec == "xz" else pa.input_stream(packed, codec) as file:
                # Arrow's own `read` never frees its buffer if the file is damaged.
                content = io.BufferedReader(file).read(limits.MAX_FILE_BYTES + 1)
            check_bytes(len(content), "unpacked, the file")
        if not content.startswith(_ZIP):
            return content
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_bytes(sum(each.file_size for each in archive.filelist), "unpacked, the file")
        names = [name for name in archive.namelist() if not re.match(r"__MACOSX/|.*/$", name)]
        if _WORKBOOK_PARTS.intersection(names):
            return content
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names):,} files. Unpack the one to read")
        content = read_member(archive, archive.getinfo(names[0]))
    if content.startswith(_ZIP):
        raise InputError("the archive holds a workbook or another archive. Unpack it first")
    return content


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_WORKBOOK))


def sheet_as_text(content: bytes, options: FileOptions) -> tuple[bytes, str]:
    """Return a sheet with tabs between its cells, and a remark if it is one of several."""
    sheet = None if options.sheet is None else str(options.sheet)
    job = json.dumps([sheet, options.decimal or ".", limits.MAX_CELLS, limits.MAX_FILE_BYTES])
    command = [sys.executable, "-P", "-Xutf8", str(Path(__file__).with_name("sheet.py")), job]
    done = subprocess.run(command, input=content, capture_output=True, check=False)
    if done.returncode:
        raise InputError(
            f"the workbook is damaged or too large; the limit is {limits.MAX_CELLS:,} cells, empty "
            f"ones among the others included, and {limits.MAX_FILE_BYTES >> 20} MiB of text"
        )
    first, _, text = done.stdout.partition(b"\n")
    if "damage" in (found := json.loads(first)):
        raise InputError(f"the workbook is damaged or too large: {found['damage']}")
    names, chosen = found["sheets"], found["chosen"]
    shown = listed(map(quoted, names), len(names))
    if chosen is None:
        which = "" if sheet is None else f" {quoted(sheet)}"
        raise InputError(f"there is no sheet{which} with cells; the workbook has {shown}", "sheet")
    remark = f"Read sheet {quoted(chosen)} of {shown}. For another, give the `sheet`."
    return text, remark if sheet is None and len(names) > 1 else ""
