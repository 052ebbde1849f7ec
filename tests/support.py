import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

from robot_tral import Progress
from robot_tral.boxes import iou

ROOT = Path(__file__).parent.parent
BREAKFAST = ("cereal", "milk", "bowl", "spoon")
# Where the demo draws its objects in the first frame.
BOXES = {
    "cereal": (95, 35, 270, 265),
    "milk": (360, 40, 455, 270),
    "bowl": (200, 300, 380, 418),
    "spoon": (431, 337, 586, 463),
    "apple": (530, 190, 615, 283),
}


def script(name):
    """A program of the environment under test, which a fixture may swap for another."""
    return Path(os.environ.get("ROBOT_TRAL_TEST_SCRIPTS", Path(sys.executable).parent), name)


def robot_tral(*arguments, typed="", check=True, program=None, cwd=None):
    command = [*map(str, program or [script("robot-tral")]), *map(str, arguments)]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, cwd=cwd)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stderr
    return done


def events(*arguments, **options):
    lines = robot_tral(*arguments, "--json", **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def refusal(*arguments, **options):
    """The one line of a command that must fail."""
    done = robot_tral(*arguments, check=False, **options)
    assert done.returncode == 1
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
    assert done.stderr.endswith(line + "\n")
    return line


def name_at(box):
    fits = iou(np.array([box]), np.array(list(BOXES.values())))[0]
    return list(BOXES)[fits.argmax()] if fits.max() > 0.7 else None


def linked_copy(bundle, target):
    """A bundle whose files may be removed or replaced, though not edited."""
    ignore = shutil.ignore_patterns(".lock")
    try:
        return Path(shutil.copytree(bundle, target, ignore=ignore, copy_function=os.link))
    except shutil.Error:
        shutil.rmtree(target)
        return Path(shutil.copytree(bundle, target))


def write_video(path, pictures, rate=10):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate, options={"qmax": "2"}, bit_rate=8_000_000)
        stream.codec_context.width, stream.codec_context.height = pictures[0].size
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def require(is_present, reason):
    """Skip without it, but never in CI."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def made_once(request, name, make):
    """A folder in pytest's cache that `make` fills, once for all runs and workers."""
    folder = request.config.cache.mkdir(name)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".made").exists():
            make(folder)
            (folder / ".made").touch()
    return folder


def installed(request, requirement):
    """A folder that holds one package, for PYTHONPATH."""
    pip = (script("python"), "-m", "pip", "install", "--no-deps", "--no-compile", "--upgrade")
    return made_once(request, requirement, lambda folder: call(*pip, "-t", folder, requirement))


def python_3_10():
    """JetPack 6's Python."""
    python = shutil.which(os.environ.get("ROBOT_TRAL_TEST_PYTHON_3_10", "python3.10"))
    works = python and not subprocess.run([python, "-V"], capture_output=True).returncode
    require(works, "needs Python 3.10")
    return python


class Notes(Progress):
    def __init__(self):
        self.messages = []

    def note(self, message):
        self.messages.append(message)


def wait_until(condition, seconds=120):
    """Returns what `condition` gave."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def with_two_mugs(demo, frame, left):
    scene = demo[frame].copy()
    red, green, blue = scene.crop((left - 5, 135, left + 135, 280)).split()
    second = Image.merge("RGB", (red, blue, green))
    mask = Image.fromarray(np.asarray(green) > np.asarray(red)).convert("L")
    scene.paste(second, (left + 150, 80), mask)
    return scene
