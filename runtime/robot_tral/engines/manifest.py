"""The bundle's table of contents, `manifest.json`. docs/bundle.md describes it."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

FORMAT = 1
MANIFEST_NAME = "manifest.json"

ModelName: TypeAlias = Literal["clip", "resnet", "detector", "sentences"]
MODEL_NAMES: tuple[ModelName, ...] = ("clip", "resnet", "detector", "sentences")
Tower: TypeAlias = Literal["image", "text"]
GRAPHS: tuple[tuple[ModelName, Tower], ...] = (
    ("detector", "image"),
    ("clip", "image"),
    ("resnet", "image"),
    ("detector", "text"),
    ("clip", "text"),
    ("sentences", "text"),
)


class File(Struct, frozen=True):
    path: Annotated[str, Meta(pattern=r"^\w+/\w[\w.-]{0,200}\Z")]
    size: int
    sha256: str


class PixelSpec(Struct, frozen=True):
    """How a picture becomes a graph's square uint8 input. The graph itself normalises."""

    size: Annotated[int, Meta(ge=16, le=4096)]
    fit: Literal["shortest", "squash"]
    interpolation: Literal["bicubic", "bilinear"]


class Model(Struct, frozen=True):
    source: str
    licence: str
    recipe: str
    """A digest of all that went into the export, which tells when it is out of date."""
    pixels: PixelSpec | None
    files: dict[str, File]
    parity: dict[str, float]
    """The least cosine between each graph's output and that of its torch original."""


class Manifest(Struct, frozen=True):
    format: int
    models: dict[ModelName, Model]
