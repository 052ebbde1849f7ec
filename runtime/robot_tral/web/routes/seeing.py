"""The view, pictures that are sent in, and what is found in both."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from robot_tral.boxes import Box
from robot_tral.errors import AnswerError
from robot_tral.finding.outlining import in_space
from robot_tral.imaging import bare_jpeg_size, jpeg_size, to_jpeg
from robot_tral.records import Shot
from robot_tral.teaching.commands import parse_place
from robot_tral.teaching.photos import to_shot
from robot_tral.teaching.pointing import checked_place
from robot_tral.web import schemas
from robot_tral.web.context import Served, Service, file_body
from robot_tral.web.presenting import example_body, found_body
from robot_tral.web.shots import USUAL_SIDE, for_screen
from robot_tral.web.views import Camera, Recording

router = APIRouter(tags=["Finding"])
JPEG: dict[int | str, dict[str, object]] = {200: {"content": {"image/jpeg": {}}}}
Side = Annotated[int, Query(ge=16, le=4096, description="The most pixels across.")]
_All = Annotated[bool, Query(alias="all", description="Also list what is none of the task's.")]
_Masks = Annotated[bool, Query(description="Outline each object.")]
_FRESH_SECONDS = 0.2  # A result that is this much older than a request still answers it.


@router.get("/view")
async def view(
    service: Served,
    index: Annotated[int, Query(ge=0, description="Which frame of a recording.")] = 0,
    after: Annotated[str | None, Query(description="Wait for a `frame` other than this.")] = None,
    with_rejected: _All = False,
    masks: _Masks = False,
) -> schemas.View:
    """The task's objects in the camera's newest frame, or in one frame of the recording."""
    session = service.session
    task = session.current().task.text
    if session.camera:
        seen = await _live_view(service, session.camera, task, after, masks)
    elif session.recording:
        seen = await run_in_threadpool(
            _recorded_view, service, session.recording, task, index, masks
        )
    else:
        return schemas.View(status="none")
    if seen.result and not with_rejected:
        objects = [found for found in seen.result.objects if found.name]
        seen.result = seen.result.model_copy(update={"objects": objects})
    return seen


@router.post("/find", openapi_extra=file_body("image/*"))
async def find(
    service: Served,
    request: Request,
    name: Annotated[list[str] | None, Query(description="Report only these.")] = None,
    task: Annotated[str | None, Query(description="By default, the present one.")] = None,
    with_rejected: _All = False,
    masks: _Masks = False,
    min_confidence: Annotated[float | None, Query(description="From 0 to 1.")] = None,
) -> schemas.Result:
    """The objects in a picture that is sent as the body. The picture can then be pointed at."""
    session = service.session
    text = task or (session.teaching.task.text if session.teaching else None)

    def find_in(content: bytes) -> schemas.Result:
        # A camera's own JPEG has nothing to strip, and encoding it again would take longest.
        size = bare_jpeg_size(content, "That file")
        shot, size = (Shot("photo", content), size) if size else to_shot(content)
        found = session.robot.find_in(
            shot.jpeg,
            *name or (),
            task=text,
            include_rejected=with_rejected,
            masks=masks,
            min_confidence=min_confidence,
        )
        return service.presenter.result(shot, size, found, hold=True)

    content = await request.body()
    async with service.uploads:
        return await run_in_threadpool(find_in, content)


@router.post("/photos", openapi_extra=file_body("image/*"))
async def add_photo(service: Served, request: Request) -> schemas.Photo:
    """Take in a photo of one object, at a reduced size. Nothing is saved until /api/point."""
    teaching = service.session.current()

    def take_in(content: bytes) -> schemas.Photo:
        shot, _ = to_shot(content, reduced=True)
        box = teaching.outline(None, shot)
        picture = service.presenter.shots.add(shot, hold=True)
        return schemas.Photo(picture=picture, size=jpeg_size(shot.jpeg), box=box)

    content = await request.body()
    async with service.uploads:
        return await run_in_threadpool(take_in, content)


@router.get("/pictures/{picture}", response_class=Response, responses=JPEG)
async def picture(
    service: Served,
    picture: str,
    side: Side = USUAL_SIDE,
    box: Annotated[str | None, Query(description="x1,y1,x2,y2, for a close-up.")] = None,
) -> Response:
    """A recent picture of the view, a question or an upload."""
    shots = service.presenter.shots

    def made_now() -> bytes:
        jpeg = shots.get(picture).jpeg
        region = checked_place(parse_place(box), jpeg_size(jpeg)) if box else None
        if region and not isinstance(region, Box):
            raise AnswerError("A close-up needs a box. Give x1,y1,x2,y2.")
        return for_screen(jpeg, side, region)

    ready = shots.ready(picture) if side == USUAL_SIDE and not box else None
    return Response(ready or await run_in_threadpool(made_now), media_type="image/jpeg")


async def _live_view(
    service: Service, camera: Camera, task: str, after: str | None, masks: bool
) -> schemas.View:
    since = time.monotonic() - _FRESH_SECONDS

    def is_settled() -> bool:
        result = camera.result(task, since)
        is_down = camera.feed.has_ended or camera.is_stalled or camera.problem is not None
        return is_down or camera.task != task or (result is not None and result.frame != after)

    await service.wait_for(is_settled)
    if camera.feed.has_ended:
        return schemas.View(status="ended", message=camera.problem)
    if camera.is_stalled or camera.problem:
        return schemas.View(status="stalled", message=camera.problem)
    if (result := camera.result(task, since)) is None:
        return schemas.View(status="starting")
    presenter = service.presenter
    body = presenter.live_if_ready(result) or await run_in_threadpool(presenter.live, result)
    if masks:
        outlined = await run_in_threadpool(service.session.robot.with_masks, result)
        body = body.model_copy(update={"objects": list(map(found_body, outlined.objects))})
    return schemas.View(status="live", result=body)


def _recorded_view(
    service: Service, recording: Recording, task: str, index: int, masks: bool
) -> schemas.View:
    index, frame = recording.frame(index)
    shot = Shot(frame.name, to_jpeg(frame.picture))  # Just as a question stores it.
    found = service.session.robot.find_in(shot.jpeg, task=task, include_rejected=True, masks=masks)
    placed = (in_space(each, frame) for each in found)
    result = service.presenter.result(shot, frame.size, placed, hold=True)
    result.time = frame.time
    answers = service.session.current().head.examples
    result.taught = [example_body(each) for each in answers if each.picture == result.picture]
    return schemas.View(status="recording", result=result, index=index, count=recording.count)
