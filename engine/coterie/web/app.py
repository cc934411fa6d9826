"""The app: its routes, and how each kind of error is answered."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from coterie.api.live import LiveStudy
from coterie.core.errors import CoterieError, DatabaseError, LimitError
from coterie.web import endpoints, pages
from coterie.web.guards import MOST_BYTES
from coterie.web.turns import Turns


def app_for(live: LiveStudy) -> FastAPI:
    app = FastAPI(
        title="Coterie",
        version=version("coterie"),
        description="One study's answers. An error is an object with a sentence as `detail`.",
        openapi_url="/api/openapi.json",
        # These two pages would load their scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # This also ends a body that comes without its length.
        max_body_size=MOST_BYTES,
    )
    app.state.live, app.state.turns = live, Turns()
    app.include_router(endpoints.router, prefix="/api")
    app.include_router(pages.router, include_in_schema=False)
    for kind in (CoterieError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refused)
    return app


def _refused(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, reason = error.status_code, error.detail
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5])
            status, reason = 422, " ".join(faults)
        case DatabaseError():
            status, reason = 503, str(error)
        case _:
            status, reason = 413 if isinstance(error, LimitError) else 422, str(error)
    # JSON can spell half a character, which UTF-8 cannot.
    reason = reason.encode(errors="replace").decode()
    if request.url.path.startswith(f"{request.scope['root_path']}/api/"):
        return JSONResponse({"detail": reason}, status)
    return pages.error(request, status, reason)
