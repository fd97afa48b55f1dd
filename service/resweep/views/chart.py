"""The options of a view, and the chart descriptions that a view returns to a renderer."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from resweep.results import Result

Mark = Literal["points", "crosses", "star", "line", "steps", "curve", "bars", "columns", "labels"]
Values = list[float | None]

HUES = 8
SHADES = 5
_Number = Annotated[int, Field(ge=0, lt=2**31)]


class ViewOptions(BaseModel):
    """A view ignores the options that mean nothing to it."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    stage: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    """The stage at which candidates are compared. Absent: the latest that most have finished."""
    metric: str | None = None
    """Another metric than the objective. It is known only at the last stage."""
    parameter: tuple[str, ...] = Field((), max_length=50)
    """Dotted paths of the parameters to draw."""
    where: tuple[str, ...] = Field((), max_length=50)
    """Conditions on parameters, such as `reservoir.units>=100`; all must hold."""
    scale: Literal["linear", "log"] | None = None
    """The scale of the score's axis.

    Absent: log if lower is better and scores differ over fivefold, and for another metric only if
    most of its values are low.
    """
    limit: int = Field(1000, ge=100, le=20_000)
    """The most candidates to draw. Beyond it, a tenth are the best and the rest a random sample."""
    candidate: tuple[_Number, ...] = Field((), max_length=6)
    """Whose traces to draw. Absent: the best candidate's."""
    trial: _Number | None = None
    """Which of its trials. Absent: its best in the search."""
    part: Literal["validation", "test"] = "validation"
    """The data of a trace. Only the winner is shown on test data."""
    series: str | None = None
    """The series of a forecast or a backtest. Absent: the first."""
    column: str | None = None
    """Its only column to draw. Absent: all of them, or the first if there are over four."""
    steps: int | None = Field(None, ge=1, le=10_000)
    """The steps to forecast. Absent: those that the model was tuned for, or else 24."""
    level: float = Field(80, gt=1, lt=100)
    """The percentage of the prediction interval."""
    future: str | None = None
    """The id of an upload with the coming values of a forecast's inputs."""


class Tick(Result):
    at: float
    label: str


class Scale(Result):
    """An axis of a chart, or its colour bar."""

    title: str = ""
    log: bool = False
    dates: bool = False
    """Its values are days since 1970, on the data's own clock."""
    range: tuple[float, float] | None = None
    ticks: list[Tick] | None = None
    """If null, the renderer chooses the ticks."""


class Series(Result):
    """Marks that share one style. A null breaks a line; a `curve` is a line through points."""

    mark: Mark
    tone: str
    """`ink`, `muted`, `winner`, `warning`, `hue-0` to `hue-7`, or `shade-0` (best) to `shade-4`."""
    name: str | None = None
    """Its entry in the legend."""
    thin: bool = False
    x: Values
    y: Values
    low: Values | None = None
    """With `high`, the spread in y: a band around a line, and bars on other marks."""
    high: Values | None = None
    text: list[str | None] | None = None
    """What `labels`, `bars` and `columns` say, and what other marks say when pointed at."""
    candidates: list[int | None] | None = None
    """The candidate behind each mark."""

    def add(
        self,
        x: float | None,
        y: float | None,
        text: str | None = None,
        candidate: int | None = None,
    ) -> None:
        if self.text is None or self.candidates is None:
            self.text, self.candidates = [], []
        self.x.append(x)
        self.y.append(y)
        self.text.append(text)
        self.candidates.append(candidate)


class Cells(Result):
    """A heat map, as rows from the bottom."""

    x_edges: list[float]
    y_edges: list[float]
    shades: list[Values]
    """Each cell's place on the colour bar, from 0 to 1 like the ticks of `scale`."""
    text: list[list[str | None]]
    scale: Scale
    low_is_best: bool


class Chart(Result):
    title: str = ""
    x: Scale
    y: Scale
    series: list[Series] = Field(default_factory=list)
    cells: Cells | None = None


class View(Result):
    """Charts that belong together. All text in it is plain text."""

    title: str = ""
    caption: str
    """How to read the view and what it leaves out, or why it has no charts."""
    charts: list[Chart] = Field(default_factory=list)
    stacked: bool = False
    """The charts share their x axis, one above another. Otherwise they share their y axis."""
    notes: list[str] = Field(default_factory=list)
    """Warnings for the user."""
    findings: list[str] = Field(default_factory=list)
    """Results in words, such as the error to expect of a forecast."""
    stage: int | None = None
    """The stage at which its candidates are compared."""
    parameters: list[str] = Field(default_factory=list)
    """The parameters that it was drawn for, if the view chose among them."""
    table: list[list[str | float | None]] | None = None
    """Figures that go with the charts: a header, and then the rows."""
    choices: dict[str, list[str]] = Field(default_factory=dict)
    """The values that `series` or `column` may take, if the charts show only one of them."""


class NothingToDrawError(Exception):
    """The sweep has nothing for a view, or nothing yet. The message says why."""


def hue(index: int) -> str:
    return f"hue-{index % HUES}"
