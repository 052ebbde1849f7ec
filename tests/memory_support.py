"""Fill a memory without any models."""

import hashlib
import io
import json
import uuid
import zipfile

import numpy as np
from PIL import Image

from robot_tral import Memory
from support import ROOT

RELEASED = ROOT / "tests/released"


def noise(seed, side=16):
    """Return a JPEG of random pixels."""
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


def write_lesson(path, text, objects, answers, side=16, key=None):
    """Write one run as a lesson file of format 1. Each answer is a name, or a dict of fields."""
    run = {"id": uuid.uuid4().hex, "task": {"text": text, "objects": objects}, "started_at": 1.0}
    examples = []
    with zipfile.ZipFile(path, "w") as archive:
        for number, answer in enumerate(answers):
            jpeg = noise([number, *text.encode()], side)
            example = {
                "id": uuid.uuid4().hex,
                "task": key or text,
                "run": run["id"],
                "frame": f"{number}.jpg",
                "picture": hashlib.sha256(jpeg).hexdigest(),
                "box": [0, 0, side, side],
                "whole_frame": False,
                "guess": objects[0],
                "verdict": "named",
                "ruled_out": [],
                "joined_task": False,
                "kind": "object",
                "asked_at": number,
                "answered_at": number,
                "revision": 0,
                "reviewed": False,
            }
            examples.append(example | (answer if isinstance(answer, dict) else {"name": answer}))
            archive.writestr(f"pictures/{example['picture']}.jpg", jpeg)
        index = {"format": 1, "runs": [run], "examples": examples}
        archive.writestr("lesson.json", json.dumps(index))
    return path


def imported(folder, *lesson, **options):
    """Import a new lesson file into the memory in `folder`, and return that memory."""
    opened = Memory(folder)
    opened.merge(write_lesson(folder.parent / uuid.uuid4().hex, *lesson, **options))
    return opened


def counts(opened):
    return {known.name: known.examples for known in opened.contents().classes}


def traces(folder, content):
    """Return the names of the files in `folder` that hold the bytes `content`."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if content in path.read_bytes()]
