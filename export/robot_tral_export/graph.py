"""A small ONNX graph builder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from robot_tral.arrays import Array

# The newest that both TensorRT 10.3 and JetPack 6's ONNX Runtime are known to take.
OPSET = 18
IR_VERSION = 9
RUNTIME_DOMAIN = "com.microsoft"

Shape = Sequence[int | str]


class Graph:
    """Values are names; an array given to `op` becomes a constant."""

    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "robot-tral", [], []),
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        self._graph = self._model.graph

    def input(self, name: str, dtype: type[np.generic], shape: Shape) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, _onnx_type(dtype), shape))
        return name

    def output(self, name: str, value: str, shape: Shape) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name], name))
        self._graph.output.append(
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        )

    def op(self, kind: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{kind}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def runtime_op(self, kind: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """One of ONNX Runtime's own fused operators, for CPU graphs alone."""
        if len(self._model.opset_import) == 1:
            self._model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
        return self.op(kind, *inputs, domain=RUNTIME_DOMAIN, **attributes)

    def cast(self, value: str | Array, dtype: type[np.generic]) -> str:
        return self.op("Cast", value, to=_onnx_type(dtype))

    def reshape(self, value: str, *shape: int) -> str:
        """As in ONNX, 0 keeps a dimension and -1 takes up the rest."""
        return self.op("Reshape", value, integers(*shape))

    def slice(self, value: str, axis: int, start: int, end: int) -> str:
        return self.op("Slice", value, integers(start), integers(end), integers(axis))

    def unit(self, value: str) -> str:
        return self.op("Div", value, self.op("ReduceL2", value, integers(-1), keepdims=1))

    def model(self) -> onnx.ModelProto:
        return self._model

    def _constant(self, value: Array | np.generic) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def integers(*values: int) -> Array:
    return np.array(values, np.int64)


def _onnx_type(dtype: type[np.generic]) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
