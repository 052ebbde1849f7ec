"""What this machine gets, stage by stage, on the demo's pictures."""

import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from statistics import median

from PIL import Image

from robot_tral.engines.loader import Engines
from robot_tral.folders import PathLike
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.perception.embedder import to_pixels
from robot_tral.progress import Progress
from robot_tral.robot import Robot
from robot_tral.sources.demo import demo_pictures
from robot_tral.sources.frame import Frame, Source

_OBJECTS = ("cereal", "milk", "bowl", "spoon")
_SECONDS_EACH = 1  # That a stage is repeated for, which keeps the whole under a minute.
_LEAST_REPEATS = 3  # The fewest that give a median.
_BATCH = 16  # The batch size of the published comparisons.
_VIDEO_FRAMES = 90  # Three seconds, so three detections.


@dataclass(frozen=True)
class Stage:
    name: str
    milliseconds: float
    """For one picture, frame or answer."""


def measure(
    models: PathLike | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[str, Iterator[Stage]]:
    """Return the engine's description, and the stages as they are timed on a temporary memory."""
    engines = Engines(models, device, threads, progress)

    def stages() -> Iterator[Stage]:
        scenes = list(demo_pictures())
        yield from _models(engines, scenes[0])
        with (
            tempfile.TemporaryDirectory() as memory,
            Robot(models, memory, device=device, threads=threads) as robot,
        ):
            yield from _features(robot, scenes)

    return engines.device.description, stages()


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6


def _models(engines: Engines, scene: Image.Image) -> Iterator[Stage]:
    yield _time("decode a 640x480 JPEG", partial(read_picture, to_jpeg(scene)))
    yield _time("resize for clip", partial(to_pixels, [scene], engines.bundle.pixels("clip")))
    embedders = ((name, _BATCH) for name in engines.bundle.embedders())
    for model, batch in (("clip", 1), *embedders, ("detector", 1)):
        pixels = to_pixels([scene] * batch, engines.bundle.pixels(model))
        yield _time(
            f"{model}, batch {batch}",
            partial(engines.load(model, "image").run, pixels=pixels),
            batch,
        )


def _features(robot: Robot, scenes: list[Image.Image]) -> Iterator[Stage]:
    teaching = robot.teach("bench", objects=_OBJECTS, source=scenes[0], budget=5)
    moments = [time.perf_counter() for _ in teaching if teaching.answer("y")]
    waits = [later - earlier for earlier, later in pairwise(moments)]
    yield Stage("answer to next question", 1000 * median(waits))

    flipped = scenes[-1].transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    unrelated = [scenes[0], flipped]
    yield _time("find, new scene", lambda: [robot.find_in(scene) for scene in unrelated], 2)
    yield _video("find, still video", robot, lambda _: scenes[0])
    wide = scenes[0].resize((800, 600))
    yield _video("find, slow pan", robot, lambda at: wide.crop((at, 60, at + 640, 540)))


def _video(name: str, robot: Robot, picture_at: Callable[[int], Image.Image]) -> Stage:
    frames = (Frame(name, picture_at(at), time=at / 30) for at in range(_VIDEO_FRAMES + 1))
    results = robot.find(source=Source(frames))
    next(results)
    started = time.perf_counter()
    count = len([None for _ in islice(results, _VIDEO_FRAMES)])
    return Stage(name, 1000 * (time.perf_counter() - started) / count)


def _time(name: str, work: Callable[[], object], items: int = 1) -> Stage:
    work()
    durations: list[float] = []
    while len(durations) < _LEAST_REPEATS or sum(durations) < _SECONDS_EACH:
        started = time.perf_counter()
        work()
        durations.append(time.perf_counter() - started)
    return Stage(name, 1000 * median(durations) / items)
