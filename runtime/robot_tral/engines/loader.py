"""Load a bundle's graphs on the chosen device."""

import os
from copy import copy

from threadpoolctl import threadpool_limits

from robot_tral.choices import choose
from robot_tral.engines.bundle import Bundle, short_digest
from robot_tral.engines.devices import Cpu, Cuda, Device, automatic_device
from robot_tral.engines.engine import Engine
from robot_tral.engines.manifest import Tower
from robot_tral.engines.tensorrt.device import TensorRt
from robot_tral.engines.text_tower import TextTower
from robot_tral.errors import TaskError
from robot_tral.folders import PathLike, models_folder
from robot_tral.progress import Progress

_DEVICES: dict[str, type[Device]] = {"cpu": Cpu, "cuda": Cuda, "tensorrt": TensorRt}


def choose_device(typed: str | None) -> type[Device]:
    named = choose(
        "device", typed or os.environ.get("ROBOT_TRAL_DEVICE") or "auto", {"auto": None, **_DEVICES}
    )
    return named or _DEVICES[automatic_device()]


class Engines:
    def __init__(
        self,
        models: PathLike | None = None,
        device: str | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        typed = os.environ.get("ROBOT_TRAL_THREADS") if threads is None else str(threads)
        if typed and not (typed.isdecimal() and (threads := int(typed))):
            raise TaskError(f"Cannot run on {typed} threads. Give 1 or more.")
        progress = progress or Progress()
        cores = len(os.sched_getaffinity(0))
        self.bundle = Bundle(models_folder(models))
        self.threads = min(threads or cores, cores)
        if threads:
            threadpool_limits(self.threads)  # NumPy's, for the whole process.
        self.device = choose_device(device)(self.threads, progress)
        progress.inform(f"Engine: {self.device.description}")

    def load(self, model: str, tower: Tower) -> Engine:
        """Return an engine for one graph. TensorRT first builds it if it is missing."""
        return self.device.load(self.bundle, model, tower)

    def on_one_thread(self) -> "Engines | None":
        """Return engines whose every run keeps to one core, or None if that changes nothing."""
        if self.threads == 1 or not isinstance(self.device, Cpu):
            return None
        single = copy(self)
        single.device = copy(self.device)
        single.threads = single.device.threads = 1
        return single

    def identity(self, tower: Tower, *models: str) -> str:
        """Return a cache key that changes whenever these graphs' outputs could."""
        bundle = self.bundle
        role = f"{self.device.graphs}_{tower}"
        graphs = [bundle.digest(model, role) for model in models]
        inputs = [
            bundle.pixels(model) if tower == "image" else bundle.digest(model, "tokenizer")
            for model in models
        ]
        return short_digest(self.device.description, graphs, inputs)

    def patch(self, model: str) -> int | None:
        """Return the step by which the image graph's sides may shrink, or None if they may not."""
        return self.bundle.manifest.models[model].patch if self.device.graphs == "cpu" else None

    def prepare(self) -> None:
        """Build and check every GPU engine now, one at a time."""
        if not isinstance(self.device, Cpu):
            for model, tower in self.bundle.graphs():
                self.load(model, tower)

    def text_tower(self, model: str) -> TextTower:
        return TextTower(self.load(model, "text"), self.bundle.path(model, "tokenizer"))
