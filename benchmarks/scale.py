"""Whole commands at the usual size and at about ten times that: seconds, and peak memory.

Usage: python benchmarks/scale.py CLASS_FOLDERS   (with at least 1,250 pictures)
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageOps

from robot_tral.sources import demo_objects
from robot_tral.sources.demo import demo_pictures
from robot_tral.tasks.library import movable_objects
from teacher import ROBOT_TRAL


def timed(title, *arguments, until=None, typed=""):
    """With `until`, the time to the first line that holds it."""
    started, command = time.perf_counter(), [ROBOT_TRAL, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write(typed)
        process.stdin.close()
        moments = [time.perf_counter() for line in process.stdout if until and until in line]
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    seconds = (moments or [time.perf_counter()])[0] - started
    later = (
        f", then {(moments[-1] - moments[0]) / (len(moments) - 1):.2f} s each"
        if moments[1:]
        else ""
    )
    if title:
        print(f"{title}: {seconds:.2f} s{later}, {usage.ru_maxrss / 1e3:.0f} MB", flush=True)


def crowded():
    sheet = Image.new("RGB", (3840, 2160), "#9e7046")
    kinds = (demo_objects.bowl(), demo_objects.mug(), demo_objects.apple(), demo_objects.banana())
    for number in range(100):
        sprite = ImageOps.contain(kinds[number % 7 % 4], (280, 190))
        sheet.paste(sprite, (number % 10 * 384 + 50, number // 10 * 216 + 10), sprite)
    return sheet


def scenes(folder):
    table = next(demo_pictures())
    lesson = ("run", "--json", "--task", "cereal breakfast", "--budget", 3, "--source")
    sized = {
        "640x480": table,
        "4K": table.resize((3840, 2160)),
        "4K, 100 objects": crowded(),
    }
    for number, (title, scene) in enumerate(sized.items()):
        scene.save(path := folder / "scene.jpg", quality=90)
        if number == 0:
            timed("run, new task, to the first question", *lesson, path, until='"question"')
        timed(f"run, known task, {title}", *lesson, path, until='"question"', typed="s\ns\n")
        timed(f"find, {title}", "find", "--all", "--source", path)


def memories(folder, pictures, classes, answers):
    names, tag = [entry.name for entry in movable_objects()[:classes]], f"{answers} answers"
    for number, (path, name) in enumerate(zip(islice(cycle(pictures), answers), cycle(names))):
        (own := folder / tag / name).mkdir(parents=True, exist_ok=True)
        Image.open(path).rotate(number // len(pictures) * 90).save(own / f"{number}.jpg")
    memory, source = ("--memory", folder / f"memory {tag}"), ("--whole-frame", "--source")
    title = f"{tag} in {classes} classes: import folders"
    timed(title, "memory", "import", folder / tag, "--whole-frame", *memory)
    timed("  the first find", "find", *source, pictures[0], *memory)
    timed("  find", "find", *source, pictures[0], *memory)
    lesson = ("run", "--json", "--task", tag, "--budget", 4, *source, pictures[0].parent)
    timed("  run", *lesson, *memory, until='"question"', typed="y\n" * 3)
    for command in (["list"], ["review", "--list"], ["export", folder / "lesson"]):
        timed(f"  memory {command[0]}", "memory", *command, *memory)
    elsewhere = ("--memory", folder / f"to {tag}", "--models", folder / "none")
    timed("  memory import, with no bundle", "memory", "import", folder / "lesson", *elsewhere)
    timed("  memory relabel", "memory", "relabel", names[0], "other", *memory)
    timed("  memory forget", "memory", "forget", "other", *memory)


def main(dataset):
    pictures = sorted(dataset.glob("*/*"))
    with tempfile.TemporaryDirectory() as name:
        os.environ["ROBOT_TRAL_MEMORY"] = str((folder := Path(name)) / "memory")
        timed("--help", "--help")
        timed("plan", "plan", "--task", "cereal breakfast")
        timed("doctor", "doctor")
        scenes(folder)
        memories(folder, pictures, 20, 500)
        memories(folder, pictures, 200, 5000)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
