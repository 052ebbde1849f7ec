"""An open_clip model's image and text towers."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import torch
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.engines.manifest import PixelSpec
from robot_tral.errors import BundleError
from robot_tral_export.original import Original, OriginalImage, OriginalText
from robot_tral_export.tokenizer import clip_tokenizer
from robot_tral_export.towers import image_graph, is_too_large, text_graph
from robot_tral_export.traced import traced_graph
from robot_tral_export.weights import Block, Linear, State, TextWeights, Transformer, VisionTower

_TENSORS_PER_PLAIN_BLOCK = 12


def load_clip(source: str) -> Original:
    """`source` is `NAME[:TAG or FILE]`, `hf-hub:ID`, or a path beside an open_clip config."""
    name, pretrained = _resolve(source)
    _require_supported(source, name)
    model, _, prepare = open_clip.create_model_and_transforms(
        name, pretrained, require_pretrained=True
    )
    visual, config = model.eval().visual, model.visual.preprocess_cfg
    if is_too_large(visual):
        raise BundleError(f"{source} is too large to export. Choose ViT-L-14 or a smaller one.")
    size = int(np.max(config["size"]))
    text = _text_weights(getattr(model, "text", model))
    tokenize = open_clip.get_tokenizer(name)

    @torch.no_grad()
    def see(pictures: Sequence[Image.Image]) -> list[Array]:
        pixels = torch.stack([prepare(picture) for picture in pictures])
        return [model.encode_image(pixels, normalize=True).numpy()]

    @torch.no_grad()
    def embed(texts: Sequence[str]) -> Array:
        return np.asarray(model.encode_text(tokenize(list(texts)), normalize=True))

    if _is_plain_vit(visual, size):
        graph = partial(image_graph, _vision_tower(visual, size), visual.proj.detach().numpy())
    else:
        graph = partial(traced_graph, visual, size, config["mean"], config["std"])
    fit: Any = config["resize_mode"]
    if fit not in ("shortest", "squash"):
        raise BundleError(f"{source} pads its pictures, which is not supported. Choose another.")
    return Original(
        OriginalImage(PixelSpec(size, fit, config["interpolation"]), graph, see),
        OriginalText(
            partial(text_graph, text),
            clip_tokenizer(len(text.positions)),
            lambda texts: [ids[: ids.argmax() + 1].tolist() for ids in tokenize(list(texts))],
            embed,
        ),
    )


def _resolve(source: str) -> tuple[str, str | None]:
    if source.startswith("hf-hub:"):
        return source, None
    if (path := Path(source)).is_absolute():
        config = (path if path.is_dir() else path.parent) / "open_clip_config.json"
        if not config.is_file():
            raise BundleError(
                f"There is no {config} to say what {path.name} holds. "
                "Name the architecture too, as in --encoder ViT-B-32-quickgelu:FILE."
            )
        if path.is_dir():
            return f"local-dir:{path}", None
        settings = json.loads(config.read_bytes())["model_cfg"]
        known = (n for n in open_clip.list_models() if open_clip.get_model_config(n) == settings)
        if (name := next(known, None)) is None:
            raise BundleError(f"{config} is a custom model. Give its folder as --encoder.")
        return name, source

    typed, _, weights = source.partition(":")
    name = {known.lower(): known for known in open_clip.list_models()}.get(typed.lower())
    if name is None:
        raise BundleError(
            f'"{typed}" is neither an open_clip model nor a path. '
            "Give a name such as ViT-B-16, or see `open_clip.list_models()`."
        )
    if Path(weights).is_file():
        return name, weights
    tags = open_clip.list_pretrained_tags_by_model(name)
    weights = weights or next(iter(tags), "")
    if weights not in tags:
        raise BundleError(
            f'{name} has no weights "{weights}". '
            f"After the colon, give a file or one of: {', '.join(tags) or '(none published)'}."
        )
    # open_clip only warns when weights were trained with another activation.
    if open_clip.get_pretrained_cfg(name, weights).get("quick_gelu"):
        name = name.removesuffix("-quickgelu") + "-quickgelu"
    return name, weights


def _require_supported(source: str, name: str) -> None:
    config = open_clip.get_model_config(name) or {}
    unusual = {"hf_model_name", "hf_tokenizer_name", "embed_cls", "no_causal_mask"}
    if any(config.get("text_cfg", {}).get(setting) for setting in unusual):
        raise BundleError(
            f"{source} does not use CLIP's own tokenizer and causal text tower. "
            "Choose a ViT, ResNet, ConvNeXt or EVA model that does, such as ViT-B-16."
        )


def _is_plain_vit(visual: Any, size: int) -> bool:
    return (
        type(visual) is open_clip.transformer.VisionTransformer
        and visual.attn_pool is None
        and size % visual.patch_size[0] == visual.patch_size[0] % 2 == 0
        and visual.pool_type == "tok"
        and isinstance(visual.ln_pre, torch.nn.LayerNorm)
        and len(visual.transformer.resblocks[0].state_dict()) == _TENSORS_PER_PLAIN_BLOCK
    )


def _vision_tower(visual: Any, size: int) -> VisionTower:
    state = State(visual.state_dict())
    return VisionTower(
        size=size,
        mean=np.array(visual.preprocess_cfg["mean"], np.float32),
        std=np.array(visual.preprocess_cfg["std"], np.float32),
        patches=state.array("conv1.weight"),
        class_token=state.array("class_embedding"),
        positions=state.array("positional_embedding"),
        first_norm=state.norm("ln_pre"),
        transformer=_transformer(visual.transformer),
        last_norm=state.norm("ln_post"),
    )


def _text_weights(tower: Any) -> TextWeights:
    state = State(tower.state_dict())
    return TextWeights(
        tokens=state.array("token_embedding.weight"),
        positions=state.array("positional_embedding"),
        transformer=_transformer(tower.transformer),
        last_norm=state.norm("ln_final"),
        projection=state.array("text_projection"),
    )


def _transformer(module: Any) -> Transformer:
    first = module.resblocks[0]
    is_quick = isinstance(first.mlp.gelu, open_clip.transformer.QuickGELU)
    blocks = [_block(layer) for layer in State(module.resblocks.state_dict()).layers()]
    return Transformer(blocks, first.attn.num_heads, "quick_gelu" if is_quick else "gelu")


def _block(layer: State) -> Block:
    weights = np.split(layer.array("attn.in_proj_weight").T, 3, axis=1)
    query, key, value = map(Linear, weights, np.split(layer.array("attn.in_proj_bias"), 3))
    return Block(
        attention_norm=layer.norm("ln_1"),
        query=query,
        key=key,
        value=value,
        attention_out=layer.linear("attn.out_proj"),
        mlp_norm=layer.norm("ln_2"),
        expand=layer.linear("mlp.c_fc"),
        contract=layer.linear("mlp.c_proj"),
    )
