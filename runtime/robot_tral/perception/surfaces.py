"""Split a grid of depth points into planes and connected surfaces."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array, unit


@dataclass(frozen=True)
class SurfaceSettings:
    """Chosen by judgement, and checked on rendered scenes."""

    least_noise: float = 0.003  # Metres.
    noise_growth: float = 0.002  # Metres more at 1 m. It grows with the square of the distance.
    sigmas: float = 3  # Of the measured noise, within which a point lies on a plane.
    steepest: float = 4  # Depth over width between neighbours on one surface: 76 degrees.
    frontal: float = 0.5  # The cosine of the viewing angle below which a plane gets thinner.
    edge_on: float = 0.12  # The same, below which no camera gets readings.
    planes: int = 3  # A table, a wall, and something in front.
    trials: int = 48  # For each plane.
    least_plane: float = 0.15  # The share of the surroundings that a plane must hold.


SURFACE = SurfaceSettings()


def noise_of(points: Array) -> Array:
    """Return how far each point of a (rows, columns, 3) grid may be off in depth, in metres."""
    z = points[..., 2]
    bends = np.abs(np.diff(z, 2, axis=1)).ravel()
    bends = bends[np.isfinite(bends)]
    # The median size of a second difference is 1.65 standard deviations.
    measured = SURFACE.sigmas * np.median(bends) / 1.65 if len(bends) else 0
    return np.asarray(np.maximum(SURFACE.least_noise + SURFACE.noise_growth * z**2, measured))


def surrounding_planes(points: Array, noise: Array, is_around: Array) -> list[tuple[Array, Array]]:
    """Return the normal and the points, as a mask, of each large plane among those `is_around`.

    This is RANSAC. Its seed is fixed, so that one frame always gives one result.
    """
    random = np.random.default_rng(0)
    is_left = np.isfinite(points[..., 2])
    least = max(SURFACE.least_plane * (is_left & is_around).sum(), 8)
    planes: list[tuple[Array, Array]] = []
    while len(planes) < SURFACE.planes and (is_free := is_left & is_around).sum() >= least:
        rows = random.integers(is_free.sum(), size=256)
        around, limits = points[is_free][rows], noise[is_free][rows]
        first, second, third = around[: 3 * SURFACE.trials].reshape(3, -1, 3)
        normals = unit(np.cross(second - first, third - first))
        is_near = _is_near(normals, (normals * first).sum(axis=1), around, limits)
        inliers = around[is_near[is_near.sum(axis=1).argmax()]]
        if len(inliers) / len(around) * is_free.sum() < least:
            break
        centre = inliers.mean(axis=0)
        normal = np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
        is_on = _is_near(normal[None], normal[None] @ centre, points.reshape(-1, 3), noise.ravel())
        is_on = is_left & is_on.reshape(noise.shape)
        planes.append((normal, is_on))
        is_left = is_left & ~is_on
    return planes


def _is_near(normals: Array, offsets: Array, points: Array, noise: Array) -> Array:
    """Return (planes, points): whether each point lies on the plane `normal @ x = offset`.

    Noise runs along the line of sight, so a plane that is seen at a slant is thinner. Otherwise any
    strip of the picture would pass for a plane that is seen edge on.
    """
    heights = normals @ points.T
    facing = abs(heights) / np.linalg.norm(points, axis=1)
    thickness = noise * np.minimum(facing / SURFACE.frontal, 1)
    return np.asarray((abs(heights - offsets[:, None]) < thickness) & (facing > SURFACE.edge_on))


def connected_surfaces(points: Array, noise: Array, is_free: Array, spacing: float) -> Array:
    """Return a label for each point of the grid, which is shared where depth runs on smoothly.

    `spacing` is the angle between neighbours, in radians. Points that are not free get -1.
    """
    z = np.where(is_free, points[..., 2], np.nan)
    most_step = noise + SURFACE.steepest * spacing * z
    labels = np.arange(z.size)
    grid = labels.reshape(z.shape)
    pairs = []
    for here, there in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        is_joined = abs(z[here] - z[there]) < most_step[here]
        pairs.append((grid[here][is_joined], grid[there][is_joined]))
    first, second = np.concatenate(pairs, axis=1)
    # Union-find on all pairs at once: hook each root to a lower one, then shorten the paths.
    while (is_apart := labels[first] != labels[second]).any():
        first, second = first[is_apart], second[is_apart]
        roots = labels[first], labels[second]
        labels[np.maximum(*roots)] = np.minimum(*roots)
        while (labels != (shorter := labels[labels])).any():
            labels = shorter
    return np.where(is_free, labels.reshape(z.shape), -1)
