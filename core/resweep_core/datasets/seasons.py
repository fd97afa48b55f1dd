"""Finding seasons in data that has no dates."""

from collections.abc import Sequence

import numpy as np

from resweep_core.arrays import Floats

_MAX_SERIES, _MAX_STEPS = 100, 20_000
_MIN_PEAK = 0.25


def find_seasons(series: Sequence[Floats]) -> tuple[float, ...]:
    """Return up to two periods at which the autocorrelation peaks, the shorter first."""
    longest = sorted(series, key=len)[-_MAX_SERIES:]
    usable = [each[-_MAX_STEPS:] for each in longest if np.isfinite(each).sum() >= 12]
    # Differencing reveals a season under a strong trend, but hides one under strong noise.
    for order in (1, 0):
        varying = [own for each in usable if (own := _detrended(np.diff(each, order))).any()]
        if varying and (found := _peaks(varying)):
            return found
    return ()


def _detrended(values: Floats) -> Floats:
    steps = np.flatnonzero(np.isfinite(values))
    if steps.size < 3:
        return np.zeros(values.size)
    trend = np.polynomial.Polynomial.fit(steps, values[steps], 1)(np.arange(values.size))
    rest = np.nan_to_num(values - trend)
    return np.where(np.abs(rest).max() > 1e-9 * np.abs(values[steps]).max(), rest, 0)


def _peaks(series: list[Floats]) -> tuple[float, ...]:
    size = max(map(len, series))
    spectra = (np.abs(np.fft.rfft(each, 2 * size)) ** 2 / (each @ each) for each in series)
    correlation = np.fft.irfft(np.mean(list(spectra), axis=0))[: size // 2]
    lags = np.arange(2, len(correlation) - 1)
    height, trough = correlation[lags], np.minimum.accumulate(correlation)[lags]
    least = max(_MIN_PEAK, 4 / np.sqrt(sum(map(len, series))))
    is_peak = (height > correlation[lags - 1]) & (height >= correlation[lags + 1])
    peaks = lags[is_peak & (height > least) & (height - trough > least)]
    if not peaks.size:
        return ()
    highest = peaks[correlation[peaks].argmax()]
    shortest = peaks[correlation[peaks] > 0.75 * correlation[highest]][0]
    # Noise adds small peaks on the flank of a broad one.
    nearby = peaks[peaks < 1.5 * shortest]
    shortest = nearby[correlation[nearby].argmax()]
    is_second = highest >= 3 * shortest and correlation[highest] > correlation[shortest] + 0.03
    return (float(shortest), float(highest)) if is_second else (float(shortest),)
