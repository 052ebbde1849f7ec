"""Bring a bundle up to date, converting only the models that need it."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from robot_tral.choices import choose
from robot_tral.engines.bundle import (
    Bundle,
    NewerBundleError,
    held_graph_sets,
    is_intact,
    read_manifest,
)
from robot_tral.engines.manifest import (
    FORMAT,
    GRAPH_SETS,
    MANIFEST_NAME,
    Manifest,
    Model,
    ModelName,
)
from robot_tral.engines.onnx_runtime import require_safe_import
from robot_tral.errors import BundleError
from robot_tral.folders import PathLike, models_folder
from robot_tral.progress import Progress
from robot_tral_export.recipes import is_default, load_recipes, recipe_digest, vocabulary_texts
from robot_tral_export.staging import staged

_NEEDED = ("onnx", "onnxruntime", "onnxscript", "open_clip", "timm", "torch", "transformers")
_GRAPHS: dict[str, tuple[str, ...]] = {"cpu": ("cpu",), "gpu": ("gpu",), "both": GRAPH_SETS}


@dataclass(frozen=True)
class ExportResult:
    folder: Path
    manifest: Manifest
    converted: tuple[ModelName, ...]
    """Empty when the bundle was up to date."""
    graph_sets: tuple[str, ...]
    """Those that the bundle holds, of "cpu" and "gpu"."""
    is_outdated: bool = False
    """Whether it would have been converted again, if this machine could do that."""

    @property
    def size(self) -> int:
        """The bytes that a robot needs for the bundle."""
        return sum(file.size for file in self.manifest.files_for(self.graph_sets))


def export(
    models: PathLike | None = None,
    encoder: str | None = None,
    progress: Progress | None = None,
    *,
    detector: str | None = None,
    graphs: str | None = None,
) -> ExportResult:
    """Write the bundle, and return a description of it.

    `graphs` is "cpu" or "gpu" for a bundle of about half the size, or "both". Without it, `encoder`
    or `detector`, an existing bundle keeps what it has.
    """
    folder = models_folder(models)
    present = _present_models(folder)
    held = held_graph_sets(folder) if present else GRAPH_SETS
    wanted = held if graphs is None else graph_sets_named(graphs)
    sources = {name: model.source for name, model in present.items()}
    recipes = load_recipes(encoder or sources.get("clip"), detector or sources.get("detector"))
    # A copied bundle may name a checkpoint that is only on the machine that made it.
    keeps_encoder = encoder is None and not is_default("clip", recipes["clip"])
    keeps_detector = detector is None and not is_default("detector", recipes["detector"])
    intact = {name: model for name, model in present.items() if _is_whole(folder, model, wanted)}
    damaged = sorted(present.keys() - intact.keys())
    if lost := [name for name in damaged if name not in recipes]:
        raise BundleError(
            f"Files of {', '.join(lost)} in {folder} are damaged or missing, and recipes.json has "
            "no such model. Copy the bundle again, or give an empty folder with --models."
        )
    kept = {
        name: model
        for name, model in intact.items()
        if name not in recipes  # An embedder that was added on the machine that made the bundle.
        or (name == "clip" and keeps_encoder)
        or (name == "detector" and keeps_detector and _detector_knows_vocabulary(folder))
        or model.recipe == recipe_digest(name, recipes[name])
    }
    needed = tuple(name for name in recipes if name not in kept)

    def unconverted(models: dict[ModelName, Model]) -> ExportResult:
        if wanted != held:
            with staged(folder) as staging:
                staging.publish(read_manifest(folder), wanted)
        return ExportResult(folder, Manifest(FORMAT, models), (), wanted, bool(needed))

    if not needed:
        return unconverted(kept)

    progress = progress or Progress()
    if missing := missing_packages():
        if encoder is None and detector is None and intact and not damaged:
            progress.note(
                "The bundle is from another release. It works, but to bring it up to date, export "
                "on a machine that has the `export` extra, and copy it again."
            )
            return unconverted(intact)
        is_damaged = damaged and set(wanted) <= set(held)
        raise BundleError(
            (f"Files of {', '.join(damaged)} in {folder} are damaged. " if is_damaged else "")
            + f"Export needs {', '.join(missing)}. Install the extras with "
            'pip install ".[cpu,export]", or copy a bundle from another machine.'
        )
    require_safe_import()
    with staged(folder) as staging:
        progress.note(f"Exporting {', '.join(needed)} to {folder}. This takes a few minutes.")
        from robot_tral_export.convert import Conversion  # Importing torch takes seconds.

        fresh = {name: Conversion(name, recipes[name], staging, progress).run() for name in needed}
        manifest = Manifest(FORMAT, {name: (kept | fresh)[name] for name in (*recipes, *kept)})
        staging.publish(manifest, wanted)
    return ExportResult(folder, manifest, needed, wanted)


def graph_sets_named(typed: str) -> tuple[str, ...]:
    return choose("set of graphs", typed, _GRAPHS)


def missing_packages() -> list[str]:
    """Return the packages that converting a model needs, and that are not installed."""
    return [package for package in _NEEDED if find_spec(package) is None]


def _is_whole(folder: Path, model: Model, graph_sets: tuple[str, ...]) -> bool:
    return all(is_intact(folder, file) for file in model.files_for(graph_sets).values())


def _detector_knows_vocabulary(folder: Path) -> bool:
    """Return whether it has every name of this release, since it needs each that CLIP has."""
    return Bundle(folder).vocabulary("detector").keys() >= vocabulary_texts("detector").keys()


def _present_models(folder: Path) -> dict[ModelName, Model]:
    try:
        return read_manifest(folder).models
    except NewerBundleError:
        raise
    except BundleError:
        if (folder / MANIFEST_NAME).exists() and not any(folder.glob("?pu/clip_image-*.onnx")):
            raise BundleError(
                f"{folder} holds a {MANIFEST_NAME} that is not a bundle's. "
                "Give an empty folder with --models."
            ) from None
        return {}
