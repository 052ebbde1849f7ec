"""Transformer layers in floating point, in operators that TensorRT 10.3 runs correctly."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral_export.graph import Graph
from robot_tral_export.weights import Activation, Block, Linear, Norm, Transformer, VisionTower


class FloatLayers:
    """Products run in `dtype`. Norms and the residual stream stay in FP32, so nothing overflows."""

    def __init__(self, graph: Graph, dtype: type[np.float16] | type[np.float32]) -> None:
        self.graph = graph
        self.dtype = dtype

    def patches(self, pixels: str, tower: VisionTower) -> str:
        """A token for each patch of uint8 pixels."""
        graph, op = self.graph, self.graph.op
        x = self.normalised_planes(pixels, tower.mean, tower.std)
        x = op("Conv", x, self.weight(tower.patches), strides=tower.patches.shape[2:])
        by_channel = graph.reshape(self.widen(x), 0, tower.transformer.width, -1)
        return op("Transpose", by_channel, perm=[0, 2, 1])

    def normalised_planes(self, pixels: str, mean: Array, std: Array) -> str:
        """Return (batch, side, side, 3) uint8 pixels as (batch, 3, side, side) in `dtype`."""
        op = self.graph.op
        # TensorRT takes a uint8 input only when its first node is a Cast.
        x = op("Transpose", self.graph.cast(pixels, np.float32), perm=[0, 3, 1, 2])
        x = op("Sub", x, (255 * mean).reshape(3, 1, 1))
        return self.narrow(op("Mul", x, (1 / (255 * std)).reshape(3, 1, 1)))

    def transformer(
        self, x: str, model: Transformer, *, mask: str | None = None, first_only: bool = False
    ) -> str:
        """With `first_only`, the last block works on the class token alone, and returns it."""
        x = self.enter(x, model.width)
        for block in model.blocks:
            is_cut_short = first_only and block is model.blocks[-1]
            x = self._block(x, self.adapted(block, model.heads), model, mask, is_cut_short)
        return self.leave(x, model.width)

    def basis(self, width: int) -> Array:
        """Return the rotation of the residual stream that `adapted` blocks work in."""
        return np.eye(width, dtype=np.float32)

    def enter(self, x: str, width: int) -> str:
        """Return the residual stream in that basis."""
        return x

    def leave(self, x: str, width: int) -> str:
        """Undo `enter`."""
        return x

    def adapted(self, block: Block, heads: int) -> Block:
        return block

    def norm(self, x: str, norm: Norm) -> str:
        return self.graph.op(
            "LayerNormalization", x, norm.gain, norm.bias, axis=-1, epsilon=norm.epsilon
        )

    def linear(self, x: str, linear: Linear) -> str:
        product = self.graph.op("MatMul", x, self.weight(linear.weight))
        return self.graph.op("Add", product, linear.bias.astype(self.dtype))

    def weight(self, values: Array) -> str | Array:
        return values.astype(self.dtype)

    def activate(self, x: str, activation: Activation) -> str:
        op, number = self.graph.op, self.dtype
        if activation == "quick_gelu":
            return op("Mul", x, op("Sigmoid", op("Mul", x, number(1.702))))
        gate = op("Add", op("Erf", op("Div", x, number(np.sqrt(2)))), number(1))
        return op("Mul", op("Mul", x, gate), number(0.5))

    def narrow(self, x: str) -> str:
        return x if self.dtype is np.float32 else self.graph.cast(x, self.dtype)

    def widen(self, x: str) -> str:
        return x if self.dtype is np.float32 else self.graph.cast(x, np.float32)

    def _block(
        self, x: str, block: Block, model: Transformer, mask: str | None, first_only: bool
    ) -> str:
        normed = asking = self.block_input(x, block.attention_norm)
        if first_only:
            x, asking = (self.graph.slice(value, 1, 0, 1) for value in (x, normed))
        attended = self.attend(
            self.widening(asking, block.query),
            self.widening(normed, block.key),
            self.widening(normed, block.value),
            model.width,
            model.heads,
            mask,
        )
        x = self.graph.op("Add", x, self.block_output(attended, block.attention_out))
        return self.graph.op("Add", x, self.mlp(x, block, model.activation))

    def mlp(self, x: str, block: Block, activation: Activation) -> str:
        hidden = self.widening(self.block_input(x, block.mlp_norm), block.expand)
        return self._mlp_output(self.activate(hidden, activation), block.contract)

    def block_input(self, x: str, norm: Norm) -> str:
        return self.narrow(self.norm(x, norm))

    def widening(self, x: str, linear: Linear) -> str:
        return self.linear(x, linear)

    def block_output(self, x: str, linear: Linear) -> str:
        return self.widen(self.linear(x, linear))

    def _mlp_output(self, x: str, linear: Linear) -> str:
        return self.block_output(x, linear)

    def attend(
        self, query: str, key: str, value: str, width: int, heads: int, mask: str | None
    ) -> str:
        """Plain attention, scaling the query once: TensorRT 10.4 to 10.7 break other spellings."""
        op, head_width = self.graph.op, width // heads

        def by_head(x: str, order: list[int]) -> str:
            return op("Transpose", self.graph.reshape(x, 0, 0, heads, head_width), perm=order)

        query = op("Mul", query, self.dtype(head_width**-0.5))
        scores = op("MatMul", by_head(query, [0, 2, 1, 3]), by_head(key, [0, 2, 3, 1]))
        if mask is not None:
            scores = op("Add", scores, mask)
        mixed = op("MatMul", op("Softmax", scores, axis=-1), by_head(value, [0, 2, 1, 3]))
        merged = op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.graph.reshape(merged, 0, 0, width)


class CompactFloatLayers(FloatLayers):
    """FP32 arithmetic on weights that are stored in FP16, which halves the file."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, np.float32)

    def weight(self, values: Array) -> str:
        return self.graph.cast(values.astype(np.float16), np.float32)
