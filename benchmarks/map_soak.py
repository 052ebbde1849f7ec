"""The object map through a long walk, without models: python benchmarks/map_soak.py [FRAMES]

A camera at 30 frames a second takes two views a second. Each second it faces two mugs in a new
place, so the map reaches its limit after a third of the frames.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from robot_tral import Found, Memory, Result
from robot_tral.finding.outlining import in_space
from robot_tral.finding.results import Searched
from robot_tral.mapping.store import FILE_NAME, ObjectMap
from robot_tral.remembering import Recorder
from teacher import ROBOT_TRAL

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from rendering import mug, table_with

RATE, REPORTS = 30, 5


def results(count):
    frame, boxes = table_with((mug(-0.2, 0), mug(0.2, 0)), (0, -0.6, 0.45))
    found = tuple(
        in_space(Found("mug", "mug", 0.9, box, at), frame) for at, box in enumerate(boxes)
    )
    for number in range(count):
        position = np.add(frame.pose.position, (2 * (number // RATE), 0, 0))
        own = replace(frame, time=number / RATE, pose=replace(frame.pose, position=position))
        listed = [("mug", box) for box in boxes]
        search = Searched("walk", ["mug"], [], listed, is_new_view=number % (RATE // 2) == 0)
        yield Result(own.name, found, own.time, 0, own, search)


def main(count=100_000):
    process, step = psutil.Process(), count // REPORTS
    with tempfile.TemporaryDirectory() as folder:
        recorder, started = Recorder(ObjectMap(Path(folder)), lambda: None, None), time.monotonic()
        for number, _ in enumerate(recorder.record(results(count)), 1):
            if number % step == 0:
                each = (time.monotonic() - started) / (2 * step / RATE)
                print(
                    f"{number} frames: {len(Memory(folder).where())} objects in "
                    f"{Path(folder, FILE_NAME).stat().st_size / 1e6:.1f} MB, "
                    f"{1000 * each:.0f} ms a view, "
                    f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_fds()} files",
                    flush=True,
                )
                started = time.monotonic()
        subprocess.run(
            [ROBOT_TRAL, "where", "mug", "--memory", folder], capture_output=True, check=True
        )
        print(f"where mug: {time.monotonic() - started:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
