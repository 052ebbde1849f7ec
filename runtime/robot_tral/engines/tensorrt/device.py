"""TensorRT as a device: engines are built once, checked, and kept."""

import os
import re
import zlib
from pathlib import Path

from platformdirs import user_cache_path

from robot_tral.engines.bundle import Bundle, short_digest
from robot_tral.engines.devices import Device
from robot_tral.engines.engine import Engine
from robot_tral.engines.hardware import first_gpu, is_jetson
from robot_tral.engines.manifest import Tower
from robot_tral.engines.parity import LEAST_GPU_COSINE, reference_cosine
from robot_tral.engines.tensorrt.job import Job, Profile, profile_for, run_job
from robot_tral.errors import EngineError
from robot_tral.files import replacing

_OLDEST = (10, 3)  # The TensorRT of JetPack 6.1.
_FIRST_UNKNOWN = (12, 0)  # The tests cover the bindings of 10.x and 11.x.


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

    def load(self, bundle: Bundle, model: str, tower: Tower) -> Engine:
        from filelock import FileLock

        profile = profile_for(bundle, model, tower)
        inputs = short_digest(self._version, bundle.digest(model, f"gpu_{tower}"), profile)
        for_any_gpu = f"{model}_{tower}-{inputs}"
        stem = _engine_folder(bundle) / f"{for_any_gpu}-{short_digest(self._gpu)}"
        if engine := _stored(stem, profile, bundle, model, tower):
            return engine
        # One build at a time, since two would not fit in memory.
        with FileLock(stem.with_name(".lock")):
            if engine := _stored(stem, profile, bundle, model, tower):
                return engine
            engine, path = self._build(stem, profile, bundle, model, tower)
            # Old engines go only once the new one works. Those of other power modes stay.
            for old in set(stem.parent.glob(f"{model}_{tower}-*")) - {path}:
                if old.name.startswith(stem.name) or not old.name.startswith(for_any_gpu):
                    old.unlink()
            return engine

    def _probe(self) -> str:
        self._version = tensorrt_version()
        self._gpu = first_gpu()
        from robot_tral.engines.tensorrt.runner import require_cuda_runtime

        require_cuda_runtime()
        return f"TensorRT {self._version} on {self._gpu.name}"

    def _build(
        self, stem: Path, profile: Profile, bundle: Bundle, model: str, tower: Tower
    ) -> tuple[Engine, Path]:
        """Build, check and store an engine, and return it with its file. Needs the lock."""
        from robot_tral.engines.tensorrt.runner import TensorRtEngine

        graph = bundle.path(model, f"gpu_{tower}")
        timing_cache = stem.with_name(f"timing-{short_digest(self._version, self._gpu)}.cache")
        unchecked = stem.with_name(".unchecked")
        label = f"Building the {model} {tower} engine"
        self._progress.inform(f"{label}. This happens once, and can take minutes.")

        def make(in_fp32: bool) -> Engine:
            job = Job(str(graph), profile, in_fp32, str(timing_cache), str(unchecked))
            run_job(job, label, self._progress)
            return TensorRtEngine(unchecked.read_bytes(), profile)

        try:
            engine = self._checked_engine(make, bundle, model, tower)
            serialized = unchecked.read_bytes()
        finally:
            unchecked.unlink(missing_ok=True)
        with replacing(path := _engine_path(stem, serialized)) as file:
            os.fchmod(file.fileno(), 0o644)  # A service may run as another user.
            file.write(serialized)
        return engine, path


def _stored(
    stem: Path, profile: Profile, bundle: Bundle, model: str, tower: Tower
) -> Engine | None:
    """Return the stored engine if it is intact, loads, and matches the reference outputs."""
    from robot_tral.engines.tensorrt.runner import StaleEngineError, TensorRtEngine

    for path in stem.parent.glob(f"{stem.name}-*.engine"):
        # TensorRT can crash on a damaged engine, so the checksum comes first.
        if path == _engine_path(stem, serialized := path.read_bytes()):
            try:
                engine = TensorRtEngine(serialized, profile)
            except StaleEngineError:
                continue
            if reference_cosine(engine, bundle, model, tower) >= LEAST_GPU_COSINE:
                return engine
    return None


def _engine_folder(bundle: Bundle) -> Path:
    folder = bundle.folder / "engines"
    if not os.access(folder if folder.exists() else bundle.folder, os.W_OK):
        folder = user_cache_path("robot-tral") / f"engines-{short_digest(bundle.folder)}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _engine_path(stem: Path, serialized: bytes) -> Path:
    return stem.with_name(f"{stem.name}-{zlib.crc32(serialized):08x}.engine")
