"""Choose where the graphs run. A GPU that should work but does not is an error, never the CPU."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from robot_tral.engines.bundle import Bundle
from robot_tral.engines.engine import Engine
from robot_tral.engines.hardware import first_gpu, is_jetson
from robot_tral.engines.manifest import SEGMENTER, Tower
from robot_tral.engines.onnx_runtime import (
    CUDA_PROVIDER,
    CpuEngine,
    CudaEngine,
    import_onnxruntime,
    onnxruntime_packages,
)
from robot_tral.engines.parity import LEAST_GPU_COSINE, reference_cosine
from robot_tral.engines.precision import widened
from robot_tral.errors import EngineError
from robot_tral.progress import Progress


class Device(ABC):
    """Loads graphs onto one kind of hardware. Raises `EngineError` if that cannot be used."""

    name: str
    graphs = "gpu"  # Which of the bundle's two sets of graphs it runs.
    crops_at_once = 64  # In one run of an embedder: all that teaching takes from a frame.
    description: str

    def __init__(self, threads: int, progress: Progress) -> None:
        self.threads = threads
        self._progress = progress
        self.description = self._probe()

    @abstractmethod
    def load(self, bundle: Bundle, model: str, tower: Tower) -> Engine: ...

    @abstractmethod
    def _probe(self) -> str:
        """Check that the device works, and return the engine's version and its hardware."""

    def _checked_engine(
        self, make: Callable[[bool], Engine], bundle: Bundle, model: str, tower: Tower
    ) -> Engine:
        """Return `make(in_fp32=False)` if it matches the reference outputs, else try FP32."""
        for in_fp32 in (False, True):
            engine = make(in_fp32)
            if (cosine := reference_cosine(engine, bundle, model, tower)) >= LEAST_GPU_COSINE:
                return engine
            del engine  # The next build needs its memory.
            if not in_fp32:
                self._progress.note(
                    f"The {model} {tower} engine gives wrong results (cosine {cosine:.4f}). "
                    "Building it in FP32, which is slower."
                )
        raise EngineError(
            f"{self.description} gives wrong results for the {model} {tower} graph, even in FP32 "
            f"(cosine {cosine:.4f}). Upgrade it, or give --device cpu."
        )


class Cpu(Device):
    name = "cpu"
    graphs = "cpu"
    crops_at_once = 8  # More would gain little here.

    def load(self, bundle: Bundle, model: str, tower: Tower) -> Engine:
        return CpuEngine(
            bundle.path(model, f"cpu_{tower}"),
            self.threads,
            is_brief=tower == "text",
            keeps_buffers=model != SEGMENTER,  # They take 200 MB, and it is no slower without.
        )

    def _probe(self) -> str:
        return f"ONNX Runtime {import_onnxruntime().__version__} on the CPU"


class Cuda(Device):
    name = "cuda"

    def load(self, bundle: Bundle, model: str, tower: Tower) -> Engine:
        graph = bundle.path(model, f"gpu_{tower}")
        return self._checked_engine(
            lambda in_fp32: CudaEngine(widened(graph) if in_fp32 else graph), bundle, model, tower
        )

    def _probe(self) -> str:
        onnxruntime = import_onnxruntime() if _has_cuda_library() else None
        if onnxruntime is None or CUDA_PROVIDER not in onnxruntime.get_available_providers():
            raise EngineError(
                "ONNX Runtime is not installed with CUDA. Run `pip uninstall onnxruntime "
                'onnxruntime-gpu` and `pip install ".[gpu]" "onnxruntime-gpu[cuda,cudnn]"`; '
                "or give --device cpu."
            )
        gpu = first_gpu()
        # It lists the provider even where that cannot start, so only a session can tell.
        CudaEngine(Path(onnxruntime.__file__).with_name("datasets") / "sigmoid.onnx")
        return f"ONNX Runtime {onnxruntime.__version__} with CUDA on {gpu.name}"


def automatic_device() -> str:
    """Return the name of the device that `auto` means, without importing any engine."""
    if find_spec("tensorrt"):
        return "tensorrt"
    if "onnxruntime-gpu" in onnxruntime_packages() or _has_cuda_library():
        return "cuda"
    return "tensorrt" if is_jetson() else "cpu"


def _has_cuda_library() -> bool:
    spec = find_spec("onnxruntime")
    library = "capi/libonnxruntime_providers_cuda.so"
    return bool(spec and spec.origin and (Path(spec.origin).parent / library).exists())
