"""Who may ask, and for how much: checked before any route sees a request."""

import ipaddress
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from lipwright.runtime.errors import LipwrightError
from lipwright.server.refusal import Refusal

SHORTEST_TOKEN, MAX_JSON_BYTES = 16, 100_000
UPLOADS = "/api/uploads"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def _is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


@dataclass(frozen=True)
class Access:
    """The address that is listened on, the token, and the further names and origins that are let in."""

    host: str
    token: str | None
    hosts: Sequence[str] = ()
    origins: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.token is not None and len(self.token) < SHORTEST_TOKEN:
            raise LipwrightError(f"the token must have at least {SHORTEST_TOKEN} characters")
        for host in (self.host, *self.hosts):
            if not (self.token or _is_loopback(host)):
                raise LipwrightError(f"{host}: other machines could reach this, so give --token or LIPWRIGHT_TOKEN")
        for origin in self.origins:
            if origin.count("/") != 2 or not origin.startswith(("http://", "https://")):
                raise LipwrightError(f"{origin}: not an origin, such as http://localhost:5173")

    def check(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._knows(host):
            raise Refusal(HTTPStatus.FORBIDDEN, "this server does not answer to that host name; see --allow-host")
        if origin not in (None, f"http://{host}", f"https://{host}", *self.origins):
            raise Refusal(HTTPStatus.FORBIDDEN, "pages from that origin may not use this server; see --allow-origin")
        if self.token and request.scope["path"].startswith("/api/"):
            # Browsers can put no header on a WebSocket, a video or a download.
            given = request.headers.get("authorization", "").removeprefix("Bearer ")
            given = given or request.query_params.get("token", "")
            if not secrets.compare_digest(given.encode(), self.token.encode()):
                raise Refusal(HTTPStatus.UNAUTHORIZED, "the token is missing or wrong")

    def _knows(self, host: str) -> bool:
        """A stranger's name could have been pointed at this machine. A bare address cannot."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        named = name in (known.lower() for known in (self.host, *self.hosts))
        return named or _is_loopback(name) or bool(_address(name) and not _is_loopback(self.host))


def _check_size(request: HTTPConnection) -> None:
    """Every body states its length, which the HTTP parser holds it to. Uploads have a limit of their own."""
    if "transfer-encoding" in request.headers:
        raise Refusal(HTTPStatus.LENGTH_REQUIRED, "a request's body needs a Content-Length")
    if request.scope["path"] != UPLOADS and int(request.headers.get("content-length", 0)) > MAX_JSON_BYTES:
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the request is past the limit of {MAX_JSON_BYTES} bytes")


def error_response(error: LipwrightError) -> JSONResponse:
    status = error.status if isinstance(error, Refusal) else HTTPStatus.UNPROCESSABLE_ENTITY
    challenge = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse({"detail": str(error)}, status, challenge)


class Guard:
    """ASGI middleware for both HTTP and WebSockets."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer, request = self._app, HTTPConnection(scope)
        try:
            self._access.check(request)
            _check_size(request)
        except Refusal as refusal:
            answer = error_response(refusal) if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send_with_headers)
