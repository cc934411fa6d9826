"""A study as a local web app, with the same answers as JSON."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from coterie.api.live import LiveStudy
from coterie.api.study import Study
from coterie.core.errors import InputError
from coterie.web.app import app_for
from coterie.web.guards import LOOPBACK, Guarded

__all__ = ["serve"]


def serve(
    study: Study | str | None = None, *, port: int = 0, ready: Callable[[str], object] = print
) -> None:
    """Open a study as a web app on this machine, until interrupted.

    `ready` is given the address, which holds a new secret token. Port 0 is any free one.

    >>> coterie.serve("school", port=8750)
    """
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used. Choose another, or 0 for any free one. {error.strerror}"
        ) from None
    with listener:
        # Or each body on a kept connection would wait 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        live = LiveStudy(study if isinstance(study, Study) else Study(study))
        token = secrets.token_urlsafe(24)
        # No log of requests, since each would name a person and the token.
        config = uvicorn.Config(
            Guarded(app_for(live), token),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        with live.watched(), suppress(KeyboardInterrupt):
            ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/")
            uvicorn.Server(config).run([listener])
