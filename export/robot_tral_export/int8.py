"""Transformer layers in INT8 for ONNX Runtime's CPU kernels, with no calibration data.

CLIP's activations have outliers that ruin plain quantisation. Orthogonal rotations spread them
out and leave the function unchanged. No scale is shared between pictures, so an embedding never
depends on its batch-mates. docs/bundle.md has the method and its results.
"""

from functools import cache

import numpy as np

from robot_tral.arrays import Array
from robot_tral_export.graph import Graph, integers
from robot_tral_export.layers import FloatLayers
from robot_tral_export.weights import Block, Linear, Norm, VisionTower

_ZERO = np.uint8(128)
_LEVELS = 127
# A normalised and rotated token is close to a standard normal, so one step size fits all.
_NORMED_STEP = np.float32(4.0 / _LEVELS)
MLP_ROTATION_WIDTH = 16
_DEEPEST_GELU = 0.17  # No output of GELU is further below zero.


class Int8Layers(FloatLayers):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, np.float32)
        self._mlp_rotation = _hadamard(MLP_ROTATION_WIDTH)

    def patches(self, pixels: str, tower: VisionTower) -> str:
        """Pixels are 8-bit already, so they go in as they are, and the weights normalise them."""
        graph, side = self.graph, tower.patches.shape[-1]
        x = pixels
        for length in (3 * side, 3 * side**2):  # Into columns, and those into patches.
            x = graph.op("Transpose", graph.reshape(x, 0, 0, -1, length), perm=[0, 2, 1, 3])
        x = graph.reshape(x, 0, -1, 3 * side**2)
        weight = tower.patches.transpose(2, 3, 1, 0) / (255 * tower.std[:, None])
        bias = (weight * (_ZERO - 255 * tower.mean[:, None])).sum(axis=(0, 1, 2))
        return self._product(x, np.float32(1), quantise_patches(weight), bias)

    def basis(self, width: int) -> Array:
        return _rotation_that_norms_ignore(width)

    def enter(self, x: str, width: int) -> str:
        return self.graph.op("MatMul", x, self.basis(width))

    def leave(self, x: str, width: int) -> str:
        return self.graph.op("MatMul", x, self.basis(width).T)

    def adapted(self, block: Block, heads: int) -> Block:
        """The same block for a rotated residual stream, its norms' gains moved into the weights."""
        width = len(block.mlp_norm.gain)
        stream = _rotation_that_norms_ignore(width)

        def after_norm(linear: Linear, norm: Norm = block.attention_norm) -> Linear:
            return norm.fold_into(linear).after(_rotation_that_norms_ignore(len(norm.gain)).T)

        by_head = np.kron(np.eye(heads, dtype=np.float32), _orthogonal(width // heads))
        groups = block.contract.weight.reshape(-1, MLP_ROTATION_WIDTH, width)
        contract = Linear((self._mlp_rotation.T @ groups).reshape(-1, width), block.contract.bias)
        return Block(
            attention_norm=block.attention_norm.plain(),
            query=after_norm(block.query),
            key=after_norm(block.key),
            value=after_norm(block.value).then(by_head),
            attention_out=block.attention_out.after(by_head.T).then(stream),
            mlp_norm=block.mlp_norm.plain(),
            expand=after_norm(block.expand, block.mlp_norm),
            contract=contract.then(stream),
            shortcut=block.shortcut and after_norm(block.shortcut),
        )

    def block_input(self, x: str, norm: Norm) -> str:
        return self.graph.op("QuantizeLinear", self.norm(x, norm), _NORMED_STEP, _ZERO)

    def widening(self, x: str, linear: Linear) -> str:
        return self._product(x, _NORMED_STEP, quantise_weight(linear.weight), linear.bias)

    def block_output(self, x: str, linear: Linear) -> str:
        """Nothing bounds these inputs, so each token gets a step size of its own."""
        return self._product_by_token(x, self.graph.op("Abs", x), 1e-6, linear)

    def _product_by_token(self, x: str, sizes: str, least_peak: float, linear: Linear) -> str:
        op = self.graph.op
        peak = op("Max", op("ReduceMax", sizes, integers(-1), keepdims=1), np.float32(least_peak))
        step = np.float32(1 / _LEVELS)
        quantised = op("QuantizeLinear", op("Div", x, peak), step, _ZERO)
        product = self._product(quantised, step, quantise_weight(linear.weight))
        return op("Add", op("Mul", product, peak), linear.bias)

    def _mlp_output(self, x: str, linear: Linear) -> str:
        groups = self.graph.reshape(x, 0, -1, MLP_ROTATION_WIDTH)
        rotated = self.graph.op("MatMul", groups, self._mlp_rotation)
        return self.block_output(self.graph.reshape(rotated, 0, -1, len(linear.weight)), linear)

    def attend(
        self, query: str, key: str, value: str, width: int, heads: int, mask: str | None
    ) -> str:
        assert mask is None, "Only image towers run in INT8."
        return self.graph.runtime_op("MultiHeadAttention", query, key, value, num_heads=heads)

    def _product(self, x: str, step: np.float32, weight: tuple[Array, Array], *bias: Array) -> str:
        levels, steps = weight
        return self.graph.runtime_op(
            "MatMulIntegerToFloat", x, levels, step, steps, _ZERO, np.int8(0), *bias
        )


class TameInt8Layers(Int8Layers):
    """For a model whose MLPs have no outliers, and so need no rotation. Their GELU bounds them."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._mlp_rotation = np.eye(MLP_ROTATION_WIDTH, dtype=np.float32)

    def _mlp_output(self, x: str, linear: Linear) -> str:
        return self._product_by_token(x, x, _DEEPEST_GELU, linear)


def quantise_weight(weight: Array) -> tuple[Array, Array]:
    """INT8 levels, and a step size for each column.

    An x86 CPU without VNNI adds the products of rows 2i and 2i+1 in 16 bits, and saturates.
    Keeping each such pair's sum within 128 rules that out, at less cost than 7-bit weights.
    """
    pair_sums = np.abs(weight[0::2] + weight[1::2])
    peaks = np.maximum(np.abs(weight).max(axis=0), pair_sums.max(axis=0))
    steps = (np.maximum(peaks, 1e-12) / _LEVELS).astype(np.float32)
    return np.round(weight / steps).astype(np.int8), steps


def quantise_patches(weight: Array) -> tuple[Array, Array]:
    """The same for weights of shape (row, column, channel, output).

    Neighbouring pixels are alike, so plain rounding errors would add up. Rounding the running
    sums makes them cancel, and moves a level by at most 2, for which room is left.
    """
    steps = quantise_weight(weight.reshape(-1, weight.shape[-1]))[1] * (_LEVELS / (_LEVELS - 3))
    sums = np.round((weight / steps).cumsum(axis=0, dtype=float).cumsum(axis=1))
    levels = np.diff(np.diff(sums, axis=0, prepend=0), axis=1, prepend=0)
    return levels.reshape(-1, len(steps)).astype(np.int8), steps


def _orthogonal(width: int) -> Array:
    matrix, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((width, width)))
    return np.asarray(matrix, np.float32)


@cache
def _rotation_that_norms_ignore(width: int) -> Array:
    """A rotation that fixes the all-ones direction keeps each token's mean and variance."""
    seed = np.random.default_rng(1).standard_normal((width, width))
    seed[:, 0] = 1
    basis, _ = np.linalg.qr(seed)
    inner = np.eye(width)
    inner[1:, 1:] = _orthogonal(width - 1)
    return np.asarray(basis @ inner @ basis.T, np.float32)


def _hadamard(width: int) -> Array:
    matrix = np.ones((1, 1))
    while len(matrix) < width:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return np.asarray(matrix / np.sqrt(width), np.float32)
