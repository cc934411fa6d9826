"""Who may ask. Each request passes here before the app sees it.

The token is the first part of every path. A cookie would also go to any other port of this
machine, and would let another site's page send requests in the user's name.
"""

import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
MOST_BYTES = 1_000_000
_LONGEST_ADDRESS = 8_000

# With any port, so that a tunnel works. Any other name may be one that a stranger points here.
_OWN_HOST = re.compile(rf"({re.escape(LOOPBACK)}|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src data: blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guarded:
    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        root = f"/{self.token}"
        if refusal := self._refusal(scope):
            status, reason = refusal
            await JSONResponse({"detail": reason}, status)(scope, receive, with_headers)
        else:
            path = f"{root}/" if scope["path"] == root else scope["path"]
            await self.app({**scope, "path": path, "root_path": root}, receive, with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return 403, f"Coterie answers only as {LOOPBACK} or localhost."
        # A link from elsewhere may be followed, since it had to hold the token.
        is_embedded = headers.get("sec-fetch-dest", "document") != "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin", f"http://{host}") != f"http://{host}" or (
            is_foreign and is_embedded
        ):
            return 403, "Coterie takes no requests from other sites' pages."
        given = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            return 403, "Use the whole address that `coterie serve` printed. It holds a token."
        if len(scope["path"]) + len(scope["query_string"]) > _LONGEST_ADDRESS:
            return 414, f"An address may have {_LONGEST_ADDRESS:,} characters at most."
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"A request may have {MOST_BYTES:,} bytes at most."
        return None
