"""What the readers of one data set share: its files, a limit, and who is watching."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from robot_tral.datasets.records import DatasetError
from robot_tral.datasets.tree import Tree
from robot_tral.errors import SourceError
from robot_tral.imaging import Header, read_header
from robot_tral.progress import Progress

MAX_BOXES = 2_000_000  # In one split. COCO 2017's training split has 860,000.
_SHOWN_FROM = 1000  # Pictures. The headers of fewer take well under a second.


class Reading:
    def __init__(self, progress: Progress, most_boxes: int) -> None:
        self.tree = Tree(progress)
        self.progress = progress
        self._most_boxes = most_boxes

    def check_box_count(self, count: int, path: Path) -> None:
        if count > self._most_boxes:
            raise DatasetError(f"{path} has over {self._most_boxes:,} boxes. Give a part of it.")

    def headers(self, pictures: Sequence[Path]) -> Iterator[tuple[Path, Header]]:
        """Yield each picture with its size and orientation, and note any that cannot be read."""
        for done, picture in enumerate(pictures, 1):
            try:
                yield picture, read_header(picture)
            except SourceError as error:
                self.progress.note(f"Skipped: {error}")
            if len(pictures) >= _SHOWN_FROM:
                self.progress.step("Reading labels", done, len(pictures))
