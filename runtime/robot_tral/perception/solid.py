"""An object in space: its own depth points, and the smallest box that holds them."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.boxes import Box
from robot_tral.depth import Depth
from robot_tral.perception.surfaces import connected_surfaces, noise_of, surrounding_planes


@dataclass(frozen=True)
class SolidSettings:
    """Chosen by judgement, and checked on rendered scenes."""

    samples: int = 64  # The most points across the box and its margins, and down them.
    margin: float = 0.2  # Around the box, as a share of its size. It shows what is not the object.
    least_read: float = 0.1  # The share of the box or mask that must have a reading.
    least_part: float = 0.02  # A surface with a smaller share of it is noise at an edge.
    flat_prior: float = 0.33  # How well a surrounding plane can fit, as it does for a flat object.
    contained: float = 0.85  # The share of a further part of the object that lies in the box.
    part_gap: float = 0.5  # The most depth between two parts, as a share of the object's width.
    stray: float = 0.005  # The share of the points that may lie beyond each face of the 3D box.
    turns: int = 30  # Tried within a right angle, around each likely axis.
    turn_gain: float = 0.97  # A box is turned from the camera's axes only if that shrinks it so.


SOLID = SolidSettings()


@dataclass(frozen=True, eq=False)
class Solid:
    """In metres, in the camera's optical frame. It covers only what the camera sees."""

    points: Array
    centre: Array
    axes: Array
    """A rotation whose rows are the box's edges, in the order that is nearest to x, y and z."""
    size: Array
    """The length along each of `axes`."""


def locate(
    depth: Depth, size: tuple[int, int], box: Box, mask: Array | None = None
) -> Solid | None:
    """Return the object in `box` of a picture of `size` (width, height), or None in a hole."""
    lengths = np.subtract(box[2:], box[:2])
    step = max(np.sqrt(lengths.prod()) * (1 + 2 * SOLID.margin) / SOLID.samples, 1)
    reach = np.maximum(SOLID.margin * lengths, 2 * step)
    start, end = np.maximum(box[:2] - reach, 0), np.minimum(box[2:] + reach, size)
    columns, rows = (np.arange(*span, step).astype(int) for span in zip(start, end, strict=True))
    points = depth.points_at(np.stack(np.meshgrid(columns, rows), axis=-1), size)
    if mask is not None and mask[np.ix_(rows, columns)].any():
        is_inside = mask[np.ix_(rows, columns)]
    else:
        is_inside = np.outer(
            (rows >= box.y1) & (rows < box.y2), (columns >= box.x1) & (columns < box.x2)
        )
    is_read = np.isfinite(points[..., 2])
    if (is_read & is_inside).sum() <= SOLID.least_read * is_inside.sum():
        return None

    noise = noise_of(points)
    planes = surrounding_planes(points, noise, ~is_inside)
    is_free = is_read & ~np.any([is_on for _, is_on in planes], axis=0)
    labels = connected_surfaces(points, noise, is_free, step / min(depth.fx, depth.fy))
    counts = np.bincount(labels[is_inside & is_free], minlength=1)
    parts = [
        labels == label for label in np.flatnonzero(counts > SOLID.least_part * is_inside.sum())
    ]
    flat = [is_on for _, is_on in planes if (is_on & is_inside).any()]
    # The object also stays within its box, while a wall or a neighbour goes on outside.
    fits = [_coverage(own, is_inside, points[..., 2]) * is_inside[own].mean() for own in parts]
    fits += [_coverage(own, is_inside, points[..., 2]) * SOLID.flat_prior for own in flat]
    # Glass or steel is a hole in the depth, and what shows beside it in the box is not the object.
    hole = np.mean(~is_read[is_inside]) - np.mean(~is_read[~is_inside] if (~is_inside).any() else 1)
    if hole > max(fits, default=SOLID.flat_prior):
        return None
    choice = int(np.argmax(fits or 0))
    best = [*parts, *flat, is_read][choice]

    is_own = best.copy()
    if choice < len(parts):
        # An occluder or the object's own edge can cut it into parts.
        near, far = points[best & is_inside, 2].min(), points[best & is_inside, 2].max()
        gap = SOLID.part_gap * near * min(lengths / (depth.fx, depth.fy))
        for part in parts:
            z = points[part, 2]
            if is_inside[part].mean() > SOLID.contained and z.min() - far < gap > near - z.max():
                is_own |= part
    if mask is not None or is_inside[is_own].mean() < SOLID.contained:
        is_own &= is_inside  # Otherwise the box may be a little too tight.
    return _boxed(points[is_own], [normal for normal, _ in planes])


def _coverage(is_own: Array, is_inside: Array, z: Array) -> float:
    """Return the share of the box that a surface spans, where what might hide it counts half.

    The object reaches every side of its box unless it is hidden there. An occluder seldom does.
    """
    is_seen = is_own & is_inside
    rows, columns = np.nonzero(is_seen)
    is_spanned = np.zeros_like(is_seen)
    is_spanned[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] = True
    spanned = is_spanned[is_inside].mean()
    hidden = (~is_spanned & ~(z >= np.median(z[is_seen])))[is_inside].mean()  # Or in a hole.
    # The detector saw the object, so a sliver behind everything else is the background.
    return float(spanned + min(hidden / 2, spanned))


def _boxed(points: Array, normals: list[Array]) -> Solid:
    """Return the points with the box whose edges are shortest in sum.

    Principal components alone would tilt it, since the camera sees only some of the faces.
    """
    sample = points[:: len(points) // 400 + 1]
    sample = sample - sample.mean(axis=0)
    hinges = np.array([*np.eye(3), *normals, *np.linalg.eigh(sample.T @ sample)[1].T])
    across = unit(np.cross(hinges, np.eye(3)[abs(hinges).argmin(axis=1)]))
    along = np.cross(hinges, across)
    angles = np.linspace(0, np.pi / 2, SOLID.turns, endpoint=False)[:, None, None]
    cos, sin = np.cos(angles), np.sin(angles)
    edges = np.broadcast_arrays(hinges, cos * across + sin * along, cos * along - sin * across)
    choices = np.stack(edges, axis=-2).reshape(-1, 3, 3)
    sums = np.ptp(choices.reshape(-1, 3) @ sample.T, axis=1).reshape(-1, 3).sum(axis=1)
    sums[0] *= SOLID.turn_gain  # The first choice is the camera's own axes.
    axes = max(map(np.array, permutations(choices[sums.argmin()])), key=lambda a: abs(a).trace())
    axes[:2] *= np.where(axes.diagonal()[:2] < 0, -1, 1)[:, None]
    axes[2] = np.cross(axes[0], axes[1])
    low, high = np.quantile(points @ axes.T, (SOLID.stray, 1 - SOLID.stray), axis=0)
    return Solid(points, (low + high) / 2 @ axes, axes, high - low)
