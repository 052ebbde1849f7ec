"""Export any torch image encoder by tracing it. Plain ViTs take the faster road in `towers`."""

import copy
from collections.abc import Sequence

import onnx
import torch
from onnxscript.onnx_opset import opset18 as op
from torch.onnx import ONNXProgram

from robot_tral_export.graph import IR_VERSION, OPSET
from robot_tral_export.towers import Device

_MASKED_SCORE = -6e4  # Near the lowest finite FP16 value, so softmax gives it no weight.


class _FromPixels(torch.nn.Module):
    def __init__(
        self,
        encoder: torch.nn.Module,
        size: int,
        mean: Sequence[float],
        std: Sequence[float],
        dtype: torch.dtype,
    ) -> None:
        super().__init__()
        self.encoder = copy.deepcopy(encoder).to(dtype)
        # Whole planes, since ONNX Runtime is slow to broadcast over three interleaved channels.
        plane = torch.full((3, size, size), 255.0)
        self.mean = plane * torch.tensor(mean).reshape(3, 1, 1)
        self.gain = 1 / (plane * torch.tensor(std).reshape(3, 1, 1))
        self.dtype = dtype

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        # TensorRT takes a uint8 input only when its first node is a Cast.
        normalised = (pixels.float().permute(0, 3, 1, 2).contiguous() - self.mean) * self.gain
        embedding: torch.Tensor = self.encoder(normalised.to(self.dtype)).float()
        return embedding.div(torch.linalg.vector_norm(embedding, dim=1, keepdim=True))


def traced_graph(
    encoder: torch.nn.Module, size: int, mean: Sequence[float], std: Sequence[float], device: Device
) -> onnx.ModelProto:
    """FP32 for the CPU, FP16 for the GPU."""
    dtype = torch.float32 if device == "cpu" else torch.float16
    program = torch.onnx.export(
        _FromPixels(encoder, size, mean, std, dtype).eval(),
        (torch.zeros(2, size, size, 3, dtype=torch.uint8),),
        input_names=["pixels"],
        output_names=["embedding"],
        dynamic_shapes=({0: "batch"},),
        opset_version=OPSET,
        custom_translation_table={torch.ops.aten.scaled_dot_product_attention.default: _attention},
        verbose=False,
    )
    assert isinstance(program, ONNXProgram)
    model = program.model_proto
    model.ir_version = IR_VERSION
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this machine.
    return model


def _attention(query, key, value, mask=None, dropout=0.0, is_causal=False, scale=None, **_):  # type: ignore[no-untyped-def]
    """Plain attention, scaling the query once: TensorRT 10.4 to 10.7 break the stock spelling."""
    *outer, rows, columns = range(len(key.shape))
    factor = op.CastLike(scale or query.shape[-1] ** -0.5, query)
    scores = op.MatMul(op.Mul(query, factor), op.Transpose(key, perm=[*outer, columns, rows]))
    if mask is not None and mask.dtype == onnx.TensorProto.BOOL:
        scores = op.Where(mask, scores, op.CastLike(_MASKED_SCORE, scores))  # type: ignore[type-var]
    elif mask is not None:
        scores = op.Add(scores, mask)
    return op.MatMul(op.Softmax(scores, axis=-1), value)
