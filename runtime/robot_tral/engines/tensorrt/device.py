"""TensorRT as a device: engines are built once, checked, and kept."""

import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from robot_tral.engines.bundle import Bundle
from robot_tral.engines.devices import Device
from robot_tral.engines.engine import Engine
from robot_tral.engines.hardware import first_gpu, is_jetson
from robot_tral.engines.manifest import ModelName, Tower
from robot_tral.engines.parity import LEAST_GPU_COSINE, reference_cosine
from robot_tral.engines.tensorrt.job import Job, Profile, profile_for, run_job
from robot_tral.errors import EngineError

_OLDEST, _FIRST_UNKNOWN = (10, 3), (12, 0)


def tensorrt_version() -> str:
    fix = (
        "On JetPack 6.1 or later, run `sudo apt install nvidia-jetpack` and make the environment "
        "with `/usr/bin/python3 -m venv --system-site-packages`"
        if is_jetson()
        else 'Run `pip install ".[gpu]"`'
    )
    try:
        import tensorrt

        version = str(tensorrt.__version__)
    except (ImportError, OSError, AttributeError) as error:
        raise EngineError(
            f"TensorRT cannot be imported ({error}). {fix}; or give --device cpu."
        ) from error
    if not _OLDEST <= tuple(map(int, re.findall(r"\d+", version)[:2])) < _FIRST_UNKNOWN:
        raise EngineError(
            f"TensorRT is {version}, and 10.3 to 11.x is needed. {fix}; or give --device cpu."
        )
    return version


class TensorRt(Device):
    name = "tensorrt"

    def load(self, bundle: Bundle, model: ModelName, tower: Tower) -> Engine:
        from filelock import FileLock

        folder, profile = _engine_folder(bundle), profile_for(bundle, model, tower)
        stem = f"{model}_{tower}-{_digest(self._platform, bundle.identity(tower, model), profile)}"
        if engine := _stored(folder, stem, profile, bundle, model, tower):
            return engine
        # One build at a time, since two would not fit in memory.
        with FileLock(folder / ".lock"):
            if engine := _stored(folder, stem, profile, bundle, model, tower):
                return engine
            for stale in folder.glob(f"{model}_{tower}-*"):
                stale.unlink()
            return self._build(folder, stem, profile, bundle, model, tower)

    def _probe(self) -> str:
        version, gpu = tensorrt_version(), first_gpu()
        from robot_tral.engines.tensorrt.runner import require_cuda_runtime

        require_cuda_runtime()
        self._platform = _digest(version, gpu)
        return f"TensorRT {version} on {gpu.name}"

    def _build(
        self,
        folder: Path,
        stem: str,
        profile: Profile,
        bundle: Bundle,
        model: ModelName,
        tower: Tower,
    ) -> Engine:
        from robot_tral.engines.tensorrt.runner import TensorRtEngine

        graph, label = bundle.path(model, f"gpu_{tower}"), f"Building the {model} {tower} engine"
        timing_cache = folder / f"timing-{self._platform}.cache"
        self._progress.inform(f"{label}. This happens once, and can take minutes.")
        with _draft(folder, stem) as draft:

            def make(in_fp32: bool) -> Engine:
                job = Job(str(graph), profile, in_fp32, str(timing_cache), str(draft))
                run_job(job, label, self._progress)
                return TensorRtEngine(draft.read_bytes(), profile)

            return self._first_right(make, bundle, model, tower)


def _stored(
    folder: Path, stem: str, profile: Profile, bundle: Bundle, model: ModelName, tower: Tower
) -> Engine | None:
    from robot_tral.engines.tensorrt.runner import StaleEngineError, TensorRtEngine

    for path in folder.glob(f"{stem}-*.engine"):
        # TensorRT can crash on a damaged engine, so it never sees one.
        if path.name == _file_name(stem, serialized := path.read_bytes()):
            try:
                engine = TensorRtEngine(serialized, profile)
            except StaleEngineError:
                continue
            if reference_cosine(engine, bundle, model, tower) >= LEAST_GPU_COSINE:
                return engine
    return None


@contextmanager
def _draft(folder: Path, stem: str) -> Iterator[Path]:
    """A file that takes its real name only if the block ends well."""
    descriptor, name = tempfile.mkstemp(".draft", f"{stem}-", folder)
    draft = Path(name)
    try:
        yield draft
        os.fchmod(descriptor, 0o644)
        os.fsync(descriptor)
        draft.replace(folder / _file_name(stem, draft.read_bytes()))
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)


def _engine_folder(bundle: Bundle) -> Path:
    folder = bundle.folder / "engines"
    if not os.access(folder if folder.exists() else bundle.folder, os.W_OK):
        folder = user_cache_path("robot-tral") / f"engines-{_digest(bundle.folder)}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _file_name(stem: str, serialized: bytes) -> str:
    return f"{stem}-{zlib.crc32(serialized):08x}.engine"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
