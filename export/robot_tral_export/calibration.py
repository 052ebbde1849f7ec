"""Put any detector's log-odds on the scale for which the runtime's constants were chosen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.boxes import areas, iou
from robot_tral.engines.manifest import PixelSpec
from robot_tral.errors import BundleError
from robot_tral.perception.embedder import to_picture_boxes
from robot_tral_export import samples
from robot_tral_export.recipes import vocabulary_texts

REFERENCE = "google/owlvit-base-patch32"
REFERENCE_ANCHORS = (0.166, -3.608)  # What `anchors` gives for it.

# Ranks among a scene's boxes. Each sample scene shows five objects.
_OBJECTS, _CLUTTER = slice(0, 5), slice(20, 40)
_DUPLICATE_IOU = 0.5
_LEAST_GAP = 1e-3  # Between the anchors. Below it, the map would magnify rounding errors.
_NAMES_PER_BATCH = 100


class ScoreMap(NamedTuple):
    """`scaling * gain + offsets` gives a box the log-odds `gain * logit + offsets[1]`."""

    gain: np.float32
    offsets: Array


def fit_score_map(
    see: Callable[[Sequence[Image.Image]], list[Array]],
    embed: Callable[[Sequence[str]], Array],
    pixels: PixelSpec,
) -> ScoreMap:
    """Return the rising affine map that takes a detector's anchors to the reference's."""
    groups, vocabulary = list(vocabulary_texts("detector").values()), []
    for start in range(0, len(groups), _NAMES_PER_BATCH):
        forms = zip(*groups[start : start + _NAMES_PER_BATCH], strict=True)
        vocabulary.append(unit(np.mean([embed(texts) for texts in forms], axis=0)))
    high, low = anchors(see(samples.scenes()), np.concatenate(vocabulary), pixels)
    if not high - low > _LEAST_GAP:  # Also if a score is not a number.
        raise _cannot_calibrate("scores objects no higher than their background")
    gain = (REFERENCE_ANCHORS[0] - REFERENCE_ANCHORS[1]) / (high - low)
    return ScoreMap(np.float32(gain), np.array([0, REFERENCE_ANCHORS[0] - gain * high], np.float32))


def anchors(outputs: Sequence[Array], vocabulary: Array, pixels: PixelSpec) -> tuple[float, float]:
    """Return the mean log-odds of objects and of clutter, from the sample scenes' outputs.

    A box's log-odds are those of the best name in `vocabulary`, which is (entries, width).
    """
    ranked = []
    for scene, embeddings, boxes, scaling in zip(samples.scenes(), *outputs, strict=True):
        logits = (embeddings @ vocabulary.T).max(axis=1) * scaling[:, 0] + scaling[:, 1]
        ranked.append(_best_distinct(to_picture_boxes(boxes, scene, pixels), logits))
    scores = np.array(ranked)
    return float(scores[:, _OBJECTS].mean()), float(scores[:, _CLUTTER].mean())


def _best_distinct(boxes: Array, logits: Array) -> Array:
    """Return the highest logits that plain non-maximum suppression leaves, the best first."""
    order = np.argsort(-logits, kind="stable")
    kept: list[int] = []
    for row in order[areas(boxes[order]) > 0]:
        if not (iou(boxes[[row]], boxes[kept]) > _DUPLICATE_IOU).any():
            kept.append(row)
        if len(kept) == _CLUTTER.stop:
            return logits[kept]
    raise _cannot_calibrate(f"draws fewer than {_CLUTTER.stop} distinct boxes")


def _cannot_calibrate(cause: str) -> BundleError:
    return BundleError(
        f"The detector {cause} on the sample scenes, so its scores cannot be calibrated. "
        "Choose another --detector."
    )
