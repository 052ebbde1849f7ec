"""Read label files as JSON, YAML or lines of text, within limits of size."""

import json
from pathlib import Path

from robot_tral.datasets.records import DatasetError

MAX_JSON_BYTES = 1_000_000_000  # COCO 2017's training boxes take 470 MB.
MAX_TEXT_BYTES = 50_000_000  # A list of COCO 2017's training pictures takes 4 MB.
MAX_YAML_BYTES = 500_000  # LVIS's 1,203 class names take 30 kB.


def read_json(file: Path) -> object:
    """Return the content of a JSON file."""
    try:
        return json.loads(_read(file, MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{file} is not valid JSON ({error}). Save it again.") from error


def read_yaml(file: Path) -> object:
    """Return the content of a YAML file with all values as text, so that "on" and "007" stay."""
    import yaml

    try:
        return yaml.load(_read(file, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {vars(error)['problem']}" if mark else str(error)
        raise DatasetError(
            f"{file} is not valid YAML ({cause.splitlines()[0]}). Correct it, and save it as UTF-8."
        ) from error


def read_lines(file: Path) -> list[tuple[int, str]]:
    """Return the number and the trimmed text of each line that is not empty or a comment."""
    try:
        text = _read(file, MAX_TEXT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    return [(number, line) for number, line in lines if line.strip(",;") and not _is_comment(line)]


def _is_comment(line: str) -> bool:
    """Return whether it is one. Without the space, it could be a name such as "#2 pencil"."""
    return line == "#" or line.startswith("# ")


def _read(file: Path, most: int) -> bytes:
    if file.stat().st_size > most:
        raise DatasetError(f"{file} is over {most / 10**6:,g} MB. Give a smaller data set.")
    return file.read_bytes()
