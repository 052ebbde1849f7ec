"""CIFAR-10 as its authors publish it: the Python or the binary version, packed or unpacked."""

import io
import pickle
import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from robot_tral.arrays import Array
from robot_tral.datasets.records import DatasetError, Item, Label

_CLASSES = (
    "airplane",
    "automobile",
    "bird",
    "cat",
    "deer",
    "dog",
    "frog",
    "horse",
    "ship",
    "truck",
)
_BATCH_NAME = re.compile(r"(data_batch_\d|test_batch)(\.bin)?")
_SIDE = 32  # Of a picture, in pixels.
_PIXEL_BYTES = 3 * _SIDE * _SIDE
_MAX_BATCH_BYTES = 40_000_000  # A published batch takes 31 MB.


def is_cifar(path: Path) -> bool:
    return path.name.lower().endswith((".tar.gz", ".tgz", ".tar")) or bool(_batch_files(path))


def read_cifar(path: Path) -> tuple[list[Item], list[Item]]:
    """Return the training pictures and the test pictures."""
    splits: tuple[list[Item], list[Item]] = [], []
    try:
        for name, content in sorted(_batches(path)):
            labels, pixels = _binary(content) if name.endswith(".bin") else _pickled(content)
            planes = pixels.reshape(-1, 3, _SIDE, _SIDE).transpose(0, 2, 3, 1)
            splits[name.startswith("test")].extend(
                Item(
                    f"{name}#{row}", b"P6 32 32 255 " + picture.tobytes(), (Label(_CLASSES[label]),)
                )
                for row, (label, picture) in enumerate(zip(labels, planes, strict=True))
            )
    except (
        tarfile.TarError,
        pickle.PickleError,
        zlib.error,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise _faulty(path, str(error)) from error
    if not all(splits):
        raise _faulty(path, "it lacks data_batch_1 or test_batch")
    return splits


def _batch_files(folder: Path) -> list[Path]:
    files = (*folder.glob("*_batch*"), *folder.glob("cifar-10-batches-*/*_batch*"))
    return list({file.name: file for file in files if _BATCH_NAME.fullmatch(file.name)}.values())


def _batches(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        yield from ((file.name, file.read_bytes()) for file in _batch_files(path))
        return
    with tarfile.open(path) as archive:
        for member in archive:
            name = Path(member.name).name
            is_batch = _BATCH_NAME.fullmatch(name) and member.size < _MAX_BATCH_BYTES
            if is_batch and (file := archive.extractfile(member)):
                yield name, file.read()


def _binary(content: bytes) -> tuple[list[int], Array]:
    records = np.frombuffer(content, np.uint8).reshape(-1, 1 + _PIXEL_BYTES)
    return records[:, 0].tolist(), records[:, 1:]


def _pickled(content: bytes) -> tuple[list[int], Array]:
    batch = _InertUnpickler(io.BytesIO(content), encoding="bytes").load()
    return batch[b"labels"], np.frombuffer(batch[b"data"].state[-1], np.uint8)


class _Inert:
    """Stands in for whatever a pickle asks to call, so that loading one runs nothing."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Inert]:
        return _Inert


def _faulty(path: Path, cause: str) -> DatasetError:
    return DatasetError(
        f"{path} is not CIFAR-10's Python or binary version ({cause.splitlines()[0]}). "
        "Download it again; unpack any other archive first."
    )
