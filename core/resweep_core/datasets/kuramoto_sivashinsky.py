"""The Kuramoto-Sivashinsky equation, u_t = −u u_x − u_xx − u_xxxx, on a periodic domain."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Floats
from resweep_core.datasets.flows import Flow
from resweep_core.errors import InputError

_Modes = NDArray[Any]
_LONGEST_STEP = 0.25
_CONTOUR = np.exp(1j * np.pi * (np.arange(16) + 0.5) / 16)


@dataclass(frozen=True)
class KuramotoSivashinsky(Flow):
    """Each variable is a point of an even grid. Integrated at steps of 0.25 or less."""

    length: float

    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        if not 0.001 <= dt <= 100:
            raise InputError("kuramoto_sivashinsky takes a step from 0.001 to 100", "data.dt")
        start = rng.normal(0, 0.5, len(self.variables))
        # The mean of u is conserved, so only a mean of 0 gives every run the same attractor.
        settled = self.integrate(start - start.mean(), 1, self.transient)[0]
        return self.integrate(settled, steps, dt)

    def integrate(self, start: Floats, steps: int, dt: float) -> Floats:
        """Return the fields [steps, points] at the times dt, 2 dt and so on after `start`.

        The method is pseudo-spectral, with the exponential Runge-Kutta scheme ETDRK4. Its weights
        are means over a complex contour, which avoids cancellation (Kassam and Trefethen 2005).
        """
        points, stride = start.size, math.ceil(dt / _LONGEST_STEP)
        h, k = dt / stride, 2 * np.pi * np.fft.rfftfreq(points, self.length / points)
        rates, derivative = h * (k**2 - k**4), -0.5j * k
        z = rates[:, None] + _CONTOUR
        half_weight, first, middle, last = (
            h * terms.mean(axis=1).real
            for terms in (
                (np.exp(z / 2) - 1) / z,
                (-4 - z + np.exp(z) * (4 - 3 * z + z**2)) / z**3,
                2 * (2 + z + np.exp(z) * (z - 2)) / z**3,
                (-4 - 3 * z - z**2 + np.exp(z) * (4 - z)) / z**3,
            )
        )
        decay, half_decay = np.exp(rates), np.exp(rates / 2)

        def advection(modes: _Modes) -> _Modes:
            return np.asarray(derivative * np.fft.rfft(np.fft.irfft(modes, points) ** 2))

        modes, fields = np.fft.rfft(start), np.empty((steps, points))
        for field in fields:
            for _ in range(stride):
                at_start, halved = advection(modes), half_decay * modes
                midpoint = halved + half_weight * at_start
                a = advection(midpoint)
                b = advection(halved + half_weight * a)
                at_end = advection(half_decay * midpoint + half_weight * (2 * b - at_start))
                modes = decay * modes + first * at_start + middle * (a + b) + last * at_end
            field[:] = np.fft.irfft(modes, points)
        return fields
