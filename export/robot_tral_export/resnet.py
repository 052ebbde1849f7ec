"""ResNet-18's pooled features."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
import timm
import torch
from onnxruntime import quantization
from PIL import Image
from timm.data.transforms_factory import create_transform

from robot_tral.arrays import Array, unit
from robot_tral.engines.manifest import PixelSpec
from robot_tral.perception.embedder import to_pixels
from robot_tral_export import samples
from robot_tral_export.original import Original, OriginalImage
from robot_tral_export.towers import Device
from robot_tral_export.traced import traced_graph

_PIXELS = PixelSpec(224, "shortest", "bicubic")


def load_resnet(source: str) -> Original:
    name = source.removeprefix("timm/")
    model = timm.create_model(name, pretrained=True, num_classes=0).eval()
    config = timm.get_pretrained_cfg(name)
    assert config is not None
    # No extra centre crop, so that one resized picture serves CLIP too.
    prepare = create_transform(
        _PIXELS.size, interpolation="bicubic", mean=config.mean, std=config.std, crop_pct=1.0
    )

    def image_graph(device: Device) -> onnx.ModelProto:
        graph = traced_graph(model, _PIXELS.size, config.mean, config.std, device)
        return _quantised(graph) if device == "cpu" else graph

    @torch.no_grad()
    def see(pictures: Sequence[Image.Image]) -> list[Array]:
        return [unit(model(torch.stack([prepare(picture) for picture in pictures])).numpy())]

    return Original(OriginalImage(_PIXELS, image_graph, see), None)


class _Calibration:
    def __init__(self) -> None:
        pictures = [*samples.views(), *samples.textures(24, _PIXELS.size)]
        self._feeds = ({"pixels": to_pixels([picture], _PIXELS)} for picture in pictures)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def _quantised(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Static scales keep an embedding independent of its batch-mates."""
    with tempfile.TemporaryDirectory() as folder:
        original, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, original)
        quantization.quantize_static(
            original,
            result,
            _Calibration(),
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot saturate on x86 CPUs without VNNI.
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(result)
