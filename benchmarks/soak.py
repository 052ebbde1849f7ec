"""Teach and find through a long stream of changing scenes, watching memory, files and disk.

Usage: python benchmarks/soak.py PICTURE_FOLDER [FRAMES]

Each scene is a new crop of a picture, held for some seconds of stream time and then panned. A
question is answered now and then, so the disk grows only by those answers.
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from robot_tral import Feed, Progress, Robot
from robot_tral.imaging import read_picture
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.pictures import list_pictures

FRAMES_PER_SCENE = 500
PANNED_FRAMES = 20
FRAMES_PER_ANSWER = 1000
REPORTS = 10


def stream(paths, count):
    random = np.random.default_rng(0)
    for number in range(count):
        if (place := number % FRAMES_PER_SCENE) == 0:
            scene = read_picture(paths[random.integers(len(paths))])
            scene = scene.resize((700, 520), box=(*random.integers(60, size=2), *scene.size))
        left = 2 * max(place - (FRAMES_PER_SCENE - PANNED_FRAMES), 0)
        yield Frame(f"soak#{number}", scene.crop((left, 20, left + 640, 500)), time=number / 30)


def main(pictures, count=100_000):
    paths, process, count = list_pictures(Path(pictures), Progress()), psutil.Process(), int(count)
    with tempfile.TemporaryDirectory() as folder, Robot(memory=folder) as robot:
        feed = Feed()
        teaching = robot.teach(
            "soak", objects="cup,bowl,bottle,spoon", source=feed, budget=count, patience=math.inf
        )
        questions, started = iter(teaching), time.monotonic()
        results = robot.find(source=Source(stream(paths, count), is_live=True))
        for number, result in enumerate(results, 1):
            feed.push(result.picture, time=result.time)
            if number % FRAMES_PER_ANSWER == 1:
                teaching.answer("y" if next(questions).confidence > 0.5 else "x")
            if number % (count // REPORTS) == 0:
                disk = sum(path.stat().st_size for path in Path(folder).rglob("*"))
                print(
                    f"{number} frames, {time.monotonic() - started:.0f} s, "
                    f"{teaching.answers} answers: "
                    f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_fds()} files, "
                    f"{process.num_threads()} threads, {disk / 1e6:.1f} MB on disk",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
