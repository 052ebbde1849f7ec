"""Read a bundle that `robot-tral export` wrote."""

import zipfile
import zlib
from pathlib import Path

import msgspec
import numpy as np

from robot_tral.arrays import Array
from robot_tral.engines.manifest import (
    FORMAT,
    MANIFEST_NAME,
    MODEL_NAMES,
    File,
    Manifest,
    ModelName,
    PixelSpec,
)
from robot_tral.engines.onnx_runtime import Engine
from robot_tral.engines.text_tower import TextTower
from robot_tral.errors import BundleError


class NewerBundleError(BundleError):
    """The bundle was written by a later release."""


class _Version(msgspec.Struct):
    format: int


def read_manifest(folder: Path) -> Manifest:
    try:
        text = (folder / MANIFEST_NAME).read_bytes()
        if msgspec.json.decode(text, type=_Version).format > FORMAT:
            raise NewerBundleError(f"The bundle in {folder} is too new. Upgrade robot-tral.")
        manifest = msgspec.json.decode(text, type=Manifest)
    except (FileNotFoundError, NotADirectoryError):
        raise BundleError(
            f"There is no model bundle in {folder}. "
            "Run `robot-tral export`, or give a copied bundle with --models."
        ) from None
    except msgspec.DecodeError as error:
        raise _damaged(folder, f"{MANIFEST_NAME}: {error}") from error
    if set(manifest.models) != set(MODEL_NAMES):
        raise _damaged(folder, f"{MANIFEST_NAME} lacks a model")
    return manifest


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)

    def path(self, model: ModelName, role: str) -> Path:
        file = self._file(model, role)
        path = self.folder / file.path
        if not path.is_file() or path.stat().st_size != file.size:
            raise _damaged(self.folder, f"{file.path} is missing or cut short")
        return path

    def vocabulary(self, model: ModelName) -> dict[str, Array]:
        """The text embeddings that were computed at export."""
        path = self.path(model, "vocabulary")
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(zip(arrays["names"].tolist(), arrays["embeddings"], strict=True))
        except (ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise _damaged(self.folder, f"{path.name}: {error}") from error

    def engine(self, model: ModelName, tower: str) -> Engine:
        return Engine(self.path(model, f"cpu_{tower}"))

    def text_tower(self, model: ModelName) -> TextTower:
        return TextTower(self.engine(model, "text"), self.path(model, "tokenizer"))

    def pixels(self, model: ModelName) -> PixelSpec:
        pixels = self.manifest.models[model].pixels
        if pixels is None:
            raise _damaged(self.folder, f"{MANIFEST_NAME} lacks {model}'s preprocessing")
        return pixels

    def identity(self, tower: str, *models: ModelName) -> str:
        """Equal identities give embeddings that can be compared, so caches are keyed on it."""
        return "-".join(self._file(model, f"gpu_{tower}").sha256[:16] for model in models)

    def _file(self, model: ModelName, role: str) -> File:
        file = self.manifest.models[model].files.get(role)
        if file is None:
            raise _damaged(self.folder, f"{MANIFEST_NAME} lacks {model}'s {role}")
        return file


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(
        f"The bundle in {folder} is damaged ({cause}). Run `robot-tral export`, or copy it again."
    )
