"""SAM 2's prompt encoder and mask decoder, for boxes alone. They are small, and stay in FP32."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral_export.graph import integers
from robot_tral_export.layers import FloatLayers
from robot_tral_export.weights import Linear, State

_MASK_TOKEN = 2  # Its place among the tokens. The three after it are for ambiguous prompts.


class MaskDecoder:
    def __init__(self, encoder: FloatLayers, state: State, heads: int, side: int) -> None:
        """`state` is the whole model's, and `side` counts the tokens across the picture."""
        self._graph, self._op = encoder.graph, encoder.graph.op
        self._basis = encoder.basis
        self._layers = FloatLayers(encoder.graph, np.float32)
        self._state = state
        self._heads = heads
        self._side = side

    def masks(self, stages: list[str], boxes: str, size: int) -> str:
        """Return (1, n, 4 * side, 4 * side) logits, for (1, n, 4) boxes in fractions of `size`."""
        graph, op, layers, side = self._graph, self._op, self._layers, self._side
        state = self._state.below("mask_decoder")
        fine, middle, image = self._neck(stages)
        token, image = self._two_way(self._tokens(boxes, size), image)

        # A 2x2 transposed convolution is a product that gives four pixels for each. They stay
        # together until the end, so that only the one-channel result has to be rearranged.
        first, second = (_upscaling(state, f"upscale_conv{number}") for number in (1, 2))
        x = op("Add", layers.linear(image, first), middle)
        x = graph.reshape(x, 0, -1, len(second.weight))
        x = layers.activate(layers.norm(x, state.norm("upscale_layer_norm", 1e-6)), "gelu")
        x = layers.activate(op("Add", layers.linear(x, second), fine), "gelu")
        x = graph.reshape(x, 0, -1, len(second.bias) // 4)

        weights = self._mlp(token, state.below("output_hypernetworks_mlps.0"))
        logits = op("MatMul", x, op("Transpose", weights, perm=[0, 2, 1]))
        logits = graph.reshape(logits, 0, side, side, 2, 2, 2, 2)
        logits = op("Transpose", logits, perm=[0, 1, 3, 5, 2, 4, 6])
        return graph.reshape(logits, 1, -1, 4 * side, 4 * side)

    def _neck(self, stages: list[str]) -> tuple[str, str, str]:
        """Return the two fine feature maps in the upscaling's order, and the image tokens."""
        graph, op, linear, side = self._graph, self._op, self._layers.linear, self._side
        state = self._state
        laterals = [state.pointwise(f"vision_encoder.neck.convs.{3 - at}") for at in range(4)]
        laterals = [each.after(self._basis(len(each.weight)).T) for each in laterals]
        skips = []
        for level, order in enumerate(([0, 3, 1, 4, 2, 5, 6], [0, 2, 1, 3, 4])):
            narrowing = state.pointwise(f"mask_decoder.conv_s{level}")
            x = linear(stages[level], laterals[level].then(narrowing.weight).plus(narrowing.bias))
            x = graph.reshape(x, *(side, *[2] * (2 - level)) * 2, -1)
            x = op("Transpose", x, perm=order)
            skips.append(graph.reshape(x, 1, -1, 4 * len(narrowing.bias)))

        constant = state.array("no_memory_embedding").ravel()
        constant = constant + state.array("prompt_encoder.no_mask_embed.weight").ravel()
        own = linear(stages[2], laterals[2].plus(constant))
        coarse = graph.reshape(linear(stages[3], laterals[3]), side // 2, 1, side // 2, 1, -1)
        image = op("Add", graph.reshape(own, side // 2, 2, side // 2, 2, -1), coarse)
        return skips[0], skips[1], graph.reshape(image, 1, side**2, -1)

    def _tokens(self, boxes: str, size: int) -> str:
        """Return (n, 9, width): six output tokens, each box's two corners, and one for padding."""
        graph, op, state = self._graph, self._op, self._state
        frequencies = state.array("prompt_encoder.shared_embedding.positional_embedding")
        corners = op("Add", graph.reshape(boxes, -1, 2, 2), np.float32(0.5 / size - 0.5))
        angles = op("MatMul", corners, 4 * np.pi * frequencies)
        encoded = op("Concat", op("Sin", angles), op("Cos", angles), axis=-1)
        outputs = ("obj_score_token", "iou_token", "mask_tokens")
        constant = np.concatenate(
            [
                *(state.array(f"mask_decoder.{name}.weight") for name in outputs),
                state.array("prompt_encoder.point_embed.weight")[2:],
                state.array("prompt_encoder.not_a_point_embed.weight"),
            ]
        )
        padded = op("Pad", encoded, integers(0, len(constant) - 3, 0, 0, 1, 0))
        return op("Add", padded, constant[None])

    def _two_way(self, prompt: str, image: str) -> tuple[str, str]:
        """Return the mask's token and the image, after each side has attended to the other."""
        op, state = self._op, self._state.below("mask_decoder.transformer")
        places = self._places()

        def added(x: str, change: str, layer: State, norm: str) -> str:
            return self._layers.norm(op("Add", x, change), layer.norm(norm))

        x = prompt
        for number, layer in enumerate(state.below("layers").layers()):
            asking = op("Add", x, prompt) if number else x
            attended = self._attend(layer.below("self_attn"), asking, asking, x)
            x = op("Add", x, attended) if number else attended
            x = self._layers.norm(x, layer.norm("layer_norm1"))
            placed = op("Add", image, places)
            to_image = layer.below("cross_attn_token_to_image")
            # In the first layer all boxes share the image, so its projections cost little.
            attend = self._attend_to_many if number else self._attend
            attended = attend(to_image, op("Add", x, prompt), placed, image)
            x = added(x, attended, layer, "layer_norm2")
            x = added(x, self._mlp(x, layer.below("mlp")), layer, "layer_norm3")
            to_tokens = layer.below("cross_attn_image_to_token")
            attended = self._attend_to_few(to_tokens, placed, op("Add", x, prompt), x)
            image = added(image, attended, layer, "layer_norm4")
        final = state.below("final_attn_token_to_image")
        x, prompt = (
            self._graph.slice(each, 1, _MASK_TOKEN, _MASK_TOKEN + 1) for each in (x, prompt)
        )
        attended = self._attend_to_many(
            final, op("Add", x, prompt), op("Add", image, places), image
        )
        return added(x, attended, state, "layer_norm_final_attn"), image

    def _places(self) -> Array:
        """Return the image tokens' position encoding, (1, side * side, width)."""
        along = (2 * np.arange(self._side) + 1) / self._side - 1
        centres = np.stack(np.meshgrid(along, along), axis=-1).reshape(1, -1, 2)
        frequencies = self._state.array("shared_image_embedding.positional_embedding")
        angles = 2 * np.pi * centres @ frequencies
        return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1).astype(np.float32)

    def _attend(self, state: State, query: str, key: str, value: str) -> str:
        layers, out = self._layers, state.linear("o_proj")
        query, key, value = (
            layers.linear(x, state.linear(f"{name}_proj"))
            for name, x in zip("qkv", (query, key, value), strict=True)
        )
        attended = layers.attend(query, key, value, len(out.weight), self._heads, None)
        return layers.linear(attended, out)

    def _attend_to_many(self, state: State, query: str, key: str, value: str) -> str:
        """Return what `_attend` would. Projecting the few queries back is cheaper than all keys."""
        graph, op, heads = self._graph, self._op, self._heads
        keys, values = state.linear("k_proj"), state.linear("v_proj")
        # The keys' bias adds the same to all of a query's scores, so softmax ignores it.
        probes = self._through_heads(query, state.linear("q_proj"), self._scaled(keys.weight.T))
        scores = op("MatMul", probes, op("Transpose", key, perm=[0, 2, 1]))
        mixed = op("MatMul", op("Softmax", scores, axis=-1), value)
        mixed = graph.reshape(mixed, 0, heads, -1, len(values.weight))
        x = op("MatMul", mixed, np.stack(np.hsplit(values.weight, heads)))
        x = graph.reshape(op("Transpose", x, perm=[0, 2, 1, 3]), 0, 0, -1)
        return self._layers.linear(op("Add", x, values.bias), state.linear("o_proj"))

    def _attend_to_few(self, state: State, query: str, key: str, value: str) -> str:
        """Return what `_attend` would, with the many queries' projections moved onto the tokens."""
        graph, op = self._graph, self._op
        queries, keys, out = (state.linear(f"{name}_proj") for name in "qko")
        probes = self._through_heads(key, keys, self._scaled(queries.weight.T))
        offsets = self._through_heads(key, keys, self._scaled(queries.bias[:, None]))
        scores = op("Add", op("MatMul", probes, op("Transpose", query, perm=[0, 2, 1])), offsets)
        count = self._side**2
        shares = op(
            "Softmax",
            op("Transpose", graph.reshape(scores, 0, self._heads, -1, count), perm=[0, 3, 1, 2]),
            axis=-1,
        )
        contents = self._through_heads(value, state.linear("v_proj"), out.weight)
        return op("Add", op("MatMul", graph.reshape(shares, 0, count, -1), contents), out.bias)

    def _through_heads(self, x: str, first: Linear, second: Array) -> str:
        """Return (n, heads * tokens, width): each head's part of `first`, then of `second`."""
        graph, op = self._graph, self._op
        x = graph.reshape(self._layers.linear(x, first), 0, 0, self._heads, -1)
        by_head = second.reshape(self._heads, -1, second.shape[1])
        x = op("MatMul", op("Transpose", x, perm=[0, 2, 1, 3]), by_head)
        return graph.reshape(x, 0, -1, second.shape[1])

    def _scaled(self, weight: Array) -> Array:
        """Return an (inner width, n) weight with attention's usual scale."""
        return np.asarray(weight / np.sqrt(len(weight) / self._heads), np.float32)

    def _mlp(self, x: str, state: State) -> str:
        hidden = [f"layers.{number}" for number in range(len(state.below("layers").layers()))]
        for name in ("proj_in", *hidden):
            x = self._op("Relu", self._layers.linear(x, state.linear(name)))
        return self._layers.linear(x, state.linear("proj_out"))


def _upscaling(state: State, name: str) -> Linear:
    """Return a 2x2 transposed convolution as a layer whose outputs are (row, column, channel)."""
    weight = state.array(f"{name}.weight").transpose(0, 2, 3, 1)
    return Linear(weight.reshape(len(weight), -1), np.tile(state.array(f"{name}.bias"), 4))
