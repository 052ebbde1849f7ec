"""What every route of the HTTP API works with."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from robot_tral.web.presenting import Presenter
from robot_tral.web.shared import SharedSession

_LONG_POLL_SECONDS = 20  # Below the idle limits of usual proxies.
_POLL_SECONDS = 0.02
_UPLOADS_AT_ONCE = 2  # A decoded phone photo can take 400 MB.
_T = TypeVar("_T")


@dataclass
class Service:
    session: SharedSession
    presenter: Presenter
    is_closing: bool = False
    uploads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_UPLOADS_AT_ONCE))

    async def wait_for(self, look: Callable[[], _T]) -> _T:
        """Return what `look` gives once that is true, or after a while. Waiting takes no thread."""
        deadline = time.monotonic() + _LONG_POLL_SECONDS
        while not (seen := look()) and time.monotonic() < deadline and not self.is_closing:
            await asyncio.sleep(_POLL_SECONDS)
        return seen


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]


def file_body(media_type: str) -> dict[str, object]:
    """Return the OpenAPI description of a request whose body is a file's content."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"requestBody": {"required": True, "content": content}}
