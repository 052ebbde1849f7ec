"""Depth pictures of scenes whose geometry is known, by ray casting. The world's z is up."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from robot_tral import Box, Depth, Pose
from robot_tral.arrays import unit
from robot_tral.sources import demo_objects
from robot_tral.sources.frame import Frame

SIZE, FOCAL = (640, 480), 525
INTRINSICS = (FOCAL, FOCAL, 319.5, 239.5)


@dataclass(frozen=True)
class Brick:
    centre: tuple
    size: tuple
    turn: float = 0

    @property
    def axes(self):
        cos, sin = np.cos(self.turn), np.sin(self.turn)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    def distance_to(self, point):
        beyond = abs((point - self.centre) @ self.axes) - np.divide(self.size, 2)
        return np.linalg.norm(beyond.clip(0))

    def hits(self, origin, rays):
        axes = self.axes
        origin, rays, half = (origin - self.centre) @ axes, rays @ axes, np.divide(self.size, 2)
        ends = (-half - origin) / rays, (half - origin) / rays
        near, far = np.minimum(*ends).max(axis=-1), np.maximum(*ends).min(axis=-1)
        return np.where((near < far) & (near > 0), near, np.inf)


@dataclass(frozen=True)
class Can:
    """An upright cylinder. `size` is its diameter twice, and its height."""

    centre: tuple
    size: tuple

    def distance_to(self, point):
        x, y, z = point - self.centre
        return np.linalg.norm(
            (np.array([np.hypot(x, y), abs(z)]) - np.divide(self.size[1:], 2)).clip(0)
        )

    def hits(self, origin, rays):
        origin, radius, half = origin - self.centre, self.size[0] / 2, self.size[2] / 2
        a, b = (rays[..., :2] ** 2).sum(axis=-1), rays[..., :2] @ origin[:2]
        root = np.sqrt(b**2 - a * (origin[:2] @ origin[:2] - radius**2))
        ends = (-half - origin[2]) / rays[..., 2], (half - origin[2]) / rays[..., 2]
        near = np.maximum((-b - root) / a, np.minimum(*ends))
        far = np.minimum((-b + root) / a, np.maximum(*ends))
        return np.where((near < far) & (near > 0), near, np.inf)


ROOM = (Brick((0, 0, -0.02), (3, 1.2, 0.04)), Brick((0, 0.7, 0), (9, 0.1, 9)))


def looking(eye, target):
    forward = unit(np.subtract(target, eye, dtype=float))
    right = unit(np.cross(forward, (0, 0, 1)))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return Pose.from_matrix(matrix)


def render(shapes, pose):
    """Returns metres, and at each pixel the number of the shape that is seen, or -1."""
    u, v = np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))
    rays = np.dstack([(u - INTRINSICS[2]) / FOCAL, (v - INTRINSICS[3]) / FOCAL, np.ones_like(u)])
    rays = rays @ pose.matrix[:3, :3].T
    with np.errstate(all="ignore"):
        distances = np.array([shape.hits(np.array(pose.position), rays) for shape in shapes])
    metres = distances.min(axis=0)
    return np.where(metres < np.inf, metres, 0), np.where(metres < np.inf, distances.argmin(0), -1)


def as_sensed(metres, random, noise=0.003, holes=0.2):
    """Adds noise that grows with distance, scattered holes, and blotches without a reading."""
    sensed = metres + random.normal(0, noise, metres.shape) * metres**2
    blotches = np.kron(random.random((60, 80)) < holes / 4, np.ones((8, 8), bool))
    sensed[blotches | (random.random(metres.shape) < holes)] = 0
    return Depth((1000 * sensed).round().astype(np.uint16), *INTRINSICS)


def box_around(mask):
    rows, columns = np.nonzero(mask)
    return Box(*map(int, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))


def mug(x, y):
    return Can((x, y, 0.05), (0.1, 0.1, 0.1))


@cache
def _mug_sprite():
    sprite = demo_objects.mug()
    return sprite.crop(sprite.getbbox())


@cache
def table_with(mugs, eye, target=(0, 0, 0), screens=()):
    """Returns a frame with depth and pose, and the box of each mug that it shows."""
    pose = looking(eye, target)
    metres, seen = render([*mugs, *screens, *ROOM], pose)
    empty = render([*screens, *ROOM], pose)[1]
    paints = np.array(
        [*[(60, 70, 90)] * len(screens), (158, 112, 70), (217, 212, 199), (70, 70, 70)]
    )
    picture = Image.fromarray(paints[empty].astype(np.uint8))
    boxes = [box_around(seen == row) for row in range(len(mugs)) if (seen == row).sum() > 500]
    for box in boxes:
        sprite = _mug_sprite().resize((box.x2 - box.x1, box.y2 - box.y1))
        picture.paste(sprite, box[:2], sprite)
    depth = as_sensed(metres, np.random.default_rng(0), holes=0.05)
    return Frame("rendered", picture, depth=depth, pose=pose), boxes
