"""Whole vision and text towers as ONNX graphs."""

from typing import Literal, TypeAlias

import numpy as np
import onnx
import torch

from robot_tral.arrays import Array
from robot_tral_export.graph import Graph, integers
from robot_tral_export.int8 import Int8Layers
from robot_tral_export.layers import CompactFloatLayers, FloatLayers
from robot_tral_export.patch_grid import PatchGrid
from robot_tral_export.weights import TextWeights, VisionTower

Device: TypeAlias = Literal["cpu", "gpu"]
DEVICES: tuple[Device, ...] = ("cpu", "gpu")
MASKED = np.float32(-1e9)
# One ONNX file holds 2 GB, and no Jetson has room for more.
_MAX_TOWER_PARAMETERS = 450_000_000


def is_too_large(tower: torch.nn.Module) -> bool:
    return sum(parameter.numel() for parameter in tower.parameters()) > _MAX_TOWER_PARAMETERS


def vision_layers(device: Device, on_cpu: type[Int8Layers] = Int8Layers) -> FloatLayers:
    return on_cpu(Graph()) if device == "cpu" else FloatLayers(Graph(), np.float16)


def vision_tokens(
    layers: FloatLayers, tower: VisionTower, *, first_only: bool, grid: PatchGrid | None = None
) -> str:
    """Add the `pixels` input and the whole tower. Returns the normalised output tokens.

    The input is square, unless there is a `grid`.
    """
    graph, op = layers.graph, layers.graph.op
    sides = ("height", "width") if grid else (tower.size, tower.size)
    x = layers.patches(graph.input("pixels", np.uint8, ["batch", *sides, 3]), tower)
    # An empty first token takes the class embedding along with its position.
    positions = tower.positions.copy()
    positions[0] += tower.class_token
    fitted = op("Concat", positions[:1], grid.rows_of(positions[1:]), axis=0) if grid else None
    x = op("Add", op("Pad", x, integers(0, 1, 0, 0, 0, 0)), fitted or positions)
    x = layers.norm(x, tower.first_norm)
    x = layers.transformer(x, tower.transformer, first_only=first_only)
    return layers.norm(x, tower.last_norm)


def image_graph(tower: VisionTower, projection: Array, device: Device) -> onnx.ModelProto:
    layers = vision_layers(device)
    graph = layers.graph
    pooled = graph.reshape(vision_tokens(layers, tower, first_only=True), 0, -1)
    embedding = graph.unit(graph.op("MatMul", pooled, projection))
    graph.output("embedding", embedding, ["batch", projection.shape[1]])
    return graph.model()


class TextInput:
    """The inputs of every text graph, which runs in FP32 on every device.

    `ends` gives each text's last position, because ArgMax over the ids is fragile on TensorRT.
    """

    def __init__(self, token_table: Array, positions: Array) -> None:
        self.layers = CompactFloatLayers(Graph())
        graph, op = self.layers.graph, self.layers.graph.op
        tokens = graph.input("tokens", np.int32, ["batch", "length"])
        self.ends = graph.reshape(graph.input("ends", np.int32, ["batch"]), -1, 1, 1)
        self._length = graph.slice(op("Shape", tokens), 0, 1, 2)
        self.places = self.up_to_length(np.arange(len(positions), dtype=np.int32), 0)
        embedded = graph.cast(op("Gather", token_table.astype(np.float16), tokens), np.float32)
        self.embedded = op("Add", embedded, self.up_to_length(positions, 0))

    def up_to_length(self, values: str | Array, axis: int) -> str:
        return self.layers.graph.op("Slice", values, integers(0), self._length, integers(axis))

    def pool(self, x: str, is_chosen: str) -> str:
        """The sum of the chosen tokens."""
        graph = self.layers.graph
        return graph.reshape(graph.op("MatMul", graph.cast(is_chosen, np.float32), x), 0, -1)


def text_graph(tower: TextWeights) -> onnx.ModelProto:
    text, context = TextInput(tower.tokens, tower.positions), len(tower.positions)
    layers, graph = text.layers, text.layers.graph
    causal = np.triu(np.full((context, context), MASKED, np.float32), k=1)
    mask = text.up_to_length(text.up_to_length(causal, 0), 1)
    x = layers.transformer(text.embedded, tower.transformer, mask=mask)
    pooled = layers.norm(text.pool(x, graph.op("Equal", text.places, text.ends)), tower.last_norm)
    embedding = graph.unit(graph.op("MatMul", pooled, tower.projection))
    graph.output("embedding", embedding, ["batch", tower.projection.shape[1]])
    return graph.model()
