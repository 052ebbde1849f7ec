"""Replace a bundle in one step.

File names carry their content's hash, so new files never overwrite different old ones. Renaming
the manifest into place is the one moment at which the bundle changes.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import msgspec
from filelock import FileLock, Timeout

from robot_tral.engines.manifest import GRAPH_SETS, MANIFEST_NAME, File, Manifest
from robot_tral.errors import BundleError

_OUR_FILE = re.compile(
    r"\w+_(image|text|tokenizer|vocabulary|reference)-[0-9a-f]{12}\.(onnx|json|npz)"
)


class Staging:
    def __init__(self, bundle: Path) -> None:
        self._bundle = bundle
        self.folder = bundle / ".staging"

    def add(self, name: str, content: bytes) -> File:
        digest, plain = hashlib.sha256(content).hexdigest(), PurePosixPath(name)
        path = str(plain.with_stem(f"{plain.stem}-{digest[:12]}"))
        self._write(path, content)
        return File(path, len(content), digest)

    def publish(self, manifest: Manifest, graph_sets: tuple[str, ...]) -> None:
        """Make the bundle that of `manifest`, with only these sets of graphs."""
        used = {file.path for file in manifest.files_for(graph_sets)}
        self._write(MANIFEST_NAME, msgspec.json.format(msgspec.json.encode(manifest)))
        for name in used:
            if (self.folder / name).exists():
                (self._bundle / name).parent.mkdir(exist_ok=True)
                (self.folder / name).replace(self._bundle / name)
        (self.folder / MANIFEST_NAME).replace(self._bundle / MANIFEST_NAME)
        for subfolder in (*GRAPH_SETS, "data"):
            for path in list((self._bundle / subfolder).glob("*")):
                if _OUR_FILE.fullmatch(path.name) and f"{subfolder}/{path.name}" not in used:
                    path.unlink()
            with suppress(OSError):  # It is in use, or was never there.
                (self._bundle / subfolder).rmdir()

    def _write(self, name: str, content: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def staged(bundle: Path) -> Iterator[Staging]:
    bundle.mkdir(parents=True, exist_ok=True)
    staging = Staging(bundle)
    try:
        with FileLock(bundle / ".lock", timeout=0):
            shutil.rmtree(staging.folder, ignore_errors=True)  # Left by an export that was killed.
            try:
                yield staging
            finally:
                shutil.rmtree(staging.folder, ignore_errors=True)
    except Timeout:
        raise BundleError(f"Another export is writing {bundle}. Wait for it to end.") from None
