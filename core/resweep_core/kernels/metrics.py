"""Running sums of errors, the metrics that follow from them, and the valid time of a free run."""

import math

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import in_place_kernel, kernel


def error_sums(models: int, targets: int) -> Floats:
    """Return the sums that `add_errors` adds to, before any step."""
    return np.zeros((models, 9, targets))


def squared_errors(sums: Floats) -> Floats:
    """Return the summed squared errors [models, targets]."""
    return sums[:, 1]


@in_place_kernel
def summed_metrics(
    sums: Floats, model: int, scale: Floats
) -> tuple[int, float, float, float, float, float]:
    """Return the number of targets that vary, then nmse, rmse, mae, summed error and capacity.

    A constant target is left out of the nmse, and a constant output out of the capacity.
    """
    varying, scored, nmse, squared_error, summed_error, capacity = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(scale.size):
        count, squared, absolute, _, y, yy, z, zz, yz = sums[model, :, k]
        spread, output_spread = yy - y * y / count, zz - z * z / count
        scored += count
        squared_error += squared * scale[k] ** 2
        summed_error += absolute * scale[k]
        if spread > 0:
            varying += 1
            nmse += squared / spread
            if output_spread > 0:
                capacity += (yz - y * z / count) ** 2 / (spread * output_spread)
    rmse = math.sqrt(squared_error / scored)
    return varying, nmse / varying, rmse, summed_error / scored, summed_error, capacity


@in_place_kernel
def add_errors(outputs: Floats, targets: Floats, sums: Floats) -> None:
    """Add outputs [models, T, M] to the sums [models, 9, M]. Missing targets are left out."""
    for model in range(outputs.shape[0]):
        for k in range(targets.shape[1]):
            own = sums[model, :, k]
            count, squared, absolute, origin, y_sum, yy, z_sum, zz, yz = own
            for t in range(targets.shape[0]):
                target, output = targets[t, k], outputs[model, t, k]
                if math.isnan(target):
                    continue
                # Moments are taken about the first target, so that a large mean cancels no digits.
                if count == 0:
                    origin = target
                error, y, z = output - target, target - origin, output - origin
                count, squared, absolute = count + 1, squared + error * error, absolute + abs(error)
                y_sum, z_sum = y_sum + y, z_sum + z
                yy, zz, yz = yy + y * y, zz + z * z, yz + y * z
            own[0], own[1], own[2], own[3], own[4] = count, squared, absolute, origin, y_sum
            own[5], own[6], own[7], own[8] = yy, z_sum, zz, yz


@kernel
def count_valid(
    outputs: Floats, targets: Floats, sd: Floats, bound: float, largest: Floats
) -> Integers:
    """Count the steps for which each model's outputs [models, T, M] stay within a bound.

    `largest` keeps each model's largest mean squared error in those steps.
    """
    valid = np.zeros(outputs.shape[0], np.int64)
    for model in range(outputs.shape[0]):
        for t in range(targets.shape[0]):
            squared, present = 0.0, 0
            for k in range(targets.shape[1]):
                if not math.isnan(targets[t, k]):
                    squared += ((outputs[model, t, k] - targets[t, k]) / sd[k]) ** 2
                    present += 1
            if not squared <= bound**2 * present:
                break
            valid[model] += 1
            largest[model] = max(largest[model], squared / max(present, 1))
    return valid
