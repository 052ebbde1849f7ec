"""Compare an engine's outputs with those of the torch model that its graph was made from."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.engines.bundle import Bundle
from robot_tral.engines.engine import Engine
from robot_tral.engines.manifest import Tower
from robot_tral.engines.text_tower import TextTower

# What a GPU engine must reach. By judgement: simulated FP16 gives at least 0.9992 on photos.
LEAST_GPU_COSINE = 0.999


def reference_cosine(engine: Engine, bundle: Bundle, model: str, tower: Tower) -> float:
    """Run the bundle's reference inputs, and return the least cosine to torch's outputs."""
    reference = bundle.arrays(model, "reference")
    if tower == "text":
        texts = TextTower(engine, bundle.path(model, "tokenizer"))
        embeddings = texts.embed(reference["texts"].tolist())
        return least_cosine([embeddings], [reference["text_embeddings"]])
    outputs = engine.run(**{name: reference[name] for name in {"pixels", "boxes"} & {*reference}})
    return least_cosine(outputs, [reference[f"output_{i}"] for i in range(len(outputs))])


def least_cosine(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """Return the least cosine over all outputs and batch rows, or -1 if a value is not finite."""
    if not all(np.isfinite(output).all() for output in actual):
        return -1
    return min(float(_cosines(*pair).min()) for pair in zip(actual, expected, strict=True))


def _cosines(actual: Array, expected: Array) -> Array:
    if expected.ndim >= 3:
        # The boxes of one picture have much in common, which would hide a fault.
        common = expected.mean(axis=1, keepdims=True)
        actual, expected = actual - common, expected - common
    first, second = (unit(values.reshape(len(values), -1)) for values in (actual, expected))
    return np.asarray(np.sum(first * second, axis=1))
