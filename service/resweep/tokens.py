"""The random token in a home, which keeps a default server private to the home's owner."""

import os
import secrets
from pathlib import Path

DEFAULT_HOME = Path("~/.resweep")
_FILE = "token"


def read_token(home: Path) -> str | None:
    """Return the home's token, or None if it has none that this user can read."""
    try:
        words = (home.expanduser() / _FILE).read_text("ascii").split()
    except (OSError, ValueError, RuntimeError):  # The last is for a user with no home folder.
        return None
    return words[0] if words else None


def token_owner(home: Path) -> int:
    """Return the id of the user who made the home's token."""
    return (home.expanduser() / _FILE).stat().st_uid


def ensure_token(home: Path) -> str:
    """Return the home's token, after making one if there is none. Raises OSError."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / _FILE
    # If two processes both append a token, both go on to read the first.
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
        path.chmod(0o600)
        if not read_token(home):
            print(secrets.token_hex(24), file=file)
    if token := read_token(home):
        return token
    raise OSError(0, "its token is damaged: delete this file", str(path))
