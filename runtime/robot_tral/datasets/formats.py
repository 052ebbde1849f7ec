"""Recognise a label file's format by how it begins, also where that format is not read."""

import re
from pathlib import Path

from robot_tral.datasets.records import DatasetError

COCO = "COCO"
YOLO_SETTINGS = "YOLO settings"
TEXT_BOXES = "boxes in text files"
_HEAD_BYTES = 1_000_000  # By judgement, ample for a COCO file that begins with its categories.
_UNKNOWN = "boxes of an unknown tool"
_BOX_KEYS = rb'(?i)"(?:b?box(?:es|_\w+)?|bounding_?box|polygon)"\s*:\s*[\[{]|"[xy]_?min"\s*:'
# For each suffix, the formats that use it. The first whose pattern is found counts.
_SIGNS: dict[str, dict[str, bytes]] = {
    ".json": {
        "LabelMe": rb'"shapes"\s*:\s*\[',
        "Label Studio JSON": rb'"(?:rectanglelabels|polygonlabels|lead_time)"\s*:',
        "Create ML": rb'\A[^\[{]*\[(?s:.*)"coordinates"\s*:',
        "VGG Image Annotator": rb'"shape_attributes"\s*:',
        "Supervisely": rb'"classTitle"\s*:',
        "Datumaro": rb'"categories"\s*:\s*\{\s*"label"',
        COCO: rb'\A[^\[{]*\{(?s:.*)(?:"annotations"\s*:\s*\[|"file_name"\s*:)',
        _UNKNOWN: _BOX_KEYS,
    },
    ".xml": {
        "CVAT XML": rb"<annotations[\s>]",
        "LabelMe XML": rb"<imagesize>|<pt>",
        "Pascal VOC": rb"<annotation[\s>]",
        _UNKNOWN: rb"(?i)<(?:b?box|bndbox|polygon|xmin)[\s>]",
    },
    ".csv": {
        "CSV": rb"(?i)\A[^\n]*(?:\b[xy]_?min\b|bbox|region_shape|\Afilename, )"
        rb"|\.(?:jpe?g|png)(?:[,;][\d.]+){4}"
    },
    ".txt": {
        "YOLO Keras": rb"(?i)\.(?:jpe?g|png) \d+(?:,\d+){4}",
        TEXT_BOXES: rb'(?:[ \t,;"]{1,20}-?\.?\d[\d.eE+-]{0,30}){4}',
    },
    ".jsonl": {"JSON Lines": _BOX_KEYS + rb"|<loc\d"},
    ".ndjson": {"JSON Lines": _BOX_KEYS},
    ".tfrecord": {"TFRecord": rb""},
    ".yaml": {YOLO_SETTINGS: rb"(?i)\b(?:names|nc)[\"']?\s*:"},
    ".data": {YOLO_SETTINGS: rb"(?i)\bnames\s*="},
}
_SIGNS[".yml"] = _SIGNS[".yaml"]
LABEL_SUFFIXES = frozenset(_SIGNS)


def format_of(file: Path) -> str | None:
    """Return the name of the format that `file` has labels in, or None if it shows none."""
    if not (signs := _SIGNS.get(file.suffix.lower())):
        return None
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES)
    return next((name for name, sign in signs.items() if re.search(sign, head)), None)


def refusal(file: Path, format: str) -> DatasetError:
    """Return the error for a label file that is not read where it lies."""
    if format == COCO:
        return DatasetError(f"{file} is a COCO data set of its own. Give that file, or its folder.")
    return DatasetError(
        f"{file} has labels in a format that cannot be read ({format}). "
        "Export or convert the data set to COCO or YOLO."
    )
