"""SAM 2.1 as one graph, from a picture and its boxes to a mask for each box."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.engines.manifest import PixelSpec
from robot_tral_export import samples
from robot_tral_export.hiera import STRIDE, Hiera, WindowedBlock, hiera_stages
from robot_tral_export.int8 import TameInt8Layers
from robot_tral_export.mask_decoder import MaskDecoder
from robot_tral_export.original import Original, OriginalImage
from robot_tral_export.towers import Device, vision_layers
from robot_tral_export.weights import Block, Linear, State

# Half of the side that it was trained at, for a quarter of the pixels.
_PIXELS = PixelSpec(512, "squash", "bilinear")


def load_sam(source: str) -> Original:
    model, processor = stock_sam(source)
    model.mask_decoder.dynamic_multimask_via_stability = False

    @torch.no_grad()
    def see(pictures: Sequence[Image.Image]) -> list[Array]:
        pixels = processor(list(pictures), return_tensors="pt").pixel_values
        boxes = torch.tensor(samples.BOXES * _PIXELS.size)
        return [
            model(pixels, input_boxes=boxes, multimask_output=False).pred_masks[:, :, 0].numpy()
        ]

    graph = partial(_graph, model, _hiera(model.vision_encoder.backbone, processor))
    return Original(OriginalImage(_PIXELS, graph, see, {"boxes": samples.BOXES}), None)


def stock_sam(source: str) -> tuple[Any, Any]:
    """Return transformers' model and image processor, both set to the bundle's input size."""
    size = _PIXELS.size
    config: Any = transformers.Sam2Config.from_pretrained(source)
    config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // step] * 2 for step in (4, 8, 16)]
    model = transformers.Sam2Model.from_pretrained(source, config=config, dtype=torch.float32)
    processor = transformers.AutoImageProcessor.from_pretrained(
        source, size={"height": size, "width": size}
    )
    return model.eval(), processor


def _graph(model: Any, encoder: Hiera, device: Device) -> onnx.ModelProto:
    layers, size = vision_layers(device, TameInt8Layers), encoder.size
    graph, side = layers.graph, size // STRIDE
    pixels = graph.input("pixels", np.uint8, [1, size, size, 3])
    boxes = graph.input("boxes", np.float32, [1, "count", 4])
    heads = model.config.mask_decoder_config.num_attention_heads
    decoder = MaskDecoder(layers, State(model.state_dict()), heads, side // 4)
    logits = decoder.masks(hiera_stages(layers, pixels, encoder), boxes, size)
    graph.output("logits", logits, [1, "count", side, side])
    return graph.model()


@torch.no_grad()
def _hiera(backbone: Any, preprocessing: Any) -> Hiera:
    state, side = State(backbone.state_dict()), _PIXELS.size // STRIDE
    positions = backbone._get_pos_embed((side, side)).numpy()
    return Hiera(
        size=_PIXELS.size,
        mean=np.array(preprocessing.image_mean, np.float32),
        std=np.array(preprocessing.image_std, np.float32),
        patches=state.array("patch_embed.projection.weight"),
        positions=positions + state.array("patch_embed.projection.bias"),
        blocks=list(map(_block, backbone.blocks)),
    )


def _block(module: Any) -> WindowedBlock:
    state, epsilon = State(module.state_dict()), module.layer_norm1.eps
    joined = state.linear("attn.qkv")
    query, key, value = map(Linear, np.hsplit(joined.weight, 3), np.split(joined.bias, 3))
    block = Block(
        attention_norm=state.norm("layer_norm1", epsilon),
        query=query,
        key=key,
        value=value,
        attention_out=state.linear("attn.proj"),
        mlp_norm=state.norm("layer_norm2", epsilon),
        expand=state.linear("mlp.proj_in"),
        contract=state.linear("mlp.proj_out"),
        shortcut=state.linear("proj") if module.query_stride else None,
    )
    return WindowedBlock(block, module.attn.num_attention_heads, module.window_size)
