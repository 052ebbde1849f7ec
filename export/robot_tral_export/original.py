"""What the bundle writer needs from each pretrained model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import onnx
from PIL import Image
from tokenizers import Tokenizer

from robot_tral.arrays import Array
from robot_tral.engines.manifest import PixelSpec
from robot_tral_export.towers import Device


@dataclass(frozen=True)
class OriginalImage:
    pixels: PixelSpec
    graph: Callable[[Device], onnx.ModelProto]
    see: Callable[[Sequence[Image.Image]], list[Array]]
    """The torch model's outputs after its own preprocessing, in the graph's order."""
    prompts: dict[str, Array] = field(default_factory=dict)
    """The graph's other inputs, as `see` gives them to the torch model."""
    patch: int | None = None
    """As in the manifest's `Model`."""


@dataclass(frozen=True)
class OriginalText:
    graph: Callable[[], onnx.ModelProto]
    tokenizer: Tokenizer
    tokenize: Callable[[Sequence[str]], list[list[int]]]
    """The original tokenizer's ids, without padding."""
    embed: Callable[[Sequence[str]], Array]


@dataclass(frozen=True)
class Original:
    image: OriginalImage | None
    text: OriginalText | None
