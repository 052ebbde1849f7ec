"""Write small data sets as the labelling tools lay them out."""

import json
import zlib

from PIL import Image

from robot_tral import Memory

SIZE = (80, 40)
CUP, BOWL = ("cup", (8, 4, 24, 20)), ("bowl", (40, 10, 80, 30))
ROWS = "0 0.2 0.3 0.2 0.4\n1 0.75 0.5 0.5 0.5\n"
NAMES = "cup\nbowl\n"
PICTURE = object()


def write(folder, files):
    """Write each text, bytes, JSON value or PICTURE under its path, and return the folder."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is PICTURE:  # Each has its own colour, so that none is a copy of another.
            Image.new("RGB", SIZE, zlib.crc32(name.encode()) % 2**24).save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
    return folder


def coco(*file_names, size=SIZE, objects=(CUP, BOWL), **fields):
    """Return a COCO file's content, with `objects` in each picture and `fields` in each box."""
    boxes = [(name, [x1, y1, x2 - x1, y2 - y1]) for name, (x1, y1, x2, y2) in objects]
    names = list(dict(boxes))
    return {
        "images": [
            {"id": number, "file_name": name, "width": size[0], "height": size[1]}
            for number, name in enumerate(file_names)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "annotations": [
            {"image_id": number, "category_id": names.index(name), "bbox": box, **fields}
            for number in range(len(file_names))
            for name, box in boxes
        ],
    }


def yolo(pictures, labels=None, rows=ROWS):
    """Return the files of a picture and its labels, given their paths without suffixes."""
    labels = labels or pictures.replace("images", "labels")
    return {f"{pictures}.jpg": PICTURE, f"{labels}.txt": rows}


def answers(path, memory, progress=None, **options):
    """Import a data set, and return the name and box of every answer in the memory."""
    with Memory(memory, progress) as opened:
        opened.merge(path, **options)
        return [(example.name, example.box) for example in opened.examples()]
