"""Errors of position and size on rendered tables: python benchmarks/positions.py [COUNT] [SEED]

Each scene has a can or a turned box on a table before a wall, with noise and holes, and a 2D box
that is up to 4% off. A brick or a pole in front hides 10 to 50% of the object.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from robot_tral import Box
from robot_tral.perception.solid import locate

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from rendering import ROOM, SIZE, Brick, Can, as_sensed, box_around, looking, render


def scene(random, occluder):
    """Returns the shapes with the object first, the pose, and the object's unhidden outline."""
    width, length, height = random.uniform((0.05, 0.05, 0.06), (0.12, 0.2, 0.2))
    centre = (0, 0, height / 2)
    own = Can(centre, (width, width, height))
    if random.random() < 0.5:
        own = Brick(centre, (width, length, height), random.uniform(0, np.pi))
    distance, tilt = random.uniform((0.6, 0.35), (1.3, 0.9))
    eye = (0, -distance * np.cos(tilt), distance * np.sin(tilt))
    pose = looking(eye, random.uniform(-0.12, 0.12, 3))
    whole = render([own], pose)[1] == 0
    while occluder:
        gap, tall = max(width, length) / 2 + random.uniform(0.08, 0.12), random.uniform(0.08, 0.3)
        size = (0.2, 0.05, tall) if occluder == "brick" else (0.015, 0.015, 0.6)
        front = Brick((random.uniform(-0.6, 0.6) * size[0], -gap, size[2] / 2), size)
        if (
            occluder == "pole"
            or 0.5 < (render([own, front], pose)[1] == 0).sum() / whole.sum() < 0.9
        ):
            return [own, front, *ROOM], pose, whole
    return [own, *ROOM], pose, whole


def errors(random, occluder, with_mask=False):
    """Returns metres: the errors of the centre and the worst length, and how far the centre lies
    outside the object."""
    shapes, pose, whole = scene(random, occluder)
    metres, seen = render(shapes, pose)
    box = np.array(box_around(whole if random.random() < 0.5 else seen == 0))
    box = box + random.uniform(-0.04, 0.04, 4) * np.tile(box[2:] - box[:2], 2)
    depth = as_sensed(metres, random)
    solid = locate(depth, SIZE, Box(*map(round, box)), (seen == 0) if with_mask else None)
    return (
        np.linalg.norm(pose.to_map(solid.centre) - shapes[0].centre),
        abs(np.sort(solid.size) - np.sort(shapes[0].size)).max(),
        shapes[0].distance_to(pose.to_map(solid.centre)),
    )


def main(count=100, seed=1):
    for occluder, with_mask in product((None, "pole", "brick"), (False, True)):
        random = np.random.default_rng(seed)
        rows = np.array([errors(random, occluder, with_mask) for _ in range(count)])
        print(f"{occluder or 'In the open'}, by its {'mask' if with_mask else 'box'}:")
        for name, metres in zip(("centre", "size", "outside the object"), rows.T, strict=True):
            print(
                f"  {name}: median {100 * np.median(metres):.1f} cm, worst {100 * metres.max():.1f}"
                f" cm, {np.mean(metres < 0.02):.0%} within 2 cm",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
