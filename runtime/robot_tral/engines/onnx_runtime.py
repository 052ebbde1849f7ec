"""Run one ONNX graph with ONNX Runtime, on the CPU or through CUDA."""

import io
import os
import platform
import re
import sys
from contextlib import redirect_stdout
from importlib import metadata
from pathlib import Path
from typing import Any

from robot_tral.arrays import Array
from robot_tral.engines.hardware import has_offline_cores
from robot_tral.errors import EngineError
from robot_tral.heap import trim_heaps

CUDA_PROVIDER = "CUDAExecutionProvider"
_FATAL_ONLY = 4  # ONNX Runtime's number for the log level that prints only fatal errors.
_ABORTING_VERSIONS = r"1\.(19|2[0-6])\."  # Measured under qemu, with 4 of 8 Arm cores online.

# ONNX Runtime sends usage statistics to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def onnxruntime_packages() -> dict[str, str]:
    """Return the version of each installed ONNX Runtime package, by name."""
    names = ("onnxruntime", "onnxruntime-gpu")
    return {
        name: metadata.version(name) for name in names if any(metadata.distributions(name=name))
    }


def require_safe_import() -> None:
    """Raise `EngineError` if importing or starting ONNX Runtime would abort the process."""
    if platform.machine() != "aarch64" or not has_offline_cores():
        return
    for name, version in onnxruntime_packages().items():
        if re.match(_ABORTING_VERSIONS, version):
            safe = "==1.18.1" if sys.version_info < (3, 11) else ">=1.27"
            raise EngineError(
                f"{name} {version} crashes on an Arm CPU with cores offline. Run `pip uninstall -y "
                f'{name} && pip install "onnxruntime{safe}"`, or use a power mode with every core.'
            )


def import_onnxruntime() -> Any:
    require_safe_import()
    try:
        import onnxruntime

        # Removing one of two clashing packages leaves a module that imports but is empty.
        onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    except (ImportError, AttributeError) as error:
        raise EngineError(
            "No inference engine is installed. Install robot-tral with its `cpu` extra: "
            'pip install ".[cpu]"'
        ) from error
    return onnxruntime


class CpuEngine:
    def __init__(
        self, graph: Path, threads: int = 0, *, is_brief: bool = False, keeps_buffers: bool = True
    ) -> None:
        """An engine that `is_brief` runs only a few times, so it is made to load quickly."""
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        if is_brief:  # Each FP16 weight is then widened only for its own layer's turn.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        options.intra_op_num_threads = threads
        # Models take turns, so an idle one's threads must not spin while the next one works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # It holds a second set of buffers, and saves no time.
        options.enable_cpu_mem_arena = self._keeps_buffers = keeps_buffers
        try:
            self._session = onnxruntime.InferenceSession(
                str(graph), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise EngineError(  # The file has passed its hash, so it is not damaged.
                f"{graph} cannot be loaded ({_first_line(error)}). "
                'Check the free memory, and run `pip install ".[cpu]"`.'
            ) from error
        trim_heaps()  # Loading leaves a freed copy of the weights on the heap.

    def run(self, **inputs: Array) -> list[Array]:
        outputs = list(self._session.run(None, inputs))
        if not self._keeps_buffers:
            trim_heaps()
        return outputs


class CudaEngine:
    def __init__(self, graph: Path | bytes) -> None:
        onnxruntime = import_onnxruntime()
        # TF32 is too coarse for the text towers, and cuDNN's exhaustive search takes minutes.
        provider = CUDA_PROVIDER, {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
        try:
            with redirect_stdout(io.StringIO()):  # It prints its faults, and then goes on.
                onnxruntime.preload_dlls()
                self._session = onnxruntime.InferenceSession(graph, providers=[provider])
        except Exception as error:
            raise _no_cuda(_first_line(error)) from error
        if self._session.get_providers()[0] != CUDA_PROVIDER:
            raise _no_cuda("its CUDA or cuDNN libraries did not load")
        self._session.disable_fallback()

    def run(self, **inputs: Array) -> list[Array]:
        try:
            return list(self._session.run(None, inputs))
        except Exception as error:
            raise _no_cuda(_first_line(error)) from error


def _no_cuda(cause: str) -> EngineError:
    return EngineError(
        f"ONNX Runtime cannot use the GPU ({cause}). Check its free memory, and run "
        'pip install "onnxruntime-gpu[cuda,cudnn]"; or give --device cpu.'
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
