"""Steps of starting the service in this process, which raise the client's errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pydantic import ValidationError

from resweep.client.errors import InvalidInputError, UnavailableError
from resweep.settings import Settings
from resweep.supervisor import SupervisorError

if TYPE_CHECKING:
    from resweep.store.database import Database


def read_settings(**given: object) -> Settings:
    """Read the `RESWEEP_` variables, and override them with the values that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        faults = [f"{each['loc'][0]}: {each['msg']}" for each in error.errors()]
        raise InvalidInputError("; ".join(faults)) from error


def open_store(settings: Settings) -> "Database":
    from resweep.store.database import open_database
    from resweep.store.erasure import finish_erasure
    from resweep.store.errors import StoreError

    try:
        database = open_database(settings.prepare_database_url())
    except OSError as error:
        raise InvalidInputError(f"cannot use the home {settings.home}: {error.strerror}") from error
    except StoreError as error:
        raise UnavailableError(str(error)) from error
    finish_erasure(database)
    return database


@contextmanager
def supervisor_errors() -> Iterator[None]:
    """Raise UnavailableError in place of SupervisorError."""
    try:
        yield
    except SupervisorError as error:
        raise UnavailableError(str(error)) from error
