"""Plain-numpy references for the filters."""

import numpy as np

TURN = 0.95 * np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])


def kalman_filter(observations):
    """The exact filter of the `linear` system: means, variances and the log likelihood."""
    mean, covariance, log_likelihood, means, variances = np.zeros(2), np.eye(2), 0.0, [], []
    for y in observations:
        mean, covariance = TURN @ mean, TURN @ covariance @ TURN.T + 0.25 * np.eye(2)
        if not np.isnan(y):
            column, variance, miss = covariance[:, 0], covariance[0, 0] + 1, y - mean[0]
            mean = mean + column * miss / variance
            covariance = covariance - np.outer(column, column) / variance
            log_likelihood -= (miss**2 / variance + np.log(2 * np.pi * variance)) / 2
        means.append(mean)
        variances.append(covariance.diagonal())
    return np.array(means), np.array(variances), log_likelihood


def spoiled(clean, noise=0.3, seed=0):
    """With noise of that many standard deviations added, and 30% of the values removed."""
    rng = np.random.default_rng(seed)
    noisy = clean + noise * np.nanstd(clean, axis=0) * rng.standard_normal(clean.shape)
    return np.where(rng.random(clean.shape) < 0.3, np.nan, noisy)


def interpolated(values):
    time = np.arange(len(values))
    return np.transpose([np.interp(time, time[~np.isnan(c)], c[~np.isnan(c)]) for c in values.T])


def distance(estimate, clean):
    """The root mean square error in standard deviations, over the values that both have."""
    return np.sqrt(np.nanmean((estimate - clean) ** 2 / np.nanvar(clean, axis=0)))
