"""Centre and smooth features by the unlabelled objects that the robot has seen.

Embeddings from one camera in one place have much in common. Taking that out, and leaning on
near neighbours, sharpens them without a single label. With nothing seen, they are used as they are.
"""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.perception.features import embedder_names


@dataclass(frozen=True)
class CentringSettings:
    """Chosen by cross-validation within the pool splits. A pair is for whole frames, then boxes."""

    clip: tuple[float, float] = (0.75, 0.15)  # This embedding's weight in the joint cosine.
    detector: tuple[float, float] = (0, 0.75)  # Likewise.
    other_embedder: tuple[float, float] = (0.25, 0.1)  # Likewise for ResNet-18 and any other.
    shrinkage: int = 20  # Zero vectors added to the mean, since a few objects say little of a room.
    text_centring: float = 0.65  # How much of the mean is removed before CLIP meets text.
    neighbours: int = 10  # That a whole frame is averaged with.
    neighbour_cosine: float = 0.4  # At which a neighbour counts as much as the frame itself.
    neighbour_sharpness: float = 10  # How fast its weight grows with its cosine.
    neighbour_share: float = 0.6  # The most weight that the neighbours get together.
    same_cosine: float = 0.999  # Above it, a neighbour is the frame itself.


CENTRING = CentringSettings()


class Centring:
    def __init__(self, seen: Array) -> None:
        groups = [seen[~seen["has_box"]], seen[seen["has_box"]]]
        counts = np.array([[len(group) + CENTRING.shrinkage] for group in groups], np.float32)
        self._means = {
            name: np.stack([group[name].sum(axis=0) for group in groups]) / counts
            for name in (*embedder_names(seen), "detector")
        }
        self._neighbours = self._centre(groups[0])
        self.strength = 1 - CENTRING.shrinkage / counts[:, 0]
        """The fraction of the mean that is removed, for whole frames and for boxes."""

    def transform(self, features: Array) -> tuple[Array, Array]:
        """Return joint unit vectors to compare objects by, and CLIP's to compare with text."""
        joint, clip = self._centre(features)
        whole = ~features["has_box"]
        seen_joint, seen_clip = self._neighbours
        if whole.any() and len(seen_joint) > (count := CENTRING.neighbours):
            cosines = joint[whole] @ seen_joint.T
            cosines[cosines > CENTRING.same_cosine] = -1
            nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
            closeness = np.take_along_axis(cosines, nearest, axis=1) - CENTRING.neighbour_cosine
            weights = np.exp(CENTRING.neighbour_sharpness * closeness)
            weights *= CENTRING.neighbour_share / (1 + weights.sum(axis=1, keepdims=True))
            own = 1 - weights.sum(axis=1, keepdims=True)
            for values, others in ((joint, seen_joint), (clip, seen_clip)):
                values[whole] = own * values[whole] + (weights[:, None] @ others[nearest])[:, 0]
        return unit(joint), clip

    def _centre(self, features: Array) -> tuple[Array, Array]:
        group = features["has_box"].astype(int)
        weights = {"clip": CENTRING.clip, "detector": CENTRING.detector}
        parts = [
            np.sqrt(weights.get(name, CENTRING.other_embedder), dtype=np.float32)[group, None]
            * unit(features[name] - means[group])
            for name, means in self._means.items()
        ]
        clip = unit(features["clip"] - CENTRING.text_centring * self._means["clip"][group])
        return np.hstack(parts), clip
