"""Unpacking compressed files and workbooks, within the limits on size."""

import csv
import io
import lzma
import re
import zipfile
import zlib

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from resweep_core.errors import InputError
from resweep_core.io import limits
from resweep_core.io.binary import as_damage
from resweep_core.io.limits import check_bytes, check_shape
from resweep_core.wording import listed, quoted

_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A password or an unknown method of compression gives a RuntimeError.
_ERRORS = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)""")


def unpacked(content: bytes) -> bytes:
    """Return the one file that is compressed in the content, or else the content itself."""
    codec = next((name for magic, name in _CODECS.items() if content.startswith(magic)), None)
    with as_damage("compressed", *_ERRORS):
        if codec:
            packed = pa.BufferReader(content)
            with lzma.open(packed) if codec == "xz" else pa.input_stream(packed, codec) as file:
                content = file.read(limits.MAX_FILE_BYTES + 1)
            check_bytes(len(content), "unpacked, the file")
        if not content.startswith(_ZIP):
            return content
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_bytes(sum(each.file_size for each in archive.filelist), "unpacked, the file")
        names = [name for name in archive.namelist() if not re.match(r"__MACOSX/|.*/$", name)]
        if "xl/workbook.xml" in names:
            for name in names:
                _check_extent(archive.read(name))
            return content
        if len(names) != 1:
            raise InputError(
                "the file is no .xlsx or .xls workbook, and no archive of one file. Save its table "
                "as one of those, or as CSV"
            )
        content = archive.read(names[0])
    if content.startswith(_ZIP):
        raise InputError("the archive holds a workbook or another archive. Unpack it first")
    return content


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_WORKBOOK))


def _check_extent(part: bytes) -> None:
    """calamine fills the whole rectangle around a sheet's cells, however few they are."""
    rows, width = 0, 0
    for start in range(0, len(part) if b"sheetData" in part else 0, 2**22):
        # A cell that is only formatted has no content, and takes no room.
        piece = re.sub(rb"<(?:c|row) [^<>]*/>", b"", part[start : start + 2**22 + 200])
        letters, numbers = zip((b"", b"0"), *_CELL.findall(piece), strict=True)
        rows = max(rows, *(int(number[:12]) for number in set(numbers)))
        for column in set(letters):
            width = max(width, sum((ch & 31) * 26**at for at, ch in enumerate(column[:5][::-1])))
        check_shape(rows, width)


def sheet_as_text(content: bytes, sheet: int | str | None) -> tuple[bytes, tuple[str, ...]]:
    """Write a sheet with tabs between its cells, so that its table is found as in any text."""
    with as_damage("workbook", CalamineError):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names
        shown = listed(map(quoted, names), len(names))
        by_key = {str(at): name for at, name in enumerate(names)} | {name: name for name in names}
        if sheet is not None and str(sheet) not in by_key:
            raise InputError(f"there is no sheet {sheet!r}; the workbook has {shown}", "sheet")
        sheets = map(book.get_sheet_by_name, names if sheet is None else [by_key[str(sheet)]])
        if (chosen := next((each for each in sheets if each.start), None)) is None:
            raise InputError("the sheet has no rows")
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    for row in chosen.iter_rows():
        cells = [
            f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else cell for cell in row
        ]
        writer.writerow(cells if row != [""] else [])
        check_bytes(text.tell(), "unpacked, the file")
    note = f"Read sheet {quoted(chosen.name)} of {shown}. For another, give the `sheet`."
    return text.getvalue().encode(), (note,) if sheet is None and len(names) > 1 else ()
