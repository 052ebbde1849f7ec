"""Non-maximum suppression (NMS) that also drops parts, groups and surfaces.

A box that looks like one of the task's objects gets the benefit of the doubt, since the classifier
can still reject it but cannot recover a box that is dropped.
"""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import areas, containment, iou
from robot_tral.perception.detector import Proposals


@dataclass(frozen=True)
class NmsSettings:
    """Set by trial on the scene data sets' pool splits.

    A score is in log-odds. A lag is how far a score may trail the one that it is compared with.
    """

    max_objects: int = 100  # In one frame.
    max_unlikely_objects: int = 12  # Those that look like none of the task's; each costs time.
    min_side: float = 0.01  # As a fraction of the frame's longer side.
    backdrop_span: float = 0.9  # A box that spans more of the frame is a backdrop.
    object_score: float = -1.7  # Needed for an everyday object.
    possible_score: float = -3.5  # Needed for a possible task object.
    sure_score: float = -2.3  # Needed for a sure task object.
    possible_lag: float = 1.5  # Behind the best of all names, for a possible task object.
    named_lag: float = 0.5  # The same, for a box that counts as named by the task.
    surface_lag: float = 0.3  # The same, for a box that counts as a surface.
    task_bonus: float = 0.6  # Added to a task name's score when boxes are ranked.
    duplicate_iou: float = 0.5  # Above it, the weaker box is a duplicate.
    substitute_iou: float = 0.55  # Above it, a box that fits the task better takes over.
    same_cosine: float = 0.85  # Above it, two embeddings show the same thing.
    inside: float = 0.8  # The containment at which a box is within another.
    wholly_inside: float = 0.93  # The containment of a band, such as a label on a bottle.
    band_span: float = 0.5  # The fraction of its object's width or height that a band crosses.
    apart: float = 0.5  # The containment below which two boxes are separate.
    small_area: float = 0.15  # Below this fraction of the outer box, an inner one is small.
    group_area: float = 0.3  # A box is a group if better boxes cover this fraction of it.
    rival_lag: float = 0.2  # Behind the outer box, for a band that is an object of its own.
    rival_score: float = -0.8  # A band with this score is an object in any case.
    member_lag: float = 0.7  # Behind the outer box, for a member of a group.
    member_score: float = -1.5  # Needed for a member of a group.


NMS = NmsSettings()


def select_objects(
    proposals: Proposals,
    size: tuple[int, int],
    named: Array,
    everyday: Array,
    kinds: Array,
    examples: Array,
) -> Proposals:
    """Return one proposal for each separate object, the best first.

    `named` is (n, names) log-odds for the task, and `everyday` (n, entries) for the vocabulary,
    whose `kinds` are object, surface or part. `examples` is (m, width) taught embeddings.
    """
    as_object, as_surface, as_part = (
        everyday[:, kinds == kind].max(axis=1) for kind in ("object", "surface", "part")
    )
    as_task = named.max(axis=1)
    best = np.max([as_object, as_surface, as_part, as_task], axis=0)
    is_taught = (proposals.embeddings @ examples.T > NMS.same_cosine).any(axis=1)
    as_task = np.where(is_taught, best, as_task)

    is_possible = (as_task > NMS.possible_score) & (as_task > best - NMS.possible_lag)
    is_named = is_possible & (as_task > best - NMS.named_lag)
    is_sure = is_named & (as_task > NMS.sure_score)
    sides = proposals.boxes[:, 2:] - proposals.boxes[:, :2]
    is_no_object = (as_surface > best - NMS.surface_lag) | (as_part == best)
    is_backdrop = (sides / size > NMS.backdrop_span).any(axis=1)
    is_eligible = (
        (is_possible | (as_object > NMS.object_score))
        & (is_named | ~is_no_object)
        & (is_sure | ~is_backdrop)
        & (sides.min(axis=1) >= max(NMS.min_side * max(size), 2))
    )

    scores = np.maximum(as_object, as_task + NMS.task_bonus)
    order = np.flatnonzero(is_eligible)[np.argsort(-scores[is_eligible], kind="stable")]
    kept = order[_suppress(proposals.take(order), scores[order], is_named[order], is_sure[order])]
    kept = _best_for_task(kept, order[is_possible[order]], proposals.boxes, as_task)
    is_wanted = is_possible[kept] | (np.cumsum(~is_possible[kept]) <= NMS.max_unlikely_objects)
    return proposals.take(kept[is_wanted][: NMS.max_objects])


def _best_for_task(kept: Array, possible: Array, boxes: Array, as_task: Array) -> Array:
    """Replace each kept row by the one with much the same box that scores best for the task."""
    if not len(kept):
        return kept
    chosen = kept.copy()
    for row, overlaps in zip(possible, iou(boxes[possible], boxes[kept]), strict=True):
        nearest = overlaps.argmax()
        if overlaps[nearest] > NMS.substitute_iou and as_task[row] > as_task[chosen[nearest]]:
            chosen[nearest] = row
    return chosen


def _suppress(proposals: Proposals, scores: Array, is_named: Array, is_sure: Array) -> list[int]:
    """Return the rows that are no duplicate, part or group of a better row. Rows are best first."""
    boxes = proposals.boxes
    area = areas(boxes)
    inside = containment(boxes)
    sides = boxes[:, 2:] - boxes[:, :2]
    is_duplicate = iou(boxes, boxes) > NMS.duplicate_iou
    is_alike = proposals.embeddings @ proposals.embeddings.T > NMS.same_cosine

    # Rows are inner boxes and columns outer ones. A remote on a sofa or a spoon in a bowl stands
    # alone. A label or a bowl's hollow lies wholly within its object, and reaches across it.
    is_within = inside > NMS.inside
    is_band = (inside > NMS.wholly_inside) & (sides[:, None] / sides > NMS.band_span).any(axis=2)
    is_small = area[:, None] < NMS.small_area * area
    is_rival = scores[:, None] > np.minimum(scores - NMS.rival_lag, NMS.rival_score)
    stands_alone = (is_sure[:, None] | (is_named[:, None] & is_small)) & (is_rival | ~is_band)
    is_part = is_within & (is_alike | ~stands_alone)

    is_strong = scores[:, None] > np.maximum(scores - NMS.member_lag, NMS.member_score)
    is_peer = is_within & is_strong & ~is_small & ~is_duplicate
    is_apart = np.maximum(inside, inside.T) < NMS.apart

    kept: list[int] = []
    for box in range(len(boxes)):
        # A group holds better boxes, or two separate ones that are nearly as good as itself.
        if is_apart[np.ix_(is_peer[:, box], is_peer[:, box])].any():
            continue
        members = [other for other in kept if is_within[other, box]]
        is_group = area[members].sum() > NMS.group_area * area[box] and (
            not is_sure[box] or len(members) > 2 or is_alike[box, members].sum() > 1
        )
        if not (is_group or is_duplicate[box, kept].any() or is_part[box, kept].any()):
            kept.append(box)
    return kept
