"""The application: the routes, the page's files, and the one place where faults become replies."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from robot_tral.errors import OutdatedAnswerError, RobotTralError
from robot_tral.files import valid_text
from robot_tral.sources.passwords import without_passwords
from robot_tral.web import schemas
from robot_tral.web.context import Service
from robot_tral.web.guard import Guard, has_token
from robot_tral.web.routes import memory, places, seeing, teaching

_PAGE = Path(__file__).parent / "page"


def make_app(service: Service, token: str) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet, and go with its schema.
    app = FastAPI(title="robot-tral", version=version("robot-tral"), openapi_url=None)
    app.state.service = service
    app.add_middleware(Guard, token=token)
    for routes in (teaching, seeing, places, memory):
        app.include_router(
            routes.router,
            prefix="/api",
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # It only describes the guard.
            responses={"4XX": {"model": schemas.Fault}},
        )
    app.mount("/page", StaticFiles(directory=_PAGE))
    for kind in (RobotTralError, OSError, ClientDisconnect, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.get("/openapi.json", include_in_schema=False)
    def schema() -> JSONResponse:
        return JSONResponse(app.openapi())

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> FileResponse:
        """Without the token, the page only says that its link is wrong."""
        return FileResponse(_PAGE / "index.html", 200 if has_token(request, token) else 401)

    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    status, message = 409 if isinstance(error, OutdatedAnswerError) else 400, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, OSError):
        status, message = (
            507,
            f"The robot's disk cannot be used ({error.strerror}). Free some space.",
        )
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        status, message = 422, f"{'; '.join(faults)}. Send application/json, as in /openapi.json."
    return JSONResponse({"error": valid_text(without_passwords(message))}, status)
