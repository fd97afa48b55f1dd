"""One format for the logs of every process."""

import logging


def configure_logging(level: str) -> None:
    """Log to standard error: resweep at `level`, libraries only when something is wrong."""
    logging.basicConfig(
        format="%(asctime)s %(levelname)-7s %(name)s: %(message)s", datefmt="%Y-%m-%d %H:%M:%S"
    )
    logging.getLogger("resweep").setLevel(level)
