"""Why the store turns a user's request down."""

from resweep.store.database import StoreError

_POSTGRESQL_DISK_FULL = "53100"


class MissingError(LookupError):
    """There is no such thing, or none yet."""


class StateError(Exception):
    """What is stored does not allow the request."""


def is_disk_full(error: StoreError) -> bool:
    cause = getattr(error.__cause__, "orig", None)
    return (
        getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )
