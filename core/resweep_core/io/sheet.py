"""A program that prints a sheet of the workbook on its standard input, with tabs between cells.

calamine allocates the whole rectangle around a sheet's cells, and aborts if memory runs out. A
small workbook could thus kill its reader, so this runs as a separate process with limited memory.
"""

import csv
import io
import json
import sys
from datetime import timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum


def main(sheet: str | None, decimal: str, most_cells: int, most_bytes: int) -> None:
    """Print a line of JSON about the sheets, and then the cells. Fail if they are too many."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2**30 + most_bytes,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        names = book.sheet_names
        found = [e for at, e in enumerate(book.sheets_metadata) if sheet in (None, e.name, str(at))]
        found.sort(key=lambda each: each.visible != SheetVisibleEnum.Visible)
        wanted = [each.name for each in found]
        sheets = map(book.get_sheet_by_name, [sheet] if sheet in names else wanted)
        chosen = next((each for each in sheets if each.start), None)
    except CalamineError as error:
        return print(json.dumps({"damage": str(error)[:200]}))
    print(json.dumps({"sheets": names, "chosen": chosen and chosen.name}))
    if chosen and chosen.height * chosen.width > most_cells:
        sys.exit(1)
    writer = csv.writer(sys.stdout, "excel-tab", lineterminator="\n")
    for row in chosen.iter_rows() if chosen else ():
        plain = (cell.total_seconds() if isinstance(cell, timedelta) else cell for cell in row)
        cells = [_number(cell, decimal) if isinstance(cell, float) else cell for cell in plain]
        if (most_bytes := most_bytes - writer.writerow(cells if row != [""] else [])) < 0:
            sys.exit(1)
    return None


def _number(value: float, decimal: str) -> str:
    """Write a number exactly, and never as 1.234, which could be taken for thousands."""
    text = repr(value).removesuffix(".0")
    return (text + "0" * (text[-4:-3] == "." and "e" not in text)).replace(".", decimal)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
