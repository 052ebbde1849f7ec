"""The object map."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from starlette.exceptions import HTTPException

from robot_tral.web import schemas
from robot_tral.web.context import Served
from robot_tral.web.routes.seeing import JPEG

router = APIRouter(tags=["The object map"])


@router.get("/where")
def where(
    service: Served,
    name: Annotated[str | None, Query(description="By default, every object.")] = None,
) -> schemas.Places:
    """Where and when each object of that name was last seen."""
    places = schemas.Places(is_recording=service.session.remembers)
    for each in service.session.memory.where(name, include_unsure=True):
        listed = places.objects if each.is_sure else places.unsure
        listed.append(schemas.Remembered(**each.as_json()))
    return places


@router.get("/where/{number}/picture", response_class=Response, responses=JPEG)
def picture(service: Served, number: int) -> Response:
    """A small close-up of the object with that id, from its last sighting."""
    for each in service.session.object_map.objects(lambda entries: [number] * (number in entries)):
        return Response(each.jpeg, media_type="image/jpeg")
    raise HTTPException(404, "The map has no such object any more. Ask /api/where again.")
