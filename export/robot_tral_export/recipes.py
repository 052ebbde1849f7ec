"""Which checkpoint each model comes from, and how close its graphs must come to it."""

import hashlib
from importlib.resources import files
from pathlib import Path

import msgspec

from robot_tral.engines.bundle import file_digest
from robot_tral.engines.manifest import ModelName
from robot_tral.tasks.descriptions import detector_queries, short_descriptions
from robot_tral.tasks.library import library_sentences
from robot_tral.tasks.vocabulary import vocabulary

# Raise one when the graphs change, so that `export` replaces earlier ones.
_GRAPH_REVISION = 2
_OWN_REVISIONS = {"detector": 4}
_CHECKPOINT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth")
# The models that a user may replace, and the option that does it.
OPTIONS = {"clip": "--encoder", "detector": "--detector"}


class Recipe(msgspec.Struct, frozen=True):
    loader: str
    """`module:function`. The function takes `source` and returns an `Original`."""
    source: str
    licence: str
    least_cosine: dict[str, float]


def load_recipes(encoder: str | None, detector: str | None = None) -> dict[ModelName, Recipe]:
    """Return the recipes by model, with the given checkpoints in the place of the defaults."""
    text = (files("robot_tral_models") / "recipes.json").read_bytes()
    recipes = msgspec.json.decode(text, type=dict[ModelName, Recipe])
    sources = {
        "clip": encoder and _encoder_source(encoder),
        "detector": detector and _detector_source(detector),
    }
    for name, source in sources.items():
        if source and source.lower() not in _spellings(recipes[name].source):
            licence = "see the checkpoint's own terms"
            recipes[name] = msgspec.structs.replace(recipes[name], source=source, licence=licence)
    return recipes


def is_default(name: ModelName, recipe: Recipe) -> bool:
    return recipe == load_recipes(None)[name]


def recipe_digest(name: ModelName, recipe: Recipe) -> str:
    """Changes whenever exporting this model again would give something else."""
    suffixes = (*_CHECKPOINT_SUFFIXES, ".json") if name == "detector" else _CHECKPOINT_SUFFIXES
    checkpoints = [file_digest(path) for path in _local_checkpoints(recipe.source, suffixes)]
    revision = _OWN_REVISIONS.get(name, _GRAPH_REVISION)
    inputs = (revision, recipe.source, checkpoints, vocabulary_texts(name))
    return hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()


def vocabulary_texts(name: ModelName) -> dict[str, list[str]]:
    """What is embedded at export: for each key, the texts whose mean stands for it."""
    if name == "sentences":
        return {text: [text] for text in library_sentences()}
    describe = {"clip": short_descriptions, "detector": detector_queries}.get(name)
    return {entry: describe(entry) for entry in vocabulary().entries} if describe else {}


def _encoder_source(typed: str) -> str:
    """Paths become absolute, and `ViT-B/16` becomes open_clip's `ViT-B-16`."""
    typed = typed.strip()
    if typed.startswith("hf-hub:"):
        return typed
    path = Path(typed).expanduser()
    if path.exists() or path.is_absolute():
        return str(path.absolute())
    architecture, colon, weights = typed.partition(":")
    if weights and Path(weights).expanduser().is_file():
        weights = str(Path(weights).expanduser().absolute())
    return architecture.replace("/", "-") + colon + weights


def _detector_source(typed: str) -> str:
    """Return a Hugging Face id as it is, and a path in absolute form."""
    path = Path(typed).expanduser() if typed.startswith("~/") else Path(typed)
    is_path = typed.startswith((".", "~", "/")) or path.exists()
    return str(path.absolute()) if is_path else typed.strip()


def _spellings(source: str) -> set[str]:
    architecture, _, tag = source.lower().partition(":")
    names = (architecture, architecture.removesuffix("-quickgelu"))
    return {*names, *(f"{name}:{tag}" for name in names)}


def _local_checkpoints(source: str, suffixes: tuple[str, ...]) -> list[Path]:
    path = Path(source if Path(source).is_absolute() else source.partition(":")[2])
    if not path.is_absolute():
        return []
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix in suffixes)
    return [path] if path.is_file() else []
