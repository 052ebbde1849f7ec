"""Run `serve` on a long stream of changing scenes, watching its memory, files, threads and disk.

Usage: python benchmarks/soak.py PICTURE_FOLDER [MINUTES]

The camera is a named pipe at 30 frames a second. Each scene is a new crop of a picture, held for
some seconds and then panned. The object map is on, one viewer watches, and with each scene a
client answers a question and asks for masks.
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from interfaces import Viewers, peak_megabytes, play
from page import served
from robot_tral import Progress
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.sources.pictures import list_pictures

HELD_FRAMES, PANNED_FRAMES = 130, 20
SCENE_SECONDS = (HELD_FRAMES + PANNED_FRAMES) / 30
REPORTS = 10


def stream(paths):
    random = np.random.default_rng(0)
    while True:
        scene = read_picture(paths[random.integers(len(paths))])
        scene = scene.resize((700, 520), box=(*random.integers(60, size=2), *scene.size))
        yield from [to_jpeg(scene.crop((0, 20, 640, 500)))] * HELD_FRAMES
        for left in range(0, 2 * PANNED_FRAMES, 2):
            yield to_jpeg(scene.crop((left, 20, left + 640, 500)))


def use(api):
    if question := api.get("state").json()["question"]:
        answer = "y" if question["confidence"] > 0.5 else "x"
        api.post("answer", json={"question": question["id"], "answer": answer}).raise_for_status()
    api.get("view", params={"masks": 1}).raise_for_status()


def main(pictures, folder, minutes=60):
    os.mkfifo(camera := folder / "camera.mjpeg")
    frames = stream(list_pictures(Path(pictures), Progress()))
    threading.Thread(target=play, args=[camera, frames], daemon=True).start()
    with served(camera, "--budget", "5000") as api, Viewers(api, 1):
        (server,) = psutil.Process().children()
        memory = Path(server.cmdline()[server.cmdline().index("--memory") + 1])
        started = time.monotonic()
        for report in range(1, REPORTS + 1):
            while time.monotonic() < started + 60 * float(minutes) * report / REPORTS:
                time.sleep(SCENE_SECONDS)
                use(api)
            disk = sum(path.stat().st_size for path in memory.glob("*.sqlite"))
            answers = api.get("state").json()["answers"]
            print(
                f"{time.monotonic() - started:.0f} s, {answers} answers: "
                f"{server.memory_info().rss / 1e6:.0f} MB (at most {peak_megabytes():.0f}), "
                f"{server.num_fds()} files, {server.num_threads()} threads, "
                f"{disk / 1e6:.1f} MB on disk",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch), *sys.argv[2:])
