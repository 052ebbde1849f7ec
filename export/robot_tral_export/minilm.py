"""The small sentence encoder that matches tasks by meaning."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from transformers import AutoTokenizer, BertModel

from robot_tral.arrays import Array, unit
from robot_tral_export.original import Original, OriginalText
from robot_tral_export.towers import MASKED, TextInput
from robot_tral_export.weights import State

_CONTEXT = 128


def load_minilm(source: str) -> Original:
    model: Any = BertModel.from_pretrained(source).eval()
    original: Any = AutoTokenizer.from_pretrained(source)
    tokenize = partial(original, truncation=True, max_length=_CONTEXT)
    tokenizer = Tokenizer.from_str(original.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(_CONTEXT)

    @torch.no_grad()
    def embed(texts: Sequence[str]) -> Array:
        tokens = tokenize(list(texts), padding=True, return_tensors="pt")
        states = model(**tokens).last_hidden_state * tokens.attention_mask[..., None]
        return unit(states.sum(dim=1).numpy())

    graph = partial(_graph, State(model.state_dict()), model.config)
    return Original(
        None, OriginalText(graph, tokenizer, lambda texts: tokenize(list(texts)).input_ids, embed)
    )


def _graph(state: State, config: Any) -> onnx.ModelProto:
    """BERT: attention runs both ways, each norm follows its sum, and the tokens are averaged."""
    positions = state.array("embeddings.position_embeddings.weight")[:_CONTEXT]
    first_sentence = state.array("embeddings.token_type_embeddings.weight")[0]
    text = TextInput(state.array("embeddings.word_embeddings.weight"), positions + first_sentence)
    layers, graph = text.layers, text.layers.graph
    is_word = graph.op("LessOrEqual", text.places, text.ends)
    mask = graph.reshape(graph.op("Where", is_word, np.float32(0), MASKED), 0, 1, 1, -1)

    def add_and_norm(x: str, change: str, part: State) -> str:
        total = graph.op("Add", x, layers.linear(change, part.linear("dense")))
        return layers.norm(total, part.norm("LayerNorm", config.layer_norm_eps))

    x = layers.norm(text.embedded, state.norm("embeddings.LayerNorm", config.layer_norm_eps))
    for layer in state.below("encoder.layer").layers():
        query, key, value = (
            layers.linear(x, layer.linear(f"attention.self.{name}"))
            for name in ("query", "key", "value")
        )
        attended = layers.attend(
            query, key, value, config.hidden_size, config.num_attention_heads, mask
        )
        x = add_and_norm(x, attended, layer.below("attention.output"))
        hidden = layers.activate(layers.linear(x, layer.linear("intermediate.dense")), "gelu")
        x = add_and_norm(x, hidden, layer.below("output"))
    graph.output("embedding", graph.unit(text.pool(x, is_word)), ["batch", config.hidden_size])
    return graph.model()
