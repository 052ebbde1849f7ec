"""Check what works on this machine, and give a fix for each fault."""

import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from robot_tral.engines import hardware
from robot_tral.engines.bundle import Bundle
from robot_tral.engines.loader import Engines, choose_device
from robot_tral.engines.onnx_runtime import onnxruntime_packages, require_safe_import
from robot_tral.engines.parity import reference_cosine
from robot_tral.engines.tensorrt.device import TensorRt, tensorrt_version
from robot_tral.errors import EngineError, RobotTralError, SourceError
from robot_tral.folders import PathLike, memory_folder, models_folder
from robot_tral.memory_api import Memory
from robot_tral.progress import Progress
from robot_tral.sources import open_source

_FIRST_JETSON_LINUX = (36, 4)  # JetPack 6.1, the first with TensorRT 10.3.
_LEAST_FREE_BYTES = 500_000_000  # Less free disk is a fault. Chosen by judgement.
_ROOMY_BYTES = 3_000_000_000  # Less is a warning: twice a bundle's 1.2 GB, rounded up.
# How far a cosine may fall below its value at export. By judgement: Arm loses up to 0.002.
_MOST_COSINE_LOSS = 0.02

Status = Literal["ok", "warning", "fault"]
_Finding = tuple[Status, str]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    fix: str | None

    @classmethod
    def of(cls, name: str, status: Status, message: str) -> "Check":
        """Make a check from a message whose first sentence is the cause, and the rest the fix."""
        detail, _, fix = (message, "", "") if status == "ok" else message.partition(". ")
        return cls(name, status, detail, fix or None)


def examine(
    models: PathLike | None = None,
    memory: PathLike | None = None,
    device: str | None = None,
    source: str | None = None,
    topic: str | None = None,
    progress: Progress | None = None,
) -> Iterator[Check]:
    bundle = models_folder(models)
    checks: dict[str, Callable[[], _Finding]] = {
        "python": lambda: ("ok", f"{platform.python_version()} on {platform.machine()}"),
        "numpy": _numpy,
        "jetpack": _jetpack,
        "tensorrt": lambda: _tensorrt(device),
        "onnxruntime": lambda: _onnxruntime(device),
        "bundle": lambda: _bundle(bundle),
        "memory": lambda: _memory(memory_folder(memory)),
        "disk": lambda: _disk(bundle, memory_folder(memory)),
        "camera": lambda: _camera(source, topic),
        "inference": lambda: _inference(Engines(bundle, device, progress=progress)),
    }
    for name, check in checks.items():
        try:
            yield Check.of(name, *check())
        except RobotTralError as error:
            yield Check.of(name, "fault", str(error))
        except OSError as error:
            message = f"{error.filename} cannot be used ({error.strerror}). Check its permissions."
            yield Check.of(name, "fault", message)


def _numpy() -> _Finding:
    if hardware.is_jetson() and sys.version_info < (3, 11) and not np.__version__.startswith("1."):
        return "fault", (
            f"NumPy is {np.__version__}, and JetPack 6's packages need 1.x. "
            'Run: pip install "numpy<2"'
        )
    return "ok", np.__version__


def _jetpack() -> _Finding:
    if not hardware.is_jetson():
        return "ok", "not a Jetson"
    if (release := hardware.jetson_linux()) is None:
        return "ok", "a Jetson that does not give its release"
    named = "Jetson Linux {}.{}".format(*release)
    if release < _FIRST_JETSON_LINUX:
        return "fault", f"{named} has no TensorRT 10.3. Flash JetPack 6.1 or later."
    return "ok", named


def _tensorrt(device: str | None) -> _Finding:
    if choose_device(device) is not TensorRt:
        return "ok", "not in use"
    version = tensorrt_version()
    gpu = hardware.first_gpu()
    if find_spec("onnx") is None:
        return "warning", "No engine could be rebuilt in FP32. Run: pip install onnx"
    return (
        "ok",
        f"{version} on {gpu.name}, compute capability {gpu.capability}, {gpu.multiprocessors} SMs",
    )


def _onnxruntime(device: str | None) -> _Finding:
    packages = onnxruntime_packages()
    if len(packages) > 1:
        return "fault", (
            "onnxruntime and onnxruntime-gpu overwrite each other's files. Run "
            "`pip uninstall onnxruntime onnxruntime-gpu`, then install only one."
        )
    try:
        require_safe_import()
    except EngineError as error:
        return ("warning" if choose_device(device) is TensorRt else "fault"), str(error)
    return "ok", "".join(map(" ".join, packages.items())) or "not installed"


def _bundle(folder: Path) -> _Finding:
    bundle = Bundle(folder)
    for name, model in bundle.manifest.models.items():
        for role in model.files_for(bundle.graph_sets):
            bundle.path(name, role)
    devices = " and ".join(map(str.upper, bundle.graph_sets))
    return "ok", f"{bundle.manifest.models['clip'].source} in {folder}, for the {devices}"


def _memory(folder: Path) -> _Finding:
    with Memory(folder) as memory:
        memory.check()
        return "ok", f"{memory.contents().answers} answers in {folder}"


def _disk(bundle: Path, memory: Path) -> _Finding:
    places = [next(filter(Path.exists, (path, *path.parents))) for path in (bundle, memory)]
    if not os.access(places[1], os.W_OK):
        return "fault", f"{places[1]} is read-only. Give another --memory to teach."
    free, place = min((shutil.disk_usage(place).free, place) for place in places)
    detail = f"{free / 1e9:.1f} GB free at {place}"
    if free >= _ROOMY_BYTES:
        return "ok", detail
    status: Status = "fault" if free < _LEAST_FREE_BYTES else "warning"
    return status, f"Only {detail}. Free some: a bundle and its engines take 3 GB."


def _camera(source: str | None, topic: str | None) -> _Finding:
    try:
        opened = open_source(source, Progress(), topic=topic)
        with closing(opened.frames) as frames:
            frame = next(frames)
    except SourceError as error:
        return ("fault" if source or topic else "warning"), str(error)
    return "ok", f"{frame.name} is {frame.picture.width}x{frame.picture.height}"


def _inference(engines: Engines) -> _Finding:
    """Run each embedder on its reference pictures, and time it on one of them."""
    bundle = engines.bundle
    results = []
    for name in bundle.embedders():
        engine = engines.load(name, "image")
        cosine = reference_cosine(engine, bundle, name, "image")
        at_export = bundle.manifest.models[name].parity.get(f"{engines.device.graphs}_image", 1)
        if cosine < at_export - _MOST_COSINE_LOSS:
            return "fault", (
                f"{engines.device.description} gives wrong results for {name} "
                f"(cosine {cosine:.3f}). Upgrade it."
            )
        pixels = bundle.arrays(name, "reference")["pixels"][:1]
        started = time.perf_counter()
        engine.run(pixels=pixels)
        milliseconds = 1000 * (time.perf_counter() - started)
        results.append(f"{name} in {milliseconds:.0f} ms, cosine {cosine:.4f}")
    return "ok", f"{'; '.join(results)}; with {engines.device.description}"
