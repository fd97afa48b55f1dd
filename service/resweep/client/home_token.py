"""Send a home's token to its owner's server on loopback, and to no other user's."""

from pathlib import Path
from typing import Any

import httpx

from resweep.addresses import is_loopback
from resweep.tokens import read_token, token_owner

_ROOT = 0


class ForeignServerError(Exception):
    """Another user holds the port. Nothing was sent, and later requests go without the token."""


class HomeToken:
    """A request hook for httpx."""

    def __init__(self, home: Path) -> None:
        self._home, self._is_withheld = home, False

    def __call__(self, request: httpx.Request) -> None:
        wanted = is_loopback(request.url.host) and "Authorization" not in request.headers
        # It is read for each request, since a server that is starting may not have made it.
        if wanted and not self._is_withheld and (token := read_token(self._home)):
            request.headers["Authorization"] = f"Bearer {token}"
            request.extensions["trace"] = self._check_owner

    def _check_owner(self, event: str, info: dict[str, Any]) -> None:
        """Check once connected, since before that the port could still change hands."""
        if event != "connection.connect_tcp.complete":
            return
        stream = info["return_value"]
        try:
            port = stream.get_extra_info("server_addr")[1]
            others = _users_of(port) - {_ROOT, token_owner(self._home)}
        except OSError as error:  # Such as when the server has already reset the connection.
            stream.close()
            raise httpx.ConnectError(str(error)) from error
        if others:
            self._is_withheld = True
            stream.close()
            raise ForeignServerError


def _users_of(port: int) -> set[int]:
    """Return the ids of the users with a TCP socket on a local port. Only Linux lists them."""
    tables = [path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("tcp*")]
    sockets = [line.split() for table in tables for line in table]
    return {int(fields[7]) for fields in sockets if fields[1].endswith(f":{port:04X}")}
