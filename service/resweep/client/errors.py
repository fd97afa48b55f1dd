"""The one family of errors that the client raises."""

from collections.abc import Sequence

from resweep.results import FieldError


class ResweepError(Exception):
    """`errors` names the fields at fault, where there are any."""

    def __init__(self, message: str, errors: Sequence[FieldError] = ()) -> None:
        super().__init__(message)
        self.errors = list(errors)


class InvalidInputError(ResweepError):
    """A spec, file or argument cannot be used. Nothing was stored."""


class NotFoundError(ResweepError):
    """There is no such sweep, candidate, dataset or model."""


class ConflictError(ResweepError):
    """The sweep's state does not allow that."""


class AccessError(ResweepError):
    """The token is missing or wrong, or the server does not go by that host name."""


class UnavailableError(ResweepError):
    """The server or its database cannot be reached, or its disk is full."""


class WaitTimeoutError(ResweepError, TimeoutError):
    """The time given for a wait is over. The work itself goes on."""
