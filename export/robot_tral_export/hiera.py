"""SAM 2's image encoder, Hiera: a transformer that attends in windows and shrinks in stages."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral_export.graph import Graph, integers
from robot_tral_export.layers import FloatLayers
from robot_tral_export.weights import Block, Linear

STRIDE = 4  # Pixels for each token of the first stage.


@dataclass(frozen=True)
class WindowedBlock:
    block: Block
    heads: int
    window: int
    """The side of a window, in tokens. With 0, each token attends to all."""


@dataclass(frozen=True)
class Hiera:
    size: int
    mean: Array
    std: Array
    patches: Array
    positions: Array
    """(1, side, side, width), with the patches' bias."""
    blocks: list[WindowedBlock]


def hiera_stages(layers: FloatLayers, pixels: str, model: Hiera) -> list[str]:
    """Return each stage's (1, tokens, width) output in the layers' basis, the finest first."""
    graph, op = layers.graph, layers.graph.op
    side, width = model.positions.shape[2:]
    basis = layers.basis(width)
    patches = np.tensordot(basis.T, model.patches, 1)
    x = layers.normalised_planes(pixels, model.mean, model.std)
    padding = [patches.shape[-1] // 2] * 4
    x = op("Conv", x, layers.weight(patches), strides=[STRIDE] * 2, pads=padding)
    x = op("Add", op("Transpose", layers.widen(x), perm=[0, 2, 3, 1]), model.positions @ basis)
    x = graph.reshape(x, 1, -1, width)
    stages = []
    for each in model.blocks:
        stages += [x] * (each.block.shortcut is not None)
        x = _block(layers, x, each, side)
        side //= 2 if each.block.shortcut else 1
    return [*stages, x]


def _block(layers: FloatLayers, x: str, own: WindowedBlock, side: int) -> str:
    """Return the next (1, tokens, width). A block with a shortcut halves the side."""
    graph, op = layers.graph, layers.graph.op
    block = layers.adapted(own.block, own.heads)
    width, window = len(block.query.bias), own.window or side
    shrink = 2 if block.shortcut else 1
    normed = layers.block_input(x, block.attention_norm)

    projections = (block.query, block.key, block.value)
    if side % window == 0:
        windows = _partition(graph, normed, side, window, len(block.query.weight))
        query, key, value = (layers.widening(windows, linear) for linear in projections)
    else:
        query, key, value = (_padded(layers, normed, each, side, window) for each in projections)
    if block.shortcut:
        query = _max_pool(graph, query, window, width)
        shortcut = layers.widen(layers.widening(normed, block.shortcut))
        x = layers.enter(_max_pool(graph, shortcut, side, width), width)
    attended = layers.attend(query, key, value, width, own.heads, None)
    attended = _merge(graph, attended, side // shrink, window // shrink, width)
    x = op("Add", x, layers.block_output(attended, block.attention_out))
    return op("Add", x, layers.mlp(x, block, "gelu"))


def _padded(layers: FloatLayers, x: str, linear: Linear, side: int, window: int) -> str:
    """Return a projection of `x` in windows. Padding it first would only multiply many zeros."""
    product = layers.widening(x, Linear(linear.weight, np.zeros_like(linear.bias)))
    windows = _partition(layers.graph, product, side, window, len(linear.bias))
    return layers.graph.op("Add", windows, linear.bias.astype(layers.dtype))


def _partition(graph: Graph, x: str, side: int, window: int, width: int) -> str:
    """Return (1, side * side, width) tokens as (windows, window * window, width), zero-padded."""
    if margin := -side % window:
        square = graph.reshape(x, 1, side, side, width)
        x = graph.op("Pad", square, integers(0, 0, 0, 0, 0, margin, margin, 0))
    across = (side + margin) // window
    bands = graph.reshape(x, across, window, across, window * width)
    return graph.reshape(graph.op("Transpose", bands, perm=[0, 2, 1, 3]), -1, window**2, width)


def _merge(graph: Graph, windows: str, side: int, window: int, width: int) -> str:
    """Undo `_partition`."""
    across = -(-side // window)
    grid = graph.reshape(windows, across, across, window, window * width)
    x = graph.op("Transpose", grid, perm=[0, 2, 1, 3])
    if side % window:
        x = graph.reshape(x, across * window, across * window, width)
        x = graph.slice(graph.slice(x, 0, 0, side), 1, 0, side)
    return graph.reshape(x, 1, -1, width)


def _max_pool(graph: Graph, x: str, side: int, width: int) -> str:
    """Return the greatest of each 2x2 of (n, side * side, width) tokens."""
    squares = graph.reshape(x, -1, 2, side // 2, 2, width)
    rows = graph.op("ReduceMax", squares, integers(1), keepdims=0)
    pooled = graph.op("ReduceMax", graph.reshape(rows, -1, 2, width), integers(1), keepdims=0)
    return graph.reshape(pooled, -1, side**2 // 4, width)
