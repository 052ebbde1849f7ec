"""Stored examples, and lesson files."""

import tempfile
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from robot_tral.errors import StorageError
from robot_tral.tasks.editing import required_name
from robot_tral.web import schemas
from robot_tral.web.context import Served, file_body
from robot_tral.web.presenting import example_body, examples_by_object
from robot_tral.web.routes.seeing import JPEG, Side
from robot_tral.web.shots import for_screen

router = APIRouter(tags=["Memory"])
_Id = Annotated[str, InPath(pattern="^[0-9a-f]{32}$")]


@router.get("/examples")
def examples(
    service: Served,
    name: Annotated[str | None, Query(description="By default, the task's refusals.")] = None,
) -> list[schemas.Example]:
    """The examples of one of the task's objects, oldest first."""
    teaching = service.session.current()
    teaching.follow_memory()
    own = None if name is None else required_name(teaching.task.objects, name)
    return list(map(example_body, examples_by_object(teaching)[own]))


@router.get("/examples/{example}/picture", response_class=Response, responses=JPEG)
def example_picture(service: Served, example: _Id, side: Side = 256) -> Response:
    """A close-up of a stored example."""
    stored, jpeg = service.session.memory.pictured(example)
    return Response(for_screen(jpeg, side, stored.box), media_type="image/jpeg")


@router.patch("/examples/{example}")
def relabel(service: Served, example: _Id, body: schemas.Line) -> schemas.Example:
    """Correct a stored example with a name, +name, x or b."""
    (changed,) = service.session.memory.relabel(example, body.answer)
    service.session.seal()
    return example_body(changed)


@router.delete("/examples/{example}")
def forget(service: Served, example: _Id) -> schemas.Example:
    """Forget an example for good."""
    (forgotten,) = service.session.memory.forget(example)
    service.session.seal()
    return example_body(forgotten)


@router.get("/lesson", response_class=FileResponse)
def export_lesson(service: Served, task: str | None = None) -> FileResponse:
    """A lesson file with the whole memory, or with one task."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "robot.lesson")
    service.session.memory.export(path, task=task)
    cleanup = BackgroundTask(folder.cleanup)
    return FileResponse(path, media_type="application/zip", filename=path.name, background=cleanup)


@router.post("/lesson", openapi_extra=file_body("application/zip"))
async def merge_lesson(service: Served, request: Request) -> schemas.Imported:
    """Merge the lesson file that is sent as the body, and learn from it."""
    session = service.session
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lesson")
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        try:
            merged = await run_in_threadpool(session.memory.merge, path)
        except StorageError as error:
            raise StorageError(str(error).replace(str(path), "That file")) from error
    session.seal()
    if session.teaching:
        await run_in_threadpool(session.teaching.follow_memory, wholly=True)
    return schemas.Imported(
        added=merged.added, updated=merged.updated, conflicts=[*merged.conflicts]
    )
