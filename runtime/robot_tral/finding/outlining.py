"""Add to found objects what a grasp needs: their masks, and their places in space."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from robot_tral.arrays import Array
from robot_tral.finding.results import Found, Result
from robot_tral.perception.segmenter import Segmenter
from robot_tral.perception.solid import locate
from robot_tral.pose import Position
from robot_tral.sources.frame import Frame


def in_space(found: Found, frame: Frame) -> Found:
    """Return `found` with its position and size, if the frame has depth there."""
    if frame.depth is None:
        return found
    mask = None if found.mask is None else frame.camera_mask(found.mask)
    solid = locate(frame.depth, frame.camera_size, frame.camera_box(found.box), mask)
    if solid is None:
        return replace(found, position=None, size=None, axes=None, points=None)
    position, (a, b, c) = Position(*solid.centre.tolist()), solid.size.tolist()
    return replace(found, position=position, size=(a, b, c), axes=solid.axes, points=solid.points)


def with_masks(result: Result, segmenter: Segmenter) -> Result:
    """Return `result` with a mask for each object, and with the points that lie under it."""
    masks = segmenter.masks(result.picture, [found.box for found in result.objects])
    return _outlined(result, masks)


def each_with_masks(
    results: Generator[Result, None, None], segmenter: Segmenter
) -> Generator[Result, None, None]:
    """Yield each result as `with_masks` returns it. A still view keeps its masks."""
    boxes, masks = None, []
    with closing(results):
        for result in results:
            now = [found.box for found in result.objects]
            if now != boxes or result.search.is_new_view:
                boxes, masks = now, segmenter.masks(result.picture, now) if now else []
            yield _outlined(result, masks)


def _outlined(result: Result, masks: Sequence[Array]) -> Result:
    pairs = zip(result.objects, masks, strict=True)
    objects = (in_space(replace(found, mask=mask), result.origin) for found, mask in pairs)
    return replace(result, objects=tuple(objects))
