"""The Python around the models, which is the limit on a GPU: python benchmarks/around_models.py

Each engine runs once for each input, and from then on returns the same outputs at once. Two 720p
scenes of 30 objects take turns. Each is seen three times: when it is new, a moment later when its
objects are only followed, and a second later when they are detected again and tracked.
"""

import tempfile
import time
from collections import Counter
from statistics import median
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageOps

from robot_tral import Robot
from robot_tral.engines.devices import Cpu, Device
from robot_tral.engines.loader import Engines
from robot_tral.sources import demo_objects
from robot_tral.sources.frame import Frame, Source

SCENES = 40
OBJECTS = ("bowl", "mug", "apple", "banana")
SECONDS = {"A new scene": 0, "A followed frame": 0.1, "A frame that is detected again": 1}
work = Counter()


def scene(seed):
    random = np.random.default_rng(seed)
    sheet = Image.new("RGB", (1280, 720), ("#9e7046", "#c8c8d0")[seed])
    for place in random.permutation(40)[:30].tolist():
        sprite = ImageOps.contain(getattr(demo_objects, random.choice(OBJECTS))(), (125, 110))
        sheet.paste(sprite, (place % 8 * 155 + 10, place // 8 * 140 + 15), sprite)
    return sheet


class Instant:
    def __init__(self, engine, name):
        self._engine, self._name, self._outputs = engine, name, {}

    def run(self, pixels):
        work.update({f"{self._name} calls": 1, f"{self._name} pictures": len(pixels)})
        if (key := pixels[:, ::41, ::37].tobytes()) not in self._outputs:
            self._outputs[key] = self._engine.run(pixels=pixels)
        return self._outputs[key]


def load(engines, model, tower):
    engine = engines.device.load(engines.bundle, model, tower)
    return Instant(engine, model) if tower == "image" else engine


def frames(scenes):
    views = [
        [s.rotate(0, translate=(round(20 * at), 0)) for at in SECONDS.values()] for s in scenes
    ]
    for number in range(SCENES):
        for picture, later in zip(views[number % 2], SECONDS.values(), strict=True):
            yield Frame(f"scene#{number}", picture, time=3 * number + later)


def timed(results):
    started = time.perf_counter()
    for result in results:
        yield 1000 * (time.perf_counter() - started), len(result.objects), dict(work)
        work.clear()
        started = time.perf_counter()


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
            rows = list(timed(robot.find(source=Source(frames(scenes)))))
    for offset, title in enumerate(SECONDS):
        milliseconds, found, done = zip(*rows[offset :: len(SECONDS)], strict=True)
        print(f"{title}: {median(milliseconds):.1f} ms, {median(found):.0f} found, {done[-1]}")


if __name__ == "__main__":
    main()
