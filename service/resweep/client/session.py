"""HTTP for the client: timeouts, retries, and the translation of httpx's errors."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError
from socksio import SOCKSError

from resweep.addresses import is_loopback
from resweep.client import errors
from resweep.client.home_token import ForeignServerError, HomeToken
from resweep.results import Problem

Answer = TypeVar("Answer", bound=BaseModel)

_ERRORS: dict[int, type[errors.ResweepError]] = {
    400: errors.InvalidInputError,
    401: errors.AccessError,
    403: errors.AccessError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.InvalidInputError,
    422: errors.InvalidInputError,
    502: errors.UnavailableError,
    503: errors.UnavailableError,
    504: errors.UnavailableError,
    507: errors.UnavailableError,
}


class Session:
    def __init__(
        self,
        url: str,
        token: str | None,
        home: Path,
        timeout: float,
        retries: int,
        transport: httpx.BaseTransport | None,
    ) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise errors.InvalidInputError(f"{url!r} is not a URL: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise errors.InvalidInputError(f"{url!r} is not an http or https URL")
        if token and not (token.isascii() and token.isprintable() and token == token.strip()):
            raise errors.InvalidInputError("a token is printable ASCII with no blanks around it")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._retries = retries
        try:
            if transport is None and is_loopback(address.host):
                # With a transport of its own, httpx leaves the environment's proxies alone.
                transport = httpx.HTTPTransport(verify=address.scheme == "https")
            self._http = httpx.Client(
                base_url=address,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
                transport=transport,
                event_hooks={"request": [HomeToken(home)]},
            )
        except OSError as error:
            raise errors.InvalidInputError(f"check SSL_CERT_FILE: {error}") from error
        except (ValueError, httpx.InvalidURL) as error:
            message = f"check HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY: {error}"
            raise errors.InvalidInputError(message) from error

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request, with retries. All are safe to repeat; a submission has a key for that."""
        attempt = 0
        while True:
            try:
                with self.stream(method, path, **options) as response:
                    response.read()
                    return response
            except errors.UnavailableError:
                if attempt == self._retries:
                    raise
            time.sleep(min(0.25 * 2**attempt, 5))
            attempt += 1

    def fetch(self, answer: type[Answer], method: str, path: str, **options: Any) -> Answer:
        return self.parse(answer, self.send(method, path, **options).content)

    def parse(self, answer: type[Answer], content: str | bytes) -> Answer:
        try:
            return answer.model_validate_json(content)
        except ValidationError as error:
            message = f"{self.url} does not answer like this version of resweep"
            raise errors.ResweepError(message) from error

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with closing(self._open(method, path, **options)) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.InvalidURL, httpx.LocalProtocolError) as error:
            raise errors.InvalidInputError(f"cannot send that request: {error}") from error
        except httpx.HTTPError as error:
            raise errors.UnavailableError(f"no answer from {self.url}: {error}") from error
        except SOCKSError as error:  # httpx lets these through.
            message = f"no answer from {self.url}: its proxy does not answer as SOCKS 5"
            raise errors.UnavailableError(message) from error

    def _open(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self._http.send(self._http.build_request(method, path, **options), stream=True)
        except ForeignServerError:  # It may be a server that needs no token.
            return self._http.send(self._http.build_request(method, path, **options), stream=True)

    def _refusal(self, response: httpx.Response) -> errors.ResweepError:
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            status = f"{response.status_code} {response.reason_phrase}"
            problem = Problem(detail=f"{self.url} answered {status}")
        if problem.detail == "Not Found":  # No route matched, so the URL is wrong.
            problem = Problem(detail=f"{response.url} is no part of resweep's API")
        error = _ERRORS.get(response.status_code, errors.ResweepError)
        return error(problem.detail, problem.errors)
