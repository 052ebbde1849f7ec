"""Download one model, and write and check all its files."""

import io
import logging
import pkgutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import transformers
from huggingface_hub import constants as hub_settings

from robot_tral.arrays import Array
from robot_tral.engines.manifest import SEGMENTER, File, Model, ModelName
from robot_tral.engines.onnx_runtime import CpuEngine
from robot_tral.engines.parity import least_cosine
from robot_tral.engines.precision import widened
from robot_tral.engines.text_tower import TextTower
from robot_tral.errors import BundleError
from robot_tral.perception.embedder import to_pixels
from robot_tral.progress import Progress
from robot_tral_export import samples
from robot_tral_export.original import Original, OriginalImage, OriginalText
from robot_tral_export.recipes import OPTIONS, Recipe, is_default, recipe_digest, vocabulary_texts
from robot_tral_export.staging import Staging
from robot_tral_export.towers import DEVICES

_NAMES_PER_STEP = 100

# A mirror's users may set this to "for ever", but the hub's HTTP client overflows above 24 days.
hub_settings.HF_HUB_ETAG_TIMEOUT = min(hub_settings.HF_HUB_ETAG_TIMEOUT, 24 * 60 * 60)


class Conversion:
    def __init__(self, name: ModelName, recipe: Recipe, staging: Staging, progress: Progress):
        self._name = name
        self._recipe = recipe
        self._staging = staging
        self._progress = progress
        self._fix = f"Choose another {OPTIONS[name]}" if name in OPTIONS else "Check its loader"
        self._files: dict[str, File] = {}
        self._cosines: dict[str, float] = {}

    def run(self) -> Model:
        with _quiet_libraries():
            original = self._load()
            reference = self._write_image_graphs(original.image) if original.image else {}
            if original.text:
                expected = original.text.embed(samples.TEXTS)
                self._write_vocabulary(self._write_text_graphs(original.text, expected))
                reference |= {"texts": np.array(samples.TEXTS), "text_embeddings": expected}
        self._write_arrays("reference", reference)
        embeds = original.image and self._name != SEGMENTER
        return Model(
            source=self._recipe.source,
            licence=self._recipe.licence,
            recipe=recipe_digest(self._name, self._recipe),
            pixels=original.image.pixels if original.image else None,
            files=self._files,
            parity=self._cosines,
            width=reference["output_0"].shape[-1] if embeds else None,
            patch=original.image.patch if original.image else None,
        )

    def _load(self) -> Original:
        source = self._recipe.source
        self._progress.note(f"Loading {source} (downloaded on first use)")
        try:
            original: Original = pkgutil.resolve_name(self._recipe.loader)(source)
        except BundleError:
            raise
        except Exception as error:  # Hubs, unpicklers and torch each raise their own kinds.
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise BundleError(
                f"{source} cannot be loaded ({cause}). Check the name or file, and that this "
                "machine reaches huggingface.co; or export elsewhere and copy the bundle."
            ) from error
        return original

    def _write_image_graphs(self, original: OriginalImage) -> dict[str, Array]:
        label = f"{self._name}: image graphs"
        self._progress.step(label, 0, len(DEVICES))
        pictures = samples.pictures_for(self._name)
        inputs = {"pixels": to_pixels(pictures, original.pixels), **original.prompts}
        expected = original.see(pictures)

        def write_and_compare(role: str, content: bytes) -> float:
            graph = self._write_graph(role, content)
            return least_cosine(CpuEngine(graph).run(**inputs), expected)

        cosines = {}
        for done, device in enumerate(DEVICES, 1):
            role = f"{device}_image"
            cosines[role] = write_and_compare(role, original.graph(device).SerializeToString())
            self._progress.step(label, done, len(DEVICES))
        is_untried = self._name == "detector" and not is_default(self._name, self._recipe)
        if is_untried and cosines["cpu_image"] < self._recipe.least_cosine["cpu_image"]:
            self._progress.note("INT8 is too coarse for this detector, so CPUs will use FP32.")
            in_fp32 = widened(self._staging.folder / self._files["gpu_image"].path)
            cosines["cpu_image"] = write_and_compare("cpu_image", in_fp32)
        for role, cosine in cosines.items():
            self._require(role, cosine)
        return inputs | {f"output_{i}": output for i, output in enumerate(expected)}

    def _write_text_graphs(self, text: OriginalText, expected: Array) -> TextTower:
        """Both devices get the same graph, so it is checked once."""
        tokenizer = self._write(
            "tokenizer", f"data/{self._name}_tokenizer.json", text.tokenizer.to_str().encode()
        )
        content = text.graph().SerializeToString()
        graphs = {role: self._write_graph(role, content) for role in ("cpu_text", "gpu_text")}
        tower = TextTower(CpuEngine(graphs["cpu_text"]), tokenizer)
        if tower.tokenize(samples.TEXTS) != text.tokenize(samples.TEXTS):
            raise BundleError(f"The exported tokenizer differs from the original. {self._fix}.")
        cosine = least_cosine([tower.embed(samples.TEXTS)], [expected])
        for role in graphs:
            self._require(role, cosine)
        return tower

    def _write_vocabulary(self, tower: TextTower) -> None:
        if not (texts := vocabulary_texts(self._name)):
            return
        label, names = f"{self._name}: vocabulary", list(texts)
        embeddings = []
        for start in range(0, len(names), _NAMES_PER_STEP):
            self._progress.step(label, start, len(names))
            groups = [texts[name] for name in names[start : start + _NAMES_PER_STEP]]
            embeddings.append(tower.embed_groups(groups))
        self._progress.step(label, len(names), len(names))
        arrays = {"names": np.array(names), "embeddings": np.concatenate(embeddings)}
        self._write_arrays("vocabulary", arrays)

    def _require(self, role: str, cosine: float) -> None:
        if cosine < (least := self._recipe.least_cosine[role]):
            raise BundleError(
                f"The {self._name} {role} graph differs from its torch original (cosine "
                f"{cosine:.4f}, and {least} is needed), so the bundle was left as it was. "
                f"{self._fix}."
            )
        self._cosines[role] = round(cosine, 6)

    def _write_graph(self, role: str, content: bytes) -> Path:
        device, _, tower = role.partition("_")
        return self._write(role, f"{device}/{self._name}_{tower}.onnx", content)

    def _write_arrays(self, role: str, arrays: dict[str, Array]) -> None:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
        self._write(role, f"data/{self._name}_{role}.npz", buffer.getvalue())

    def _write(self, role: str, name: str, content: bytes) -> Path:
        self._files[role] = self._staging.add(name, content)
        return self._staging.folder / self._files[role].path


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Their advice is meant for us, and would bury the progress. Download bars stay."""
    transformers.logging.set_verbosity_error()
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
