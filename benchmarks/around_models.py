"""The Python around the models, which is the limit on a GPU: python benchmarks/around_models.py

Each engine runs once for each of two 720p scenes of 30 objects, and from then on returns the same
outputs at once. The scenes take turns, so every frame is detected, cropped and classified afresh.
After each comes a frame that has moved a little, in which the objects are only followed.
"""

import tempfile
import time
from collections import defaultdict
from statistics import median
from unittest.mock import patch

from PIL import Image, ImageOps

from robot_tral import Robot
from robot_tral.engines.devices import Cpu, Device
from robot_tral.engines.loader import Engines
from robot_tral.sources import demo_objects
from robot_tral.sources.frame import Frame, Source

FRAMES = 60
OBJECTS = ("bowl", "mug", "apple", "banana")
showing, started = [0], [0.0]
calls = defaultdict(list)


def scene(number):
    sheet = Image.new("RGB", (1280, 720), ("#9e7046", "#c8c8d0")[number])
    for place in range(30):
        drawn = getattr(demo_objects, OBJECTS[(place % 7 + number) % 4])()
        sprite = ImageOps.contain(drawn, (130, 105))
        sheet.paste(sprite, (place % 6 * 205 + 15 + 90 * number, place // 6 * 140 + 15), sprite)
    return sheet


class Instant:
    def __init__(self, engine, name):
        self._engine, self._name, self._outputs = engine, name, {}

    def run(self, pixels):
        calls[self._name].append(len(pixels))
        if (key := (showing[0], len(pixels))) not in self._outputs:
            self._outputs[key] = self._engine.run(pixels=pixels)
        return self._outputs[key]


def load(engines, model, tower):
    engine = engines.device.load(engines.bundle, model, tower)
    return Instant(engine, model) if tower == "image" else engine


def frames(scenes):
    for number in range(FRAMES):
        showing[0] = number % 2
        for later in (0, 0.1):
            picture = scenes[number % 2].rotate(0, translate=(100 * later, 0))
            started[0] = time.perf_counter()
            yield Frame(f"frame#{number}", picture, time=2 * number + later)


def main():
    scenes = [scene(0), scene(1)]
    with tempfile.TemporaryDirectory() as memory:
        with Robot(memory=memory) as robot:
            teaching = robot.teach("t", objects=OBJECTS, source=scenes[0], budget=8)
            for _ in teaching:
                teaching.answer("y")
        with (  # As on a GPU, the detector takes a square, and the embedders a whole frame's crops.
            patch.object(Engines, "load", load),
            patch.object(Engines, "patch", lambda *_: None),
            patch.object(Cpu, "crops_at_once", Device.crops_at_once),
            Robot(memory=memory) as robot,
        ):
            results = robot.find(source=Source(frames(scenes)))
            timed = [(1000 * (time.perf_counter() - started[0]), len(r.objects)) for r in results]
    for title, own in (("A new scene", timed[::2]), ("A followed frame", timed[1::2])):
        milliseconds, found = map(median, zip(*own, strict=True))
        print(f"{title}: {milliseconds:.1f} ms, with {found:.0f} objects found")
    for name, sizes in calls.items():
        print(f"  {name}: {sum(sizes) / FRAMES:.1f} pictures in {len(sizes) / FRAMES:.1f} calls")


if __name__ == "__main__":
    main()
