"""The candidates that an extension takes over from the sweep that it extends."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from resweep_core.search.space import Params


@dataclass(frozen=True)
class Start:
    rounds: Mapping[int, Sequence[Params]] = field(default_factory=dict)
    """The old candidates of each round. They come before any that the sampler draws."""
    widened_after: int = 0
    """The last round before the space was widened. The sampler counts rounds from there, so that
    its draws spread out again."""

    def points(self, round: int, draw: Callable[[int], Iterator[Params]]) -> Iterator[Params]:
        yield from self.rounds.get(round, ())
        if round > self.widened_after:
            yield from draw(round - max(0, self.widened_after - 1))
