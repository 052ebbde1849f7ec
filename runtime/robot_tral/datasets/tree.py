"""Find a data set's files. Lookups only descend, so no listed path can lead out of the data set."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from robot_tral.datasets.records import DatasetError
from robot_tral.progress import Progress
from robot_tral.sources.pictures import is_picture

MAX_FILES = 500_000  # COCO 2017 in YOLO's format has 290,000.
_MAX_DEPTH = 32  # The parts of a listed path that are tried. By judgement.
_SEPARATOR = re.compile(r"[/\\]|\?d=")  # The last is in Label Studio's links to local files.


class Tree:
    """Folder listings, each read once. Names match in any letter case and Unicode form."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._listings: dict[Path, dict[str, bool]] = {}
        self._loose_names: dict[Path, dict[str, str]] = {}

    def files(self, folder: Path) -> list[Path]:
        """Return the visible files that lie directly in `folder`, by name."""
        return self._visible(folder, are_folders=False)

    def folders(self, folder: Path) -> list[Path]:
        """Return the visible folders that lie directly in `folder`, by name."""
        return self._visible(folder, are_folders=True)

    def walk(self, folder: Path) -> list[Path]:
        """Return the visible files at any depth below `folder`, the shallowest first."""
        files: list[Path] = []
        queue = [folder]
        visited = set()
        for parent in queue:
            if (real := parent.resolve()) not in visited:  # A link may lead back up.
                visited.add(real)
                files += self.files(parent)
                queue += self.folders(parent)
            if len(files) + len(queue) > MAX_FILES:
                raise _too_many(folder)
        return files

    def pictures(self, folder: Path) -> list[Path]:
        """Return the pictures at any depth below `folder`."""
        return list(filter(is_picture, self.walk(folder)))

    def find(self, folder: Path, parts: Iterable[str]) -> Path | None:
        """Return what the names in `parts` lead to from `folder`, or None if it is not there."""
        for part in parts:
            if part not in (listing := self._listing(folder)):
                if folder not in self._loose_names:
                    self._loose_names[folder] = {loose(name): name for name in listing}
                if not (part := self._loose_names[folder].get(loose(part), "")):
                    return None
            folder /= part
        return folder

    def locate(self, listed: str, folders: Sequence[Path]) -> Path | None:
        """Return what a label file means by the path `listed`, within one of `folders`.

        Tools write paths and links of the machine that they ran on. So where the whole path is not
        there, ever shorter ends of it are tried, down to its last name.
        """
        for spelling in dict.fromkeys((listed.strip(), unquote(listed.strip()))):
            parts = [part for part in _SEPARATOR.split(spelling) if part not in ("", ".")]
            if not parts:
                return folders[0]
            for start in range(len(parts))[-_MAX_DEPTH:]:
                for folder in folders:
                    if found := self.find(folder, parts[start:]):
                        return found
        return None

    def locate_pictures(
        self, file: Path, listed: Sequence[str], folders: Sequence[Path]
    ) -> list[Path]:
        """Return each picture that `file` lists. Raises `DatasetError` if one is not certain."""
        pictures = []
        names: dict[Path, str] = {}
        for name in listed:
            picture = self.locate(name, folders)
            if picture is None or not picture.is_file():
                raise DatasetError(
                    f"{file} lists {name[-200:]}, which is not there. "
                    "Put the pictures beside it or in images/, or export it with its pictures."
                )
            if names.setdefault(picture, name) != name:
                raise DatasetError(
                    f"{file} lists {names[picture][-200:]} and {name[-200:]}, but only {picture} "
                    "is there. Put the pictures in the folders that it names."
                )
            pictures.append(picture)
        return pictures

    def _visible(self, folder: Path, are_folders: bool) -> list[Path]:
        names = (name for name, kind in self._listing(folder).items() if kind == are_folders)
        return [folder / name for name in sorted(names) if not name.startswith((".", "__MACOSX"))]

    def _listing(self, folder: Path) -> dict[str, bool]:
        """Return whether each name in `folder` is a folder. Pipes and broken links are left out."""
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.is_dir() or entry.is_file():
                            listing[entry.name] = entry.is_dir()
                        if len(listing) > MAX_FILES:
                            raise _too_many(folder)
            except NotADirectoryError:
                pass
            except OSError as error:
                self._progress.note(f"Skipped: {folder} cannot be read ({error.strerror}).")
        return self._listings[folder]


def loose(name: str) -> str:
    """Return a file's name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _too_many(folder: Path) -> DatasetError:
    return DatasetError(f"{folder} holds more than {MAX_FILES:,} files. Give a subfolder.")
