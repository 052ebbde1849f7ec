"""The OWL-ViT detector, split so that class names stay data."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from robot_tral.arrays import Array, unit
from robot_tral.engines.manifest import PixelSpec
from robot_tral_export.layers import FloatLayers
from robot_tral_export.original import Original, OriginalImage, OriginalText
from robot_tral_export.tokenizer import clip_tokenizer
from robot_tral_export.towers import Device, text_graph, vision_layers, vision_tokens
from robot_tral_export.weights import Block, State, TextWeights, Transformer, VisionTower


def load_owlvit(source: str) -> Original:
    model: Any = OwlViTForObjectDetection.from_pretrained(source).eval()
    processor: Any = OwlViTProcessor.from_pretrained(source)
    state = State(model.state_dict())
    text = _text_weights(state.below("owlvit"), model.config.text_config)
    vision = _vision_tower(state, model.config.vision_config, processor.image_processor)
    tokenize = partial(processor.tokenizer, truncation=True, max_length=len(text.positions))

    @torch.no_grad()
    def see(pictures: Sequence[Image.Image]) -> list[Array]:
        pixels = processor.image_processor(list(pictures), return_tensors="pt").pixel_values
        grid = model.image_embedder(pixels)[0]
        features, head = grid.flatten(1, 2), model.class_head
        x, y, width, height = model.box_predictor(features, grid).unbind(-1)
        boxes = torch.stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2], -1)
        scale = head.elu(head.logit_scale(features)) + 1
        scaling = torch.cat([scale, head.logit_shift(features) * scale], -1)
        return [unit(head.dense0(features).numpy()), boxes.numpy(), scaling.numpy()]

    @torch.no_grad()
    def embed(texts: Sequence[str]) -> Array:
        tokens = tokenize(list(texts), padding="max_length", return_tensors="pt")
        pooled = model.owlvit.text_model(**tokens).pooler_output
        return unit(model.owlvit.text_projection(pooled).numpy())

    graph = partial(_detector_graph, vision, state, model.box_bias.numpy())
    return Original(
        OriginalImage(PixelSpec(vision.size, "squash", "bicubic"), graph, see),
        OriginalText(
            partial(text_graph, text),
            clip_tokenizer(len(text.positions)),
            lambda texts: list(tokenize(list(texts)).input_ids),
            embed,
        ),
    )


def _detector_graph(
    tower: VisionTower, state: State, box_bias: Array, device: Device
) -> onnx.ModelProto:
    """A box's logit for a text embedding t is `scaling[0] * (embedding @ t) + scaling[1]`."""
    layers = vision_layers(device)
    graph, op, count = layers.graph, layers.graph.op, len(box_bias)
    tokens = vision_tokens(layers, tower, first_only=False)
    # The heads are small and set the boxes' accuracy, so they stay in FP32.
    heads = FloatLayers(graph, np.float32)
    merged = op("Mul", graph.slice(tokens, 1, 1, count + 1), graph.slice(tokens, 1, 0, 1))
    features = heads.norm(merged, state.norm("layer_norm"))

    embedding = state.linear("class_head.dense0")
    embeddings = graph.unit(heads.linear(features, embedding))
    graph.output("embeddings", embeddings, ["batch", count, len(embedding.bias)])

    x = features
    for name in ("box_head.dense0", "box_head.dense1"):
        x = heads.activate(heads.linear(x, state.linear(name)), "gelu")
    centred = op("Sigmoid", op("Add", heads.linear(x, state.linear("box_head.dense2")), box_bias))
    to_corners = np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)).astype(np.float32)
    graph.output("boxes", op("MatMul", centred, to_corners), ["batch", count, 4])

    scale = op("Elu", heads.linear(features, state.linear("class_head.logit_scale")))
    scale = op("Add", scale, np.float32(1))
    shift = op("Mul", heads.linear(features, state.linear("class_head.logit_shift")), scale)
    graph.output("scaling", op("Concat", scale, shift, axis=-1), ["batch", count, 2])
    return graph.model()


def _vision_tower(state: State, config: Any, preprocessing: Any) -> VisionTower:
    state = state.below("owlvit.vision_model")
    return VisionTower(
        size=config.image_size,
        mean=np.array(preprocessing.image_mean, np.float32),
        std=np.array(preprocessing.image_std, np.float32),
        patches=state.array("embeddings.patch_embedding.weight"),
        class_token=state.array("embeddings.class_embedding"),
        positions=state.array("embeddings.position_embedding.weight"),
        first_norm=state.norm("pre_layernorm"),
        transformer=_transformer(state, config),
        last_norm=state.norm("post_layernorm"),
    )


def _text_weights(state: State, config: Any) -> TextWeights:
    return TextWeights(
        tokens=state.array("text_model.embeddings.token_embedding.weight"),
        positions=state.array("text_model.embeddings.position_embedding.weight"),
        transformer=_transformer(state.below("text_model"), config),
        last_norm=state.norm("text_model.final_layer_norm"),
        projection=state.array("text_projection.weight").T,
    )


def _transformer(state: State, config: Any) -> Transformer:
    blocks = [
        Block(
            attention_norm=layer.norm("layer_norm1"),
            query=layer.linear("self_attn.q_proj"),
            key=layer.linear("self_attn.k_proj"),
            value=layer.linear("self_attn.v_proj"),
            attention_out=layer.linear("self_attn.out_proj"),
            mlp_norm=layer.norm("layer_norm2"),
            expand=layer.linear("mlp.fc1"),
            contract=layer.linear("mlp.fc2"),
        )
        for layer in state.below("encoder.layers").layers()
    ]
    return Transformer(blocks, config.num_attention_heads, config.hidden_act)
