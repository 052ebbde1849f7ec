"""A folder for each class."""

from pathlib import Path

from robot_tral.errors import EvaluationError
from robot_tral.evaluation.datasets.dataset import Item, Label
from robot_tral.progress import Progress
from robot_tral.sources.pictures import list_pictures
from robot_tral.tasks.names import tidy


def read_class_folders(folder: Path, progress: Progress) -> list[Item]:
    items = [
        Item(str(path), path, (Label(tidy(path.relative_to(folder).parts[0])),))
        for path in list_pictures(folder, progress)
        if path.parent != folder
    ]
    if not items:
        raise EvaluationError(
            f"The pictures in {folder} have no labels. "
            "Put each class in a folder of its own, or give a COCO file."
        )
    return items
