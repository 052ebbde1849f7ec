"""Keep strangers and other sites away from the camera, and bound what a request may send."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_JSON_BYTES = 100_000
MAX_PICTURE_BYTES = 50_000_000
MAX_LESSON_BYTES = 2_000_000_000
_LIMITS = {
    "/api/find": MAX_PICTURE_BYTES,
    "/api/photos": MAX_PICTURE_BYTES,
    "/api/lesson": MAX_LESSON_BYTES,
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def has_token(request: Request, token: str) -> bool:
    """A link or a picture cannot send a header, so a GET may have the token in its address."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        given = request.query_params.get("token", "") if request.method == "GET" else ""
    return secrets.compare_digest(given.strip().encode(), token.encode())


class Guard:
    """Middleware. There are no cookies, so a browser never adds the token by itself."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        limit = _LIMITS.get(scope["path"], MAX_JSON_BYTES)
        too_large = HTTPException(413, f"That is over {limit / 10**6:g} MB. Send a smaller one.")
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            received += len((message := await receive()).get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(request) if scope["path"].startswith("/api") else None
        if refusal is None and int(request.headers.get("Content-Length", 0)) > limit:
            refusal = too_large
        app = self._app
        if refusal:
            app = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, request: Request) -> HTTPException | None:
        origin = request.headers.get("Origin")
        is_foreign = origin is not None and origin.partition("://")[2] != request.headers.get(
            "Host"
        )
        if is_foreign or request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            return HTTPException(403, "Other sites may not call the robot. Use its own page.")
        if not has_token(request, self._token):
            message = "The token is missing or wrong. Use the one that the robot printed."
            return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        return None
