"""Pictures that are sorted into a folder for each class."""

from pathlib import Path
from urllib.parse import unquote

from robot_tral.progress import Progress
from robot_tral.sources.pictures import list_pictures


def read_class_folders(folder: Path, progress: Progress) -> dict[Path, str]:
    """Return each picture below a subfolder of `folder`, with that subfolder's unescaped name."""
    pictures = list_pictures(folder, progress)
    sorted_in = (path for path in pictures if path.parent != folder)
    labels = {path: unquote(path.relative_to(folder).parts[0]) for path in sorted_in}
    if labels and (loose := len(pictures) - len(labels)):
        progress.note(f"Skipped: {loose:,} of the pictures, since no class folder holds them.")
    return labels
