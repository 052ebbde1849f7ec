"""Where the bundle and the memory live."""

import os
from pathlib import Path
from typing import TypeAlias

from platformdirs import user_data_path

from robot_tral.errors import StorageError

PathLike: TypeAlias = str | os.PathLike[str]


def models_folder(chosen: PathLike | None = None) -> Path:
    return _folder(chosen, "ROBOT_TRAL_MODELS", "models")


def memory_folder(chosen: PathLike | None = None) -> Path:
    folder = _folder(chosen, "ROBOT_TRAL_MEMORY", "memory")
    if file := next(filter(os.path.isfile, (folder, *folder.parents)), None):
        raise StorageError(
            f"{file} is a file, so it cannot hold the memory. Give a folder as --memory."
        )
    return folder


def _folder(chosen: PathLike | None, variable: str, name: str) -> Path:
    folder = chosen or os.environ.get(variable) or user_data_path("robot-tral") / name
    return Path(folder).expanduser().absolute()
