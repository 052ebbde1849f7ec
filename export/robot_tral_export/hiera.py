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
    """Return each stage's (1, side, side, width) output for one picture, the finest first."""
    graph, op = layers.graph, layers.graph.op
    x = layers.normalised_planes(pixels, model.mean, model.std)
    padding = [model.patches.shape[-1] // 2] * 4
    x = op("Conv", x, layers.weight(model.patches), strides=[STRIDE] * 2, pads=padding)
    x = op("Add", op("Transpose", layers.widen(x), perm=[0, 2, 3, 1]), model.positions)
    side, width = model.positions.shape[2:]
    x = layers.enter(graph.reshape(x, 1, -1, width), width)
    stages = []
    for each in model.blocks:
        if each.block.shortcut:
            stages.append(graph.reshape(layers.leave(x, width), 1, side, side, width))
        x = _block(layers, x, each, side)
        if each.block.shortcut:
            side, width = side // 2, 2 * width
    return [*stages, graph.reshape(layers.leave(x, width), 1, side, side, width)]


def _block(layers: FloatLayers, x: str, own: WindowedBlock, side: int) -> str:
    """Return the next (1, tokens, width). A block with a shortcut halves the side."""
    graph, op = layers.graph, layers.graph.op
    block = layers.adapted(own.block, own.heads)
    width, window = len(block.query.bias), own.window or side
    shrink = 2 if block.shortcut else 1
    normed = layers.block_input(x, block.attention_norm)

    def in_windows(linear: Linear) -> str:
        if side % window == 0:
            return _partition(graph, layers.widening(normed, linear), side, window, width)
        # The original pads first, and so multiplies many zeros. They give just the bias.
        product = layers.widening(normed, Linear(linear.weight, np.zeros_like(linear.bias)))
        windows = _partition(graph, product, side, window, width)
        return op("Add", windows, linear.bias.astype(layers.dtype))

    query, key, value = map(in_windows, (block.query, block.key, block.value))
    if block.shortcut:
        query = _max_pool(graph, query, window, width)
        shortcut = layers.widen(layers.widening(normed, block.shortcut))
        x = layers.enter(_max_pool(graph, shortcut, side, width), width)
    attended = layers.attend(query, key, value, width, own.heads, None)
    attended = _merge(graph, attended, side // shrink, window // shrink, width)
    x = op("Add", x, layers.block_output(attended, block.attention_out))
    return op("Add", x, layers.mlp(x, block, "gelu"))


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
    for length in (width, side // 2 * width):  # Neighbours in a row, and then whole rows.
        pairs = graph.reshape(x, -1, 2, length)
        x = graph.op("Max", graph.slice(pairs, 1, 0, 1), graph.slice(pairs, 1, 1, 2))
    return graph.reshape(x, -1, side**2 // 4, width)
