"""Read a bundle that `robot-tral export` wrote."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np

from robot_tral.arrays import Array
from robot_tral.engines.manifest import (
    FORMAT,
    GRAPH_SETS,
    MANIFEST_NAME,
    REQUIRED_MODELS,
    SEGMENTER,
    File,
    Manifest,
    PixelSpec,
    Tower,
)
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
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _damaged(folder, f"{MANIFEST_NAME}: {error}") from error
    if missing := [name for name in REQUIRED_MODELS if name not in manifest.models]:
        raise _damaged(folder, f"{MANIFEST_NAME} lacks {missing[0]}")
    return manifest


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def short_digest(*parts: object) -> str:
    """Return 16 hex digits that stand for the parts' printed forms."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def is_intact(folder: Path, file: File) -> bool:
    path = folder / file.path
    return path.is_file() and path.stat().st_size == file.size and file_digest(path) == file.sha256


def held_graph_sets(folder: Path) -> tuple[str, ...]:
    """Return the sets of graphs that the bundle is for. One that has neither lacks both."""
    return tuple(name for name in GRAPH_SETS if any(folder.glob(f"{name}/*.onnx"))) or GRAPH_SETS


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.graph_sets = held_graph_sets(folder)
        self._checked: set[File] = set()

    def path(self, model: str, role: str) -> Path:
        """Return a file's path after checking its hash, since damaged weights would still run."""
        file = self._file(model, role)
        if not file.is_needed_by(self.graph_sets):
            raise BundleError(
                f"The bundle in {self.folder} has graphs only for a {self.graph_sets[0].upper()}. "
                "Give a --device of that kind, or run `robot-tral export --graphs both`."
            )
        if file not in self._checked and not is_intact(self.folder, file):
            raise _damaged(self.folder, f"{file.path} is missing or has changed")
        self._checked.add(file)
        return self.folder / file.path

    def arrays(self, model: str, role: str) -> dict[str, Array]:
        with np.load(self.path(model, role), allow_pickle=False) as arrays:
            return dict(arrays)

    def vocabulary(self, model: str) -> dict[str, Array]:
        """Return the text embeddings that were computed at export, each (width,), by name."""
        arrays = self.arrays(model, "vocabulary")
        return dict(zip(arrays["names"].tolist(), arrays["embeddings"], strict=True))

    def pixels(self, model: str) -> PixelSpec:
        if model not in self.manifest.models:
            raise BundleError(
                f"The bundle in {self.folder} has no {model}. Run `robot-tral export` again."
            )
        pixels = self.manifest.models[model].pixels
        if pixels is None:
            raise _damaged(self.folder, f"{MANIFEST_NAME} lacks {model}'s preprocessing")
        return pixels

    def embedders(self) -> list[str]:
        """Return the models that embed a crop: clip, resnet, then the rest in manifest order."""
        with_images = [name for name, model in self.manifest.models.items() if model.pixels]
        others = (name for name in with_images if name not in (*REQUIRED_MODELS, SEGMENTER))
        return ["clip", "resnet", *others]

    def width(self, model: str) -> int:
        """Return the length of the image embeddings of an embedder or the detector."""
        width = self.manifest.models[model].width
        return width or int(self.arrays(model, "reference")["output_0"].shape[-1])

    def graphs(self) -> list[tuple[str, Tower]]:
        """Return the model and tower of every graph, image towers first."""
        models = self.manifest.models
        towers: tuple[Tower, ...] = ("image", "text")
        return [(name, t) for t in towers for name in models if f"cpu_{t}" in models[name].files]

    def digest(self, model: str, role: str) -> str:
        """Return the SHA-256 that the manifest gives for a file."""
        return self._file(model, role).sha256

    def _file(self, model: str, role: str) -> File:
        file = self.manifest.models[model].files.get(role)
        if file is None:
            raise _damaged(self.folder, f"{MANIFEST_NAME} lacks {model}'s {role}")
        return file


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(
        f"The bundle in {folder} is damaged ({cause}). Run `robot-tral export`, or copy it again."
    )
