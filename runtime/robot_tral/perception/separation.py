"""Choose, among the detector's hundreds of boxes, one for each separate object.

Scores are the detector's log-odds. A box that looks like one of the task's objects gets the
benefit of the doubt, since the head can still reject it but cannot recover a box that is dropped.
"""

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import areas, containment, iou
from robot_tral.perception.models import Proposals, detector_logits
from robot_tral.perception.texts import TaskTexts

MAX_OBJECTS = 100
_MAX_UNLIKELY_OBJECTS = 12
_MIN_SIDE = 1 / 100
_BACKDROP_SPAN = 0.9

_OBJECT_SCORE = -1.7
_POSSIBLE_SCORE = -3.5
_SURE_SCORE = -2.3
# How far the task's best name may trail the best of all names.
_POSSIBLE_LAG = 1.5
_NAMED_LAG = 0.5
_SURFACE_LAG = 0.3
_TASK_BONUS = 0.6

_DUPLICATE_OVERLAP = 0.5
_STAND_IN_OVERLAP = 0.55
_INSIDE_SHARE = 0.8
_SAME_THING_COSINE = 0.85
_SMALL_SHARE = 0.15
_GROUP_SHARE = 0.3
_WHOLLY_INSIDE_SHARE = 0.93
_BAND_SPAN = 0.5
_RIVAL_LAG = 0.2
_RIVAL_SCORE = -0.8
_MEMBER_LAG = 0.7
_MEMBER_SCORE = -1.5
_APART_SHARE = 0.5


def separate_objects(
    proposals: Proposals, size: tuple[int, int], task: TaskTexts, taught: Array
) -> Proposals:
    """`taught` holds the box embeddings of examples, which find objects that no name would."""
    embeddings, scaling = proposals.embeddings, proposals.scaling
    everyday = detector_logits(embeddings, scaling, task.all.detector_vocabulary)
    as_object, as_surface, as_part = (
        everyday[:, task.all.kinds == kind].max(axis=1) for kind in ("object", "surface", "part")
    )
    as_task = detector_logits(embeddings, scaling, task.queries).max(axis=1)
    best = np.max([as_object, as_surface, as_part, as_task], axis=0)
    is_taught = (embeddings @ taught.T > _SAME_THING_COSINE).any(axis=1)
    as_task = np.where(is_taught, best, as_task)

    is_possible = (as_task > _POSSIBLE_SCORE) & (as_task > best - _POSSIBLE_LAG)
    is_named = is_possible & (as_task > best - _NAMED_LAG)
    is_sure = is_named & (as_task > _SURE_SCORE)
    sides = proposals.boxes[:, 2:] - proposals.boxes[:, :2]
    is_no_object = (as_surface > best - _SURFACE_LAG) | (as_part == best)
    is_backdrop = (sides / size > _BACKDROP_SPAN).any(axis=1)
    is_eligible = (
        (is_possible | (as_object > _OBJECT_SCORE))
        & (is_named | ~is_no_object)
        & (is_sure | ~is_backdrop)
        & (sides.min(axis=1) >= max(_MIN_SIDE * max(size), 2))
    )

    scores = np.maximum(as_object, as_task + _TASK_BONUS)
    order = np.flatnonzero(is_eligible)[np.argsort(-scores[is_eligible], kind="stable")]
    kept = order[_suppress(proposals.take(order), scores[order], is_named[order], is_sure[order])]
    kept = _best_for_task(kept, order[is_possible[order]], proposals.boxes, as_task)
    # Each box costs two more models' time, so clutter is capped.
    is_wanted = is_possible[kept] | (np.cumsum(~is_possible[kept]) <= _MAX_UNLIKELY_OBJECTS)
    return proposals.take(kept[is_wanted][:MAX_OBJECTS])


def _best_for_task(kept: Array, possible: Array, boxes: Array, as_task: Array) -> Array:
    """Several patches draw one object, each with its own embedding. Take the task's favourite."""
    if not len(kept):
        return kept
    overlap, chosen = iou(boxes[possible], boxes[kept]), kept.copy()
    for patch, place, fit in zip(
        possible, overlap.argmax(axis=1), overlap.max(axis=1), strict=True
    ):
        if fit > _STAND_IN_OVERLAP and as_task[patch] > as_task[chosen[place]]:
            chosen[place] = patch
    return chosen


def _suppress(proposals: Proposals, scores: Array, is_named: Array, is_sure: Array) -> list[int]:
    """Going from the best box down, drop duplicates, parts and groups of boxes already kept."""
    boxes = proposals.boxes
    area, inside, sides = areas(boxes), containment(boxes), boxes[:, 2:] - boxes[:, :2]
    is_duplicate = iou(boxes, boxes) > _DUPLICATE_OVERLAP
    is_alike = proposals.embeddings @ proposals.embeddings.T > _SAME_THING_COSINE

    # Rows are inner boxes and columns outer ones. A remote on a sofa or a spoon in a bowl stands
    # alone. A label or a bowl's hollow lies wholly within its object, and reaches across it.
    is_within = inside > _INSIDE_SHARE
    is_band = (inside > _WHOLLY_INSIDE_SHARE) & (sides[:, None] / sides > _BAND_SPAN).any(axis=2)
    is_small = area[:, None] < _SMALL_SHARE * area
    is_rival = scores[:, None] > np.minimum(scores - _RIVAL_LAG, _RIVAL_SCORE)
    stands_alone = (is_sure[:, None] | (is_named[:, None] & is_small)) & (is_rival | ~is_band)
    is_part = is_within & (is_alike | ~stands_alone)

    is_strong = scores[:, None] > np.maximum(scores - _MEMBER_LAG, _MEMBER_SCORE)
    is_peer = is_within & is_strong & ~is_small & ~is_duplicate
    is_apart = np.maximum(inside, inside.T) < _APART_SHARE

    kept: list[int] = []
    for box in range(len(boxes)):
        # A group holds better boxes, or two separate ones that are nearly as good as itself.
        members, peers = [other for other in kept if is_within[other, box]], is_peer[:, box]
        if is_apart[np.ix_(peers, peers)].any():
            continue
        is_group = area[members].sum() > _GROUP_SHARE * area[box] and (
            not is_sure[box] or len(members) > 2 or is_alike[box, members].sum() > 1
        )
        if not (is_group or is_duplicate[box, kept].any() or is_part[box, kept].any()):
            kept.append(box)
    return kept
