"""`serve`: the studio page, and avatars over HTTP and WebSockets."""

import logging
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec

from lipwright.avatar.avatar import Avatar
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import Paths, as_paths
from lipwright.server import defaults
from lipwright.server.studio import Studio

log = logging.getLogger("lipwright")


def serve(
    avatars: Paths = (),
    *,
    host: str = defaults.HOST,
    port: int = defaults.PORT,
    token: str | None = None,
    allow_hosts: Sequence[str] = (),
    allow_origins: Sequence[str] = (),
    max_upload_mb: float = defaults.MAX_UPLOAD_MB,
    max_jobs: int = defaults.MAX_JOBS,
    max_live: int = defaults.MAX_LIVE,
    open_browser: bool = False,
) -> None:
    """Serve until interrupted, then delete all that was uploaded or made.

    Args:
        avatars: files to offer from the start, each under its stem.
        host, port: where to listen. Port 0 takes any that is free.
        token: what clients must present. Any address but loopback needs one.
        allow_hosts: further names that the server is reached by, such as a proxy's.
        allow_origins: other sites whose pages may use the server, as in "http://localhost:5173".
        max_upload_mb: the largest file that a client may send.
        max_jobs: how many trainings and renders may be running or waiting.
        max_live: how many live sessions may run at once.
        open_browser: show the studio page.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "websockets"))):
        raise LipwrightError("serve needs the serve extra: pip install '.[serve]'")
    from lipwright.server.app import Server
    from lipwright.server.guards import Access

    if not (0 < max_upload_mb < 1e9 and max_jobs > 0 and max_live > 0):
        raise LipwrightError("--max-upload-mb, --max-jobs and --max-live must be above 0")
    access = Access(host, token, allow_hosts, allow_origins)
    loaded = [(path.stem, Avatar.load(path)) for path in as_paths(avatars)]
    with closing(Studio(loaded, max_upload_mb=max_upload_mb, max_jobs=max_jobs)) as studio:
        server = Server(studio, access, port, max_live)
        log.info(f"The studio is at {server.url} (Ctrl+C stops it)")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.run()
