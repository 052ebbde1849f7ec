"""A TensorRT that computes real outputs with ONNX Runtime. Enums and loggers are NVIDIA's own.

DOUBLE_FAULT makes it misbehave: fp16, always, killed, no build, stale, no memory or no
runtime.
"""

import ctypes
import json
import os
import signal

import numpy as np
import onnx
import tensorrt_bindings as real
from signatures import Held, held, require_fit

__version__ = os.environ.get("DOUBLE_VERSION", real.__version__)
_CUDA = ctypes.CDLL("libcudart.so")
_FAULT = os.environ.get("DOUBLE_FAULT")
_LOAD_ERRORS = {
    "stale": "Error Code 1: Serialization (Version tag does not match)",
    "no memory": "Error Code 2: OutOfMemory (no further information)",
}

init_libnvinfer_plugins = held(lambda *_: True, real.init_libnvinfer_plugins)


def __getattr__(name):
    return getattr(real, name)


class ITensor(Held):
    is_shape_tensor, dtype = False, real.float32

    def __init__(self, value):
        self._name = value.name
        self._shape = [size.dim_value or -1 for size in value.type.tensor_type.shape.dim]

    name = property(lambda self: self._name)
    shape = property(lambda self: self._shape)


class INetworkDefinition(Held):
    def __init__(self, flags):
        self._flags, self._model = flags, None

    def __iter__(self):
        return iter(())

    num_inputs = property(lambda self: len(self._model.graph.input))

    def get_input(self, index):
        return ITensor(self._model.graph.input[index])

    def get_flag(self, flag):
        return bool(self._flags >> int(flag) & 1)


class OnnxParser(Held):
    num_errors = 0

    def __init__(self, network, logger):
        require_fit(real.OnnxParser.__init__, (network, logger))
        self._network = network

    def parse(self, model):
        self._network._model = onnx.load_from_string(model)
        return True


class IOptimizationProfile(Held):
    def __init__(self):
        self._shapes = {}

    def set_shape(self, name, least, usual, greatest):
        assert all(a <= b <= c for a, b, c in zip(least, usual, greatest, strict=True))
        self._shapes[name] = least, greatest


class IHostMemory(bytes):
    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


class ITimingCache(Held):
    def __init__(self, content):
        self._content = content

    def combine(self, other, ignore_mismatch):
        return True

    def serialize(self):
        return IHostMemory(self._content)


class IBuilderConfig(Held):
    DLA_core, default_device_type, num_optimization_profiles = -1, real.DeviceType.GPU, 1
    engine_capability = int8_calibrator = None

    def add_optimization_profile(self, profile):
        self._profile = profile

    def set_memory_pool_limit(self, pool, size):
        self._limit = pool, size

    def create_timing_cache(self, content):
        return ITimingCache(content)

    def set_timing_cache(self, cache, ignore_mismatch):
        self._cache = cache

    def get_timing_cache(self):
        return self._cache

    def _nothing(self, *_):
        return 0

    clear_flag = get_flag = get_memory_pool_limit = get_tactic_sources = _nothing
    get_preview_feature = get_quantization_flag = _nothing


class Builder(Held):
    def __init__(self, logger):
        require_fit(real.Builder.__init__, (logger,))

    def create_network(self, flags):
        return INetworkDefinition(flags)

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        assert network._flags == 1 << int(real.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
        assert config._limit == (real.MemoryPoolType.WORKSPACE, 1 << 30)
        if _FAULT == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if _FAULT == "no build":
            return None
        config._cache._content += b"+"
        types = {tensor.data_type for tensor in network._model.graph.initializer}
        is_wrong = _FAULT == "always" or (_FAULT == "fp16" and onnx.TensorProto.FLOAT16 in types)
        header = {"shapes": config._profile._shapes, "is_wrong": is_wrong, "fault": _FAULT}
        return IHostMemory(json.dumps(header).encode() + b"\n" + network._model.SerializeToString())


class Runtime(Held):
    def __init__(self, logger):
        require_fit(real.Runtime.__init__, (logger,))
        if _FAULT == "no runtime":
            raise TypeError("pybind11::init(): factory function returned nullptr")
        self._logger = logger

    def deserialize_cuda_engine(self, serialized):
        header, _, model = serialized.partition(b"\n")
        header = json.loads(header)
        if _FAULT in _LOAD_ERRORS and header["fault"] != _FAULT:
            self._logger.log(real.ILogger.ERROR, _LOAD_ERRORS[_FAULT])
            return None
        return ICudaEngine(header, model)


class ICudaEngine(Held):
    def __init__(self, header, model):
        import onnxruntime

        self._header, self._session = header, onnxruntime.InferenceSession(model)
        tensors = (*self._session.get_inputs(), *self._session.get_outputs())
        self._tensors = {tensor.name: tensor for tensor in tensors}

    num_io_tensors = property(lambda self: len(self._tensors))

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext(Held):
    def __init__(self, engine):
        self._engine, self._shapes, self._addresses = engine, {}, {}

    def set_input_shape(self, name, shape):
        least, greatest = self._engine._header["shapes"][name]
        self._shapes[name] = shape
        return all(a <= b <= c for a, b, c in zip(least, shape, greatest, strict=True))

    def get_tensor_shape(self, name):
        tensors = self._engine._tensors
        known = {
            symbol: size
            for each, shape in self._shapes.items()
            for symbol, size in zip(tensors[each].shape, shape, strict=True)
        }
        return real.Dims([known.get(size, size) for size in tensors[name].shape])

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        session = self._engine._session
        outputs = session.run(None, {name: self._on_device(name) for name in self._shapes})
        for tensor, values in zip(session.get_outputs(), outputs, strict=True):
            self._on_device(tensor.name)[:] = np.nan if self._engine._header["is_wrong"] else values
        return True

    def _on_device(self, name):
        kind = self._engine._tensors[name].type[len("tensor(") : -1].replace("float", "float32")
        shape, address = tuple(self.get_tensor_shape(name)), self._addresses[name]
        size = int(np.prod(shape)) * np.dtype(kind).itemsize
        assert _CUDA.is_on_device(ctypes.c_void_p(address), ctypes.c_size_t(size))
        return np.ndarray(shape, kind, (ctypes.c_char * size).from_address(address))
