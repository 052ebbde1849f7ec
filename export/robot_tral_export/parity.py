"""Hold each graph, with the runtime's own preprocessing and tokenizer, to its torch original."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.engines.onnx_runtime import Engine
from robot_tral.engines.text_tower import TextTower
from robot_tral.errors import BundleError
from robot_tral_export.original import OriginalText
from robot_tral_export.samples import TEXTS


def image_cosine(graph: Path, pixels: Array, expected: Sequence[Array]) -> float:
    outputs = Engine(graph).run(pixels=pixels)
    return min(_least_cosine(*pair) for pair in zip(outputs, expected, strict=True))


def text_cosine(tower: TextTower, original: OriginalText) -> float:
    if tower.tokenize(TEXTS) != original.tokenize(TEXTS):
        raise BundleError(
            "The exported tokenizer differs from the original. Choose another --encoder."
        )
    return _least_cosine(tower.embed(TEXTS), original.embed(TEXTS))


def require(graph: str, cosine: float, least: float) -> float:
    if not cosine >= least:  # Written so that NaN fails too.
        raise BundleError(
            f"The {graph} graph differs from its torch original (cosine {cosine:.4f}, and {least} "
            "is needed), so the bundle was left as it was. Choose another --encoder."
        )
    return round(cosine, 6)


def _least_cosine(actual: Array, expected: Array) -> float:
    if expected.ndim == 3:
        # The boxes of one picture have much in common, which would hide a fault.
        common = expected.mean(axis=1, keepdims=True)
        actual, expected = actual - common, expected - common
    first, second = (unit(values.reshape(len(values), -1)) for values in (actual, expected))
    return float(np.sum(first * second, axis=1).min())
