"""Data that is in memory, as the content of a file, so that one reader serves both."""

import io

import numpy as np

from resweep_core.errors import InputError


def content_of(data: object) -> bytes:
    """A DataFrame or Series as Parquet, and an array as .npy."""
    import pandas as pd

    buffer = io.BytesIO()
    try:
        if isinstance(data, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(data)
            # Dates show where rows were skipped. Any other index only counts or labels them.
            if isinstance(frame.index, pd.DatetimeIndex):
                name = frame.index.name or "time"
                frame = frame.reset_index(names=name, drop=name in frame)
            frame.rename(columns=str).to_parquet(buffer, index=False)
        else:
            np.save(buffer, np.asarray(data), allow_pickle=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read this {type(data).__name__}: {error}") from error
    return buffer.getvalue()
