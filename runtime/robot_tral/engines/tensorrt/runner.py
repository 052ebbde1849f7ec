"""Run a built engine. Polygraphy's own runner reuses its results, and is not for production."""

import math
import re
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import tensorrt
from polygraphy import cuda
from polygraphy.exception import PolygraphyException
from polygraphy.logger import G_LOGGER

from robot_tral.arrays import Array
from robot_tral.engines.tensorrt.job import Profile
from robot_tral.errors import EngineError

G_LOGGER.module_severity = G_LOGGER.CRITICAL + 1  # It would print its exceptions among our results.
_MOST_ITEM_BYTES = 4  # Sizes the buffers: every tensor is uint8, int32 or float32.


class StaleEngineError(EngineError):
    """This TensorRT cannot load the engine, for a reason other than lack of memory."""


class _Logger(tensorrt.ILogger):  # type: ignore[misc]
    """Keeps TensorRT's latest errors for our messages. Its own logger prints to standard output."""

    def __init__(self) -> None:
        tensorrt.ILogger.__init__(self)
        self.errors: deque[str] = deque(maxlen=3)

    def log(self, severity: Any, message: str) -> None:
        if severity in (self.ERROR, self.INTERNAL_ERROR):
            self.errors.append(" ".join(message.split()))


_LOGGER = _Logger()


class TensorRtEngine:
    def __init__(self, serialized: bytes, profile: Profile) -> None:
        _LOGGER.errors.clear()
        try:
            self._runtime = tensorrt.Runtime(_LOGGER)  # It must outlive the engine.
        except TypeError as error:  # How the bindings report that CUDA did not start.
            raise EngineError(_message("its runtime did not start")) from error
        self._engine = engine = self._runtime.deserialize_cuda_engine(serialized)
        if engine is None:
            message = _message("the engine does not load")
            lacks_memory = re.search("out ?of ?memory|alloc", message, re.IGNORECASE)
            raise EngineError(message) if lacks_memory else StaleEngineError(message)
        self._context = context = engine.create_execution_context()
        _require(context is not None, "there is no room for the engine")
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        self._outputs = [name for name in names if name not in profile]
        self._batch = min(greatest[0] for *_, greatest in profile.values())
        self._lock = threading.Lock()

        for name, (*_, greatest) in profile.items():
            _require(context.set_input_shape(name, greatest), f"{name} cannot be {greatest}")
        resources = ExitStack()
        weakref.finalize(self, resources.close)
        with _cuda_errors():
            self._stream = resources.enter_context(cuda.Stream())
            sizes = {n: math.prod(context.get_tensor_shape(n)) * _MOST_ITEM_BYTES for n in names}
            self._addresses = {
                name: resources.enter_context(cuda.DeviceArray.raw((size,))).ptr
                for name, size in sizes.items()
            }
        for name, address in self._addresses.items():
            _require(context.set_tensor_address(name, address), f"{name} cannot be bound")

    def run(self, **inputs: Array) -> list[Array]:
        count = len(next(iter(inputs.values())))
        with self._lock, _cuda_errors():
            batches = [
                self._run({name: rows[at : at + self._batch] for name, rows in inputs.items()})
                for at in range(0, count, self._batch)
            ]
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]

    def _run(self, inputs: dict[str, Array]) -> list[Array]:
        context = self._context
        inputs = {name: np.ascontiguousarray(values) for name, values in inputs.items()}
        for name, values in inputs.items():
            is_set = context.set_input_shape(name, values.shape)
            _require(is_set, f"{name} cannot be {values.shape}")
            self._copy(self._addresses[name], values.ctypes.data, values.nbytes)
        _require(context.execute_async_v3(self._stream.ptr), "inference did not start")
        outputs = [np.empty(tuple(context.get_tensor_shape(n)), np.float32) for n in self._outputs]
        for name, values in zip(self._outputs, outputs, strict=True):
            self._copy(values.ctypes.data, self._addresses[name], values.nbytes)
        self._stream.synchronize()
        return outputs

    def _copy(self, target: int, source: int, size: int) -> None:
        cuda.wrapper().memcpy(target, source, size, cuda.MemcpyKind.Default, self._stream.ptr)


def require_cuda_runtime() -> None:
    try:
        cuda.wrapper()
    except OSError as error:
        raise EngineError(
            "libcudart was not found. Install CUDA (on a Jetson: sudo apt install nvidia-jetpack), "
            "or put it on LD_LIBRARY_PATH; or give --device cpu."
        ) from error


@contextmanager
def _cuda_errors() -> Iterator[None]:
    try:
        yield
    except PolygraphyException as error:
        raise EngineError(_message(str(error).partition(".")[0])) from error


def _require(has_worked: bool, cause: str) -> None:
    """Raise `EngineError` unless a call worked. TensorRT fails by returning False or None."""
    if not has_worked:
        raise EngineError(_message(cause))


def _message(cause: str) -> str:
    cause = "; ".join([cause, *_LOGGER.errors]).replace(". ", ", ")
    return f"TensorRT failed ({cause}). Check the GPU's free memory, or give --device cpu."
