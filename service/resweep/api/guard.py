"""Access control: check the token, and refuse requests from other sites' pages."""

from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from resweep.addresses import is_loopback
from resweep.api.problems import refusal

_PRIVATE = ("/v1", "/metrics")
"""Paths that need the token. The others hold no user's data: liveness, and static pages."""
_REMEDY = (
    "give the server's --home, or set RESWEEP_TOKEN to what `resweep token` prints for its owner. "
    "Over HTTP, send `Authorization: Bearer TOKEN`"
)
_NO_TOKEN = f"this server needs its token: {_REMEDY}"
_WRONG_TOKEN = f"that is not this server's token: {_REMEDY}"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # DNS rebinding lets a site point its name at this machine, but not learn the token.
        if not self._token and not is_loopback(_host_name(host)):
            return refusal(403, "a server with no token answers only as localhost")
        if not scope["path"].startswith(_PRIVATE):
            return None
        if _from_another_site(headers, host):
            return refusal(403, "pages on other sites may not use this server")
        if self._token and not _has_token(headers, self._token):
            detail = _WRONG_TOKEN if "authorization" in headers else _NO_TOKEN
            return refusal(401, detail, headers={"WWW-Authenticate": "Bearer"})
        return None


def _from_another_site(headers: Headers, host: str) -> bool:
    site = headers.get("sec-fetch-site")
    if site == "same-origin":  # Reliable even behind a proxy that rewrites Host.
        return False
    if (origin := headers.get("origin")) is not None:
        return origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}")
    # An image or a frame sends no Origin. A link that the user follows is allowed.
    return site in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"


def _has_token(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and compare_digest(given.encode("latin-1"), token.encode())


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
