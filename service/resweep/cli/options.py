"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from resweep.addresses import usual_server


def _writable(path: Path | None) -> Path | None:
    """Checked at the start, so that a long run does not end with nowhere to write."""
    if path is not None and not path.absolute().parent.is_dir():
        raise BadParameter("its folder does not exist")
    return path


def _existing(home: Path | None) -> Path | None:
    """Only a command that starts sweeps makes a home, so that a mistyped name is noticed."""
    if home is not None and not home.expanduser().is_dir():
        raise BadParameter(f"there is no folder {home}")
    return home


def _or_usual(context: Context, server: str | None) -> str | None:
    # Options that were given are read before those that were not, so the home is known by now.
    return server or usual_server(context.params.get("home"))


def _load_plugins(files: list[Path] | None) -> None:
    from resweep_core.discovery import load_file

    for file in files or ():
        load_file(file)


def output(meaning: str) -> object:
    return Option("--output", "-o", dir_okay=False, writable=True, callback=_writable, help=meaning)


def check_apart(output: Path | None, *inputs: Path | None, option: str = "--output") -> None:
    if output and output.exists() and any(each and output.samefile(each) for each in inputs):
        raise BadParameter("it would overwrite a file that is read", param_hint=option)


SweepId = Annotated[str, Argument(metavar="ID", help="A sweep's id, from `resweep list`.")]
DataFile = Annotated[
    Path,
    Argument(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="Text such as CSV, a workbook, Parquet or .npy.",
    ),
]
Server = Annotated[
    str | None,
    Option(metavar="URL", callback=_or_usual, help="A running server to keep and run the sweeps."),
]
_HOME_HELP = "Where sweeps are kept. [default: ~/.resweep]"
Home = Annotated[Path | None, Option(metavar="DIR", file_okay=False, help=_HOME_HELP)]
ExistingHome = Annotated[Path | None, Option(metavar="DIR", callback=_existing, help=_HOME_HELP)]
Cpus = Annotated[
    int | None, Option(metavar="N", min=0, help="Workers on this machine. [default: all CPUs]")
]
Memory = Annotated[
    str | None,
    Option(metavar="SIZE", help="The most to use here, such as 8GiB. [default: all that is free]"),
]
DatabaseUrl = Annotated[
    str | None, Option(metavar="URL", help="postgresql://… [default: SQLite in the home]")
]
RayAddress = Annotated[str | None, Option(metavar="HOST:PORT", help="The head of a cluster.")]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        exists=True,
        dir_okay=False,
        callback=_load_plugins,
        help="A Python file that registers your own code. Repeatable.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Missing = Annotated[
    list[str] | None,
    Option(metavar="VALUE", help="A marker of a missing value, or `text` for any. Repeatable."),
]
Real = Annotated[
    list[float] | None,
    Option(metavar="VALUE", help="A measurement that looks like a marker. Repeatable."),
]
Series = Annotated[
    str | None, Option(metavar="COLUMN", help="The column that names each row's series.")
]
Time = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column of times, or `none` to keep the file's order."),
]
HoldOut = Annotated[
    str | None,
    Option(
        metavar="time|series", help="Test on each series' end, or on whole series. [default: time]"
    ),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as cp1252. [default: utf-8]")]
Separator = Annotated[str | None, Option(metavar="CHARACTER", help="Between cells, or `tab`.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="A point or a comma.")]
DateFormat = Annotated[str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y.")]
Plot = Annotated[
    Path | None,
    Option(metavar="FILE", dir_okay=False, help="Also draw it, to a .png, .svg or .pdf file."),
]


def flag(field: str) -> str:
    """Name the option that sets a field."""
    return field and f"--{field.replace('_', '-')}"
