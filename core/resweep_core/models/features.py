"""What a readout is given: features of the state and the input, and NG-RC's polynomials."""

import math
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
from pydantic import Field

from resweep_core.arrays import Integers
from resweep_core.models.functions import FEATURES
from resweep_core.registry import NameIn, on_change
from resweep_core.section import Section

MAX_TERMS = 20_000

FeatureNames = Annotated[tuple[Annotated[str, NameIn(FEATURES)], ...], Field(max_length=16)]


class Ngrc(Section):
    """Polynomials of the present and earlier inputs as features: next-generation reservoir
    computing (NG-RC). With `reservoir: null` they are the only ones."""

    delays: Annotated[int, Field(ge=1, le=1000)] = 2
    """How many steps of the inputs are used, the present one included."""
    spacing: Annotated[int, Field(ge=1, le=1000)] = 1
    """How far apart those steps are."""
    degree: Annotated[int, Field(ge=1, le=50)] = 2
    """The highest degree of their products."""
    max_terms: Annotated[int, Field(ge=1, le=MAX_TERMS)] | None = None
    """Lowers the degree, and then the delays, as far as 1, to stay within this many products."""

    def delays_for(self, inputs: int) -> int:
        return min(self.delays, max(1, self.max_terms // inputs)) if self.max_terms else self.delays

    def degree_for(self, inputs: int) -> int:
        most, variables = self.max_terms or math.inf, inputs * self.delays
        fitting = (d for d in range(self.degree, 1, -1) if math.comb(variables + d, d) - 1 <= most)
        return next(fitting, 1)

    def terms_for(self, inputs: int) -> int:
        degree = self.degree_for(inputs)
        return math.comb(inputs * self.delays_for(inputs) + degree, degree) - 1


class FeatureSet(Section):
    """The features of a readout in their order. The intercept is not among them, and comes last."""

    names: FeatureNames = ("state",)
    ngrc: Ngrc | None = None
    fits_increment: bool = False
    """Whether each output is the input of the same position, plus what the readout gives."""

    @property
    def uses_state(self) -> bool:
        return any(FEATURES[name].of == "state" for name in self.names)

    @property
    def depth(self) -> int:
        """How many of the latest steps' inputs it needs."""
        return 1 + (self.ngrc.delays - 1) * self.ngrc.spacing if self.ngrc else 1

    def count(self, units: int, inputs: int) -> int:
        named = sum(units if FEATURES[name].of == "state" else inputs for name in self.names)
        return named + (self.ngrc.terms_for(inputs) if self.ngrc else 0)


RATES_ALONE = FeatureSet()


@lru_cache(256)
def feature_set(
    names: tuple[str, ...], has_units: bool, ngrc: Ngrc | None, fits_increment: bool
) -> FeatureSet:
    """Without units, no feature reads a state. If that leaves none, the inputs are the features."""
    names = tuple(name for name in names if has_units or FEATURES[name].of == "input")
    return FeatureSet(
        names=names if names or ngrc else ("input",), ngrc=ngrc, fits_increment=fits_increment
    )


on_change.append(feature_set.cache_clear)


@lru_cache(32)
def polynomial_terms(variables: int, degree: int) -> Integers:
    """List the products by rising degree, in the form of `Architecture.terms`."""
    positions: dict[tuple[int, ...], int] = {(): -1}
    terms: list[tuple[int, int]] = []
    for total in range(1, degree + 1):
        for factors in combinations_with_replacement(range(variables), total):
            power, positions[factors] = factors.count(factors[-1]), len(terms)
            terms.append((positions[factors[:-power]], factors[-1] * (degree + 1) + power))
    return np.array(terms, np.int64).reshape(-1, 2)
