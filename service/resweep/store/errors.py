"""The errors that the store raises."""


class StoreError(Exception):
    """The database cannot be used as it is set up."""


class StoreUnavailableError(StoreError):
    """The database is down, locked or full. The same call may succeed later."""


class DiskFullError(StoreUnavailableError):
    """The disk that holds the database has no room left."""

    def __init__(self) -> None:
        super().__init__("the database's disk is full; free some room and try again")


class MissingError(LookupError):
    """The sweep, candidate, model or dataset does not exist, or does not exist yet."""


class StateError(Exception):
    """The stored state of the sweep does not allow the request."""
