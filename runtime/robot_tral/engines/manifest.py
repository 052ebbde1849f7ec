"""The bundle's table of contents, `manifest.json`. docs/bundle.md describes it."""

from collections.abc import Collection
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

FORMAT = 2  # The manifest's version. A bundle with a higher one is refused.
MANIFEST_NAME = "manifest.json"

ModelName: TypeAlias = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]{0,40}\Z")]
Tower: TypeAlias = Literal["image", "text"]
GRAPH_SETS = ("cpu", "gpu")  # Each is a folder, and a bundle may hold only one of them.
REQUIRED_MODELS = ("clip", "resnet", "detector", "sentences")
SEGMENTER = "segmenter"  # Only masks need it.
MASKS_AT_ONCE = 16  # The most boxes in one run of it, which bounds the memory used.


class File(Struct, frozen=True):
    path: Annotated[str, Meta(pattern=r"^\w+/\w[\w.-]{0,200}\Z")]
    size: int
    sha256: str

    def is_needed_by(self, graph_sets: Collection[str]) -> bool:
        """Return whether a bundle with only these sets of graphs holds this file."""
        folder = self.path.partition("/")[0]
        return folder in graph_sets or folder not in GRAPH_SETS


class PixelSpec(Struct, frozen=True):
    """How a picture becomes a graph's square uint8 input. The graph itself normalises."""

    size: Annotated[int, Meta(ge=16, le=4096)]
    fit: Literal["shortest", "squash", "pad"]
    """Crop the centre, stretch, or add black below or on the right."""
    interpolation: Literal["bicubic", "bilinear"]


class Model(Struct, frozen=True):
    source: str
    licence: str
    recipe: str
    """A digest of the export's inputs. `export` converts the model again when it changes."""
    pixels: PixelSpec | None
    files: dict[str, File]
    parity: dict[str, float]
    """The least cosine between each graph's output and that of its torch original."""
    width: Annotated[int, Meta(ge=1)] | None = None
    """The length of an image embedding. If it is absent, the reference outputs give it."""
    patch: Annotated[int, Meta(ge=1)] | None = None
    """If given, the CPU's image graph also takes sides that are smaller by multiples of this."""

    def files_for(self, graph_sets: Collection[str]) -> dict[str, File]:
        """Return, by role, the files that a bundle with only these sets of graphs holds."""
        return {role: file for role, file in self.files.items() if file.is_needed_by(graph_sets)}


class Manifest(Struct, frozen=True):
    format: int
    models: dict[ModelName, Model]

    def files_for(self, graph_sets: Collection[str]) -> set[File]:
        return {file for own in self.models.values() for file in own.files_for(graph_sets).values()}
