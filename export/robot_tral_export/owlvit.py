"""An OWL-ViT or OWLv2 detector, split so that class names stay data."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import onnx
import torch
import transformers
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.engines.manifest import PixelSpec
from robot_tral.errors import BundleError
from robot_tral.perception.embedder import to_pixels
from robot_tral_export.calibration import REFERENCE, ScoreMap, fit_score_map
from robot_tral_export.int8 import MLP_ROTATION_WIDTH
from robot_tral_export.layers import FloatLayers
from robot_tral_export.original import Original, OriginalImage, OriginalText
from robot_tral_export.patch_grid import PatchGrid
from robot_tral_export.tokenizer import clip_tokenizer
from robot_tral_export.towers import Device, is_too_large, text_graph, vision_layers, vision_tokens
from robot_tral_export.weights import (
    Activation,
    Block,
    State,
    TextWeights,
    Transformer,
    VisionTower,
)

# transformers' class names by model type, which is also the name of the towers' module.
_FAMILIES = {"owlvit": "OwlViT", "owlv2": "Owlv2"}


def load_owlvit(source: str) -> Original:
    """Return the detector at a Hugging Face id or an absolute path, with calibrated scores."""
    model, processor = _load(source)
    config, images = model.config, processor.image_processor
    towers = getattr(model, config.model_type)
    _require_supported(source, towers, config)
    text = _text_weights(State(towers.state_dict()), config.text_config)
    vision = _vision_tower(State(towers.vision_model.state_dict()), config.vision_config, images)
    tokenize = partial(processor.tokenizer, truncation=True, max_length=len(text.positions))
    pixels = PixelSpec(
        vision.size,
        "pad" if getattr(images, "do_pad", False) else "squash",
        "bicubic" if images.resample == Image.Resampling.BICUBIC else "bilinear",
    )

    @torch.no_grad()
    def see(pictures: Sequence[Image.Image], scores: ScoreMap | None = None) -> list[Array]:
        if pixels.fit == "pad":
            # OWLv2's processor does not round to 8 bits, and rounding alone fails a parity check.
            pictures = [Image.fromarray(square) for square in to_pixels(pictures, pixels)]
        grid = model.image_embedder(images(list(pictures), return_tensors="pt").pixel_values)[0]
        features, head = grid.flatten(1, 2), model.class_head
        x, y, width, height = model.box_predictor(features, grid).unbind(-1)
        boxes = torch.stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2], -1)
        scale = head.elu(head.logit_scale(features)) + 1
        scaling = torch.cat([scale, head.logit_shift(features) * scale], -1).numpy()
        if scores:
            scaling = scaling * scores.gain + scores.offsets
        return [unit(head.dense0(features).numpy()), boxes.numpy(), scaling]

    @torch.no_grad()
    def embed(texts: Sequence[str], padding: str = "max_length") -> Array:
        tokens = tokenize(list(texts), padding=padding, return_tensors="pt")
        pooled = towers.text_model(**tokens).pooler_output
        return unit(towers.text_projection(pooled).numpy())

    scores = None
    if source != REFERENCE:
        scores = fit_score_map(see, partial(embed, padding="longest"), pixels)
    # Only the default is known to keep its accuracy at a frame's own shape.
    patch = config.vision_config.patch_size if source == REFERENCE else None
    heads = State(model.state_dict()), model.box_bias.numpy(), scores
    graph = partial(_detector_graph, vision, *heads, patch)
    return Original(
        OriginalImage(pixels, graph, partial(see, scores=scores), patch=patch),
        OriginalText(
            partial(text_graph, text),
            clip_tokenizer(len(text.positions)),
            lambda texts: list(tokenize(list(texts)).input_ids),
            embed,
        ),
    )


def _load(source: str) -> tuple[Any, Any]:
    """Return transformers' model, in FP32, and its processor."""
    fix = f"Give --detector an OWL-ViT or OWLv2 checkpoint's folder, or an id such as {REFERENCE}."
    if (path := Path(source)).is_absolute() and not (path / "config.json").is_file():
        cause = "holds no config.json" if path.is_dir() else "is not a folder"
        raise BundleError(f"{source} {cause}. {fix}")
    kind = transformers.PretrainedConfig.get_config_dict(source)[0].get("model_type", "unknown")
    if (family := _FAMILIES.get(kind)) is None:
        raise BundleError(f"{source} is a model of type {kind}. {fix}")
    model, report = getattr(transformers, f"{family}ForObjectDetection").from_pretrained(
        source, dtype=torch.float32, output_loading_info=True
    )
    # transformers would make up the missing weights. OWLv2's objectness head is not used here.
    if missing := [name for name in report["missing_keys"] if "objectness" not in name]:
        raise BundleError(
            f"{source} lacks weights such as {min(missing)}. "
            f"Give --detector a checkpoint of {family}ForObjectDetection."
        )
    try:
        processor = getattr(transformers, f"{family}Processor").from_pretrained(source)
    except OSError:
        processor = None
    # Without its files, a tokenizer loads with an empty vocabulary.
    if processor is None or len(processor.tokenizer) < model.config.text_config.vocab_size:
        raise BundleError(
            f"{source} lacks its image processor or tokenizer. "
            f"Save them beside the weights with {family}Processor.save_pretrained."
        )
    return model.eval(), processor


def _require_supported(source: str, towers: Any, config: Any) -> None:
    if is_too_large(towers.vision_model) or is_too_large(towers.text_model):
        raise BundleError(f"{source} is too large for an ONNX file. Choose L/14 or a smaller one.")
    vision = config.vision_config
    if (
        {vision.hidden_act, config.text_config.hidden_act} - set(get_args(Activation))
        or vision.image_size % vision.patch_size
        or vision.patch_size % 2
        or vision.hidden_size % 2
        or vision.intermediate_size % MLP_ROTATION_WIDTH
    ):
        raise BundleError(
            f"{source} has layers that cannot be exported. Choose a --detector with GELU or "
            "QuickGELU, an even width, an even patch size that divides its input, and an MLP "
            f"width that is a multiple of {MLP_ROTATION_WIDTH}."
        )


def _detector_graph(
    tower: VisionTower,
    state: State,
    box_bias: Array,
    scores: ScoreMap | None,
    patch: int | None,
    device: Device,
) -> onnx.ModelProto:
    """A box's logit for a text embedding t is `scaling[0] * (embedding @ t) + scaling[1]`."""
    layers = vision_layers(device)
    graph, op = layers.graph, layers.graph.op
    grid = PatchGrid(graph, patch, tower.size // patch) if patch and device == "cpu" else None
    count = "patches" if grid else len(box_bias)
    tokens = vision_tokens(layers, tower, first_only=False, grid=grid)
    # The heads are small and set the boxes' accuracy, so they stay in FP32.
    heads = FloatLayers(graph, np.float32)
    merged = op("Mul", graph.slice(tokens, 1, 1, len(box_bias) + 1), graph.slice(tokens, 1, 0, 1))
    features = heads.norm(merged, state.norm("layer_norm", tower.last_norm.epsilon))

    embedding = state.linear("class_head.dense0")
    embeddings = graph.unit(heads.linear(features, embedding))
    graph.output("embeddings", embeddings, ["batch", count, len(embedding.bias)])

    x = features
    for name in ("box_head.dense0", "box_head.dense1"):
        x = heads.activate(heads.linear(x, state.linear(name)), "gelu")
    offsets = heads.linear(x, state.linear("box_head.dense2"))
    centred = op("Sigmoid", op("Add", offsets, grid.rows_of(box_bias) if grid else box_bias))
    to_corners = np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)).astype(np.float32)
    corners = op("MatMul", centred, to_corners)
    graph.output("boxes", grid.within_picture(corners) if grid else corners, ["batch", count, 4])

    scale = op("Elu", heads.linear(features, state.linear("class_head.logit_scale")))
    scale = op("Add", scale, np.float32(1))
    shift = op("Mul", heads.linear(features, state.linear("class_head.logit_shift")), scale)
    scaling = op("Concat", scale, shift, axis=-1)
    if scores:
        scaling = op("Add", op("Mul", scaling, scores.gain), scores.offsets)
    graph.output("scaling", scaling, ["batch", count, 2])
    return graph.model()


def _vision_tower(state: State, config: Any, preprocessing: Any) -> VisionTower:
    return VisionTower(
        size=config.image_size,
        mean=np.array(preprocessing.image_mean, np.float32),
        std=np.array(preprocessing.image_std, np.float32),
        patches=state.array("embeddings.patch_embedding.weight"),
        class_token=state.array("embeddings.class_embedding"),
        positions=state.array("embeddings.position_embedding.weight"),
        first_norm=state.norm("pre_layernorm", config.layer_norm_eps),
        transformer=_transformer(state, config),
        last_norm=state.norm("post_layernorm", config.layer_norm_eps),
    )


def _text_weights(state: State, config: Any) -> TextWeights:
    return TextWeights(
        tokens=state.array("text_model.embeddings.token_embedding.weight"),
        positions=state.array("text_model.embeddings.position_embedding.weight"),
        transformer=_transformer(state.below("text_model"), config),
        last_norm=state.norm("text_model.final_layer_norm", config.layer_norm_eps),
        projection=state.array("text_projection.weight").T,
    )


def _transformer(state: State, config: Any) -> Transformer:
    blocks = [
        Block(
            attention_norm=layer.norm("layer_norm1", config.layer_norm_eps),
            query=layer.linear("self_attn.q_proj"),
            key=layer.linear("self_attn.k_proj"),
            value=layer.linear("self_attn.v_proj"),
            attention_out=layer.linear("self_attn.out_proj"),
            mlp_norm=layer.norm("layer_norm2", config.layer_norm_eps),
            expand=layer.linear("mlp.fc1"),
            contract=layer.linear("mlp.fc2"),
        )
        for layer in state.below("encoder.layers").layers()
    ]
    return Transformer(blocks, config.num_attention_heads, config.hidden_act)
