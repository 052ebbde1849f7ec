"""Kill a teaching process at seeded random moments, and check its memory after each.

Stand-ins replace the models, so that a forked child is teaching within milliseconds.
"""

import os
import random
import select
import signal
import sys
import time
from pathlib import Path

from PIL import Image

from robot_tral import Memory, Progress
from robot_tral.learning.fitter import Fitter
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from stand_ins import scene, stand_in_models, teaching_of

KILLS_FOR_EACH_MEMORY = 20


def teach(folder, models, seed, report):
    """Teaches until it is killed. Each picture has a mark of its own, and is stored."""
    fitter = Fitter(Store(folder), Cache(folder), models, Progress())
    marks = random.Random(seed)
    while True:
        picture = scene(bowl=(0, 0))
        mark = Image.frombytes("RGB", (4, 4), marks.randbytes(48))
        picture.paste(mark.resize((28, 28), Image.Resampling.NEAREST), (9, 9))
        teaching = teaching_of(fitter, picture.crop((0, 0, 48, 48)), budget=1)
        for _ in teaching:
            os.write(report, teaching.answer("bowl").example.id.encode() + b"\n")


def main(root, kills):
    models, moments, total = stand_in_models(), random.Random(0), 0
    for kill in range(kills):
        if kill % KILLS_FOR_EACH_MEMORY == 0:
            folder, saved = root / str(kill), set()
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                teach(folder, models, kill, writing)
            finally:
                os._exit(1)
        os.close(writing)
        if kill % 4:  # The others are killed as they create or open the memory.
            select.select([reading], [], [])
        time.sleep(moments.uniform(0, 0.04))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the child ended by itself"
        with os.fdopen(reading) as reports:
            total += len(reported := reports.read().split())
            saved.update(reported)
        with Memory(folder) as memory:
            memory.check()
            assert saved <= {example.id for example in memory.examples()}
    print(total)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
