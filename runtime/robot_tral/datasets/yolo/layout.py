"""Find a YOLO data set's splits, its pictures, and the label file of each picture."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from robot_tral.datasets.formats import TEXT_BOXES, format_of
from robot_tral.datasets.geometry import rescaled
from robot_tral.datasets.reading import Reading
from robot_tral.datasets.records import DatasetError, Item, Label, Splits
from robot_tral.datasets.splits import UNSPLIT, group_by_split, in_order, split_in, split_of
from robot_tral.datasets.text import read_lines
from robot_tral.datasets.tree import loose
from robot_tral.datasets.yolo.rows import read_rows
from robot_tral.datasets.yolo.settings import (
    Settings,
    find_settings,
    is_names_file,
    read_names,
    read_settings,
)
from robot_tral.sources.pictures import is_picture

_PICTURE_FOLDERS = ("images", "jpegimages")


def yolo_splits(folder: Path, file: Path | None, reading: Reading) -> Splits:
    """Return the splits of the data set in `folder`. `file` has its settings, if that is known."""
    return _YoloSet(folder, file, reading).splits()


class _YoloSet:
    def __init__(self, folder: Path, file: Path | None, reading: Reading) -> None:
        self._folder = folder
        self._reading = reading
        self._tree = tree = reading.tree
        self._files = files = tree.walk(folder)
        self._file = file or find_settings(files)
        self._settings = read_settings(self._file) if self._file else Settings()
        names_files = list(filter(is_names_file, files))
        if not self._file and not names_files and split_of(folder.name):
            # One split was given, and its names are in the folder above.
            above = tree.files(folder.parent)
            names_files = list(filter(is_names_file, above))
            if shared := find_settings(above):
                self._settings = replace(read_settings(shared), splits={}, base="")
        start = self._file.parent if self._file else folder
        base = tree.locate(self._settings.base, [start])
        self._bases = list(dict.fromkeys(filter(None, (base, start, folder))))
        self._names = self._class_names(names_files)

    def splits(self) -> Splits:
        groups = self._listed_pictures()
        if not groups:
            groups = group_by_split(filter(is_picture, self._files), self._folder)
            if len(groups) > 1 and (others := groups.pop(UNSPLIT, None)):
                self._note("Skipped: {} of the pictures, such as {}, lie in no split.", others)
        if not groups:
            raise DatasetError(
                f"{self._folder} has YOLO labels but no pictures. "
                "Put them in images/, or export the data set with its pictures."
            )
        # Ultralytics needs a val split, so a data set without one names its train split twice.
        first = next(iter(in_order(groups)))
        return {
            split: partial(self._read, pictures)
            for split, pictures in groups.items()
            if split == first or pictures != groups[first]
        }

    def _class_names(self, names_files: list[Path]) -> dict[int, str]:
        settings = self._settings
        if settings.names_file and (named := self._tree.locate(settings.names_file, self._bases)):
            names_files = [named]
        names = settings.names or (read_names(names_files) if names_files else {})
        if not names:
            raise DatasetError(
                f"{self._folder} has boxes in text files, as YOLO and KITTI do, but no "
                "class names. Add a classes.txt with a name on each line, or convert it to YOLO."
            )
        if settings.class_count not in (None, len(names)):
            raise DatasetError(
                f"{self._file or self._folder} gives {settings.class_count} as the number of "
                f"classes, but {len(names)} have names. Correct the number, or the names."
            )
        return names

    def _listed_pictures(self) -> dict[str, list[Path]]:
        """Return the pictures of each split that the settings, or files such as train.txt, name."""
        listed = self._settings.splits or self._list_files()
        groups = {}
        for split, paths in listed.items():
            found = [self._pictures_at(path) for path in paths]
            if all(found):
                groups[split] = list(dict.fromkeys(picture for each in found for picture in each))
                continue
            cause = f"{self._file} lists {paths[found.index([])]}, which holds no pictures here"
            if split == "train" or any(found) or len(listed) == 1:
                raise DatasetError(f"{cause}. Correct the path, or put the pictures there.")
            # Roboflow lists all three splits, even where it exports fewer.
            self._reading.progress.note(f"Skipped: {cause}.")
        return groups

    def _list_files(self) -> dict[str, list[str]]:
        """Return the paths of the files such as train.txt that list each split's pictures."""
        listed: dict[str, list[str]] = {}
        for file in self._files:
            split = split_in(file.stem) if file.suffix.lower() == ".txt" else None
            if split and any(is_picture(Path(name)) for name in _listed_paths(file)):
                listed.setdefault(split, []).append(file.relative_to(self._folder).as_posix())
        return listed

    def _pictures_at(self, listed: str) -> list[Path]:
        """Return the pictures in a folder, or those that a text file lists."""
        if (path := self._tree.locate(listed, self._bases)) is None:
            return []
        if path.is_dir():
            return self._tree.pictures(path)
        return self._tree.locate_pictures(path, _listed_paths(path), [path.parent, *self._bases])

    def _read(self, pictures: list[Path]) -> list[Item]:
        """Return the pictures with their boxes, or none if not one of them has a label file."""
        folders = {each: self._label_folders(each) for each in {p.parent for p in pictures}}
        files = {p: self._label_file(p, folders[p.parent]) for p in pictures}
        if not any(files.values()):
            self._note("Skipped: {} of the pictures, such as {}, have no label file.", pictures)
            return []
        self._note_unpaired(files)
        items = []
        count = 0
        for picture, header in self._reading.headers(pictures):
            rows = []
            if file := files[picture]:
                rows = read_rows(file, self._names, self._settings.has_key_points)
                count += len(rows)
                self._reading.check_box_count(count, self._folder)
            labels = (Label(name, rescaled(box, (1, 1), header.upright_size)) for name, box in rows)
            items.append(Item(str(picture), picture, tuple(labels)))
        return items

    def _label_folders(self, folder: Path) -> list[Path]:
        """Return where the labels of the pictures in `folder` may be, the best first."""
        parts = folder.parts[len(self._folder.parts) :]
        places = [
            [*parts[:depth], "labels", *parts[depth + 1 :]]
            for depth in reversed(range(len(parts)))
            if parts[depth].lower() in _PICTURE_FOLDERS
        ]
        places += [[*parts], [*parts, "labels"], ["labels", *parts]]
        if parts and not split_of(parts[-1]):  # A folder of any name, beside its labels.
            places += [[*parts[:-1], name] for name in ("labels", "annotations")]
        return list(filter(None, (self._tree.find(self._folder, place) for place in places)))

    def _label_file(self, picture: Path, folders: list[Path]) -> Path | None:
        found = (self._tree.find(folder, [f"{picture.stem}.txt"]) for folder in folders)
        return next(filter(None, found), None)

    def _note_unpaired(self, files: dict[Path, Path | None]) -> None:
        """Note pictures without a label file, and label files without a picture."""
        if bare := [picture for picture, file in files.items() if file is None]:
            self._note("{} of the pictures, such as {}, have no label file and so no boxes.", bare)
        stems = {
            loose(file.stem)
            for folder in {picture.parent for picture in files}
            for file in filter(is_picture, self._tree.files(folder))
        }
        orphans = [
            file
            for folder in sorted({file.parent for file in files.values() if file})
            for file in self._tree.files(folder)
            if loose(file.stem) not in stems and format_of(file) == TEXT_BOXES
        ]
        if orphans:
            self._note("Skipped: {} of the label files, such as {}, have no picture.", orphans)

    def _note(self, template: str, paths: list[Path]) -> None:
        self._reading.progress.note(template.format(f"{len(paths):,}", paths[0]))


def _listed_paths(file: Path) -> list[str]:
    return [line.strip('"') for _, line in read_lines(file)]
