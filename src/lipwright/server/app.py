"""The routes, the page and the guards, put together and listening."""

import asyncio
import mimetypes
import socket
from contextlib import closing, suppress
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from lipwright.runtime.errors import LipwrightError
from lipwright.server.guards import Access, Guard, error_response
from lipwright.server.routes import router
from lipwright.server.stream import MAX_MESSAGE_BYTES
from lipwright.server.studio import Studio

PAGE = Path(__file__).with_name("page")
DESCRIPTION = (
    "Train avatars and lip-sync them. A server that has a token needs `Authorization: Bearer TOKEN`. "
    "Live sessions are WebSockets at `/api/avatars/{avatar_id}/live`, described in docs/server.md."
)


async def _answer_error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = LipwrightError(f"{first['loc'][-1]!a}: {first['msg']}")
    return error_response(error) if isinstance(error, LipwrightError) else Response(None, HTTPStatus.BAD_REQUEST)


def build_app(studio: Studio, access: Access, max_live: int) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="Lipwright", description=DESCRIPTION, version=version("lipwright"), docs_url=None, redoc_url=None
    )
    app.state.studio, app.state.seats = studio, asyncio.Semaphore(max_live)
    app.include_router(router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and browsers then refuse it
    page: Any = StaticFiles(directory=PAGE, html=True)
    # A route and not a mount, which would be handed stray WebSockets too.
    app.add_route("/{path:path}", page, ["GET"], include_in_schema=False)
    for kind in (LipwrightError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _answer_error)
    app.add_middleware(Guard, access=access)
    if access.origins:
        app.add_middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"])
    return app


class Server:
    """Listens from the moment it is made, and answers while it runs."""

    def __init__(self, studio: Studio, access: Access, port: int, max_live: int) -> None:
        six = ":" in access.host
        try:
            self._socket = socket.create_server((access.host, port), family=socket.AF_INET6 if six else socket.AF_INET)
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", error)).split(" (")[0]
            raise LipwrightError(f"cannot listen on {access.host}, port {port}: {cause}") from None
        host = {"0.0.0.0": "localhost", "::": "[::1]"}.get(access.host, f"[{access.host}]" if six else access.host)
        self.url = f"http://{host}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            build_app(studio, access, max_live),
            lifespan="off",
            log_level="warning",
            access_log=False,  # addresses may hold the token
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Answer until interrupted or stopped."""
        with closing(self._socket), suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
