"""Random scenes of coloured shapes."""

import math
from dataclasses import dataclass
from random import Random

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "grey", "black")
SHAPES = (
    *("circle", "oval", "triangle", "square", "rectangle", "diamond", "pentagon", "hexagon"),
    *("octagon", "trapezoid", "parallelogram", "star", "heart", "cross", "arrow"),
)
RADIUS = 0.045  # As a fraction of the scene, so that twenty objects fit without touching.
_OBJECTS = (10, 20)  # The fewest and most in a scene, as docs/questions.md describes.
_KNOWN = (2, 4)  # The same for those known at the start.


@dataclass(frozen=True)
class Shape:
    colour: str
    shape: str
    x: float
    y: float

    @property
    def label(self) -> str:
        return f"{self.colour} {self.shape}"

    @property
    def features(self) -> frozenset[str]:
        return frozenset((self.colour, self.shape))

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x - RADIUS, self.y - RADIUS, self.x + RADIUS, self.y + RADIUS


@dataclass(frozen=True)
class World:
    objects: tuple[Shape, ...]
    known: frozenset[str]
    """The colours and shapes of the objects that are known at the start."""

    @property
    def features(self) -> frozenset[str]:
        return frozenset(feature for shape in self.objects for feature in shape.features)


def random_world(random: Random) -> World:
    objects: list[Shape] = []
    count = random.randint(*_OBJECTS)
    while len(objects) < count:
        centre = [random.uniform(RADIUS, 1 - RADIUS) for _ in "xy"]
        if all(math.dist(centre, (other.x, other.y)) > 3 * RADIUS for other in objects):
            objects.append(Shape(random.choice(COLOURS), random.choice(SHAPES), *centre))
    known = objects[: random.randint(*_KNOWN)]
    return World(tuple(objects), frozenset(word for shape in known for word in shape.features))
