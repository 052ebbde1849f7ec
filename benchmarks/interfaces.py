"""What the page and HTTP cost beside `find`: python benchmarks/interfaces.py PICTURES

PICTURES is a folder of at least 36 scenes. The camera is a named pipe at 30 frames a second, and
the viewers make the page's own calls. They all run on the same cores as the robot.
"""

import io
import json
import os
import shutil
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from itertools import cycle
from operator import truediv
from pathlib import Path
from statistics import median
from urllib.parse import quote

import psutil

from page import next_question, served
from robot_tral import Robot
from robot_tral.imaging import read_picture, to_jpeg

VIEWERS = 3
CALLS = 12
SECONDS = 15


def seconds_for(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def over_http(paths):
    """A picture that is sent again is not searched again, which leaves the overhead in view."""
    with tempfile.TemporaryDirectory() as memory, Robot(memory=memory) as robot, served() as api:
        for size in ((640, 480), (1920, 1080)):
            read_picture(paths[0]).resize(size).save(buffer := io.BytesIO(), "JPEG", quality=90)
            content, differences = buffer.getvalue(), []
            for _ in range(2 * CALLS):
                direct = seconds_for(robot.find_in, content, "cup", "book", "chair")
                differences.append(seconds_for(api.post, "find", content=content) - direct)
            print(f"find by HTTP at {size}: {1000 * median(differences):.0f} ms beyond Python")


class Viewers:
    def __init__(self, api, count=VIEWERS):
        self._api, self._frames, self._is_over = api, 0, False
        self._threads = [threading.Thread(target=self._watch) for _ in range(count)]

    def __enter__(self):
        self._started = time.monotonic()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.rate = self._frames / len(self._threads) / (time.monotonic() - self._started)
        self._is_over = True
        for thread in self._threads:
            thread.join()

    def _watch(self):
        """With the lightest client there is, since a real viewer's work is on another machine."""

        def get(path):
            connection.request("GET", f"/api/{path}", headers=self._api.headers)
            reply = connection.getresponse()
            assert reply.status == 200
            return reply.read()

        with closing(HTTPConnection(self._api.base_url.netloc.decode())) as connection:
            frame = ""
            while not self._is_over:
                if result := json.loads(get(f"view?all=1&after={quote(frame)}"))["result"]:
                    get(f"pictures/{result['picture']}")
                    frame, self._frames = result["frame"], self._frames + 1


def play(pipe, jpegs):
    start = None
    with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as file:
        for number, jpeg in enumerate(jpegs):
            start = start or time.monotonic()
            time.sleep(max(start + number / 30 - time.monotonic(), 0))
            file.write(jpeg)


def with_viewers(folder, paths, title, lefts):
    scene = read_picture(paths[0]).resize((700, 525))
    jpegs = [to_jpeg(scene.crop((left, 20, left + 640, 500))) for left in lefts]
    os.mkfifo(camera := folder / f"{title}.mjpeg")
    threading.Thread(target=play, args=[camera, cycle(jpegs)], daemon=True).start()
    with served(camera) as api:
        next_question(api)
        api.get("view", params={"masks": 1}).raise_for_status()
        with Viewers(api) as viewers:
            time.sleep(SECONDS)
        print(f"A {title} camera: {viewers.rate:.1f} frames a second for each viewer")
        alone, watched, rates = [], [], []
        contents = cycle(path.read_bytes() for path in paths)
        for _ in range(CALLS):
            content = next(contents)
            twin = to_jpeg(read_picture(content).point(lambda level: level - 1))  # The same work.
            alone.append(seconds_for(api.post, "find", content=content))
            with Viewers(api) as viewers:
                watched.append(seconds_for(api.post, "find", content=twin))
            rates.append(viewers.rate)
        api.post("find", content=next(contents), params={"masks": 1}).raise_for_status()
        api.post("point", json={**place_in(api), "answer": "+part 7"}).raise_for_status()
        api.post("find", content=next(contents), params={"masks": 1}).raise_for_status()
        print(
            f"  beside `find` on sent pictures: {median(rates):.1f}, and that loses "
            f"{1 - median(map(truediv, alone, watched)):.0%} of its speed"
        )
        print(f"  peak memory, with masks and a new name: {peak_megabytes():.0f} MB")


def place_in(api):
    return {"picture": api.get("view").json()["result"]["picture"], "place": [100, 150, 180, 260]}


def peak_megabytes():
    """Of the one process that this has started."""
    (server,) = psutil.Process().children()
    lines = Path(f"/proc/{server.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def with_a_folder(folder, paths):
    (few := folder / "few").mkdir()
    for path in paths[:6]:
        shutil.copy(path, few)
    with served(few) as api:
        api.get("view", params={"masks": 1}).raise_for_status()
        next_question(api)
        api.post("point", json={**place_in(api), "answer": "+part 7"}).raise_for_status()
        api.get("view", params={"masks": 1, "index": 1}).raise_for_status()
        print(f"A folder: peak memory, with masks and a new name: {peak_megabytes():.0f} MB")


def main(pictures):
    paths = sorted(pictures.iterdir())
    over_http(paths)
    with tempfile.TemporaryDirectory() as folder:
        with_a_folder(Path(folder), paths)
        with_viewers(Path(folder), paths, "still", [0])
        with_viewers(Path(folder), paths, "moving", [*range(60), *range(60, 0, -1)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
