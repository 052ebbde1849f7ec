"""How quickly `serve` answers the page's calls: python benchmarks/page.py PICTURES

PICTURES is a folder of scenes. The first few are a recording, and one is a still camera's view.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx

from robot_tral.imaging import read_picture, to_jpeg
from teacher import ROBOT_TRAL

FRAMES = 5
seconds = defaultdict(list)


@contextmanager
def timed(title):
    started = time.perf_counter()
    yield
    seconds[title].append(time.perf_counter() - started)


@contextmanager
def served(source=None, *more):
    with tempfile.TemporaryDirectory() as memory:
        options = ("--task", "t", "--objects", "cup,book,chair", "--memory", memory, "--port", "0")
        command = [
            ROBOT_TRAL,
            "serve",
            "--json",
            *options,
            *more,
            *["--source", source] * bool(source),
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            address, token = json.loads(server.stdout.readline())["url"].split("?token=")
            headers = {"Authorization": f"Bearer {token}"}
            try:
                yield httpx.Client(base_url=f"{address}api/", headers=headers, timeout=60)
            finally:
                server.terminate()


def next_question(api):
    state = api.get("state").json()
    while not state["question"]:
        state = api.get("state", params={"after": state["revision"]}).json()
    return state["question"]


def correct(api, kind, index, answer):
    """Drag a box, and answer. The page asks for the outline while the person chooses."""
    with timed(f"{kind}: a frame with its objects"):
        result = api.get("view", params={"index": index}).json()["result"]
    spot = {"picture": result["picture"], "place": [100 + 60 * index, 150, 180 + 60 * index, 260]}
    with timed(f"{kind}: an outline"):
        api.post("outline", json=spot).raise_for_status()
    with timed(f"{kind}: a correction{' with a new name' * answer.startswith('+')}, until shown"):
        api.post("point", json={**spot, "answer": answer}).raise_for_status()
        api.get("view", params={"index": index, "after": result["frame"]}).raise_for_status()


def play(pipe, jpeg):
    with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as file:
        while file.write(jpeg):
            time.sleep(1 / 30)


def main(pictures, folder):
    paths = sorted(pictures.iterdir())[: 2 * FRAMES]
    (recording := folder / "recording").mkdir()
    for path in paths[:FRAMES]:
        shutil.copy(path, recording)
    os.mkfifo(camera := folder / "camera.mjpeg")
    threading.Thread(target=play, args=[camera, to_jpeg(read_picture(paths[0]))]).start()
    for kind, source in (("recording", recording), ("camera", camera)):
        with served(source) as api:
            question = next_question(api)
            for index in range(FRAMES):
                correct(api, kind, index, "cup")
                correct(api, kind, index, f"+part {index}")
            with timed(f"{kind}: an answer, until the next question"):
                api.post("answer", json={"question": question["id"], "answer": "x"})
                next_question(api)
            for path in paths[FRAMES:] if kind == "recording" else ():
                with timed("find in a picture that is sent"):
                    api.post("find", content=path.read_bytes()).raise_for_status()
                with timed("take in a photo"):
                    api.post("photos", content=path.read_bytes()).raise_for_status()
    for title, own in seconds.items():
        print(f"{title}: median {median(own):.2f} s, most {max(own):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
