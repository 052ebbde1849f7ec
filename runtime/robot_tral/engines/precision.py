"""Turn an FP16 graph into FP32, for a GPU on which FP16 gives wrong results."""

from pathlib import Path

import numpy as np

from robot_tral.errors import EngineError


def widened(graph: Path) -> bytes:
    """Return the graph serialised in FP32. TensorRT takes its precision from the file alone."""
    try:
        import onnx
    except ImportError as error:
        raise EngineError(
            "Rebuilding in FP32 needs the onnx package. Run `pip install onnx`, "
            "or give --device cpu."
        ) from error
    half, full = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
    model = onnx.load(graph)
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == half:
            attribute.i = full
    for tensor in (*model.graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == half:
            values = onnx.numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())
