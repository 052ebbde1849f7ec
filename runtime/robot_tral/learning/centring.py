"""Centre and smooth whole pictures by the unlabelled ones that the robot has seen.

Embeddings from one camera in one place have much in common. Taking that out, and leaning on
near neighbours, sharpens them without a single label. With nothing seen, they are used as they are.
"""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.perception.features import embedder_names


@dataclass(frozen=True)
class CentringSettings:
    """Chosen by cross-validation within the pool splits."""

    clip: float = 0.75  # This embedding's weight in the joint cosine.
    other_embedder: float = 0.25  # Likewise for ResNet-18 and any other.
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
        count = np.float32(len(seen) + CENTRING.shrinkage)
        self._means = {name: seen[name].sum(axis=0) / count for name in embedder_names(seen)}
        self._neighbours = self._centre(seen)
        self.strength = len(seen) / count
        """The fraction of the mean that is removed."""

    def transform(self, features: Array) -> tuple[Array, Array]:
        """Return joint unit vectors to compare objects by, and CLIP's to compare with text."""
        joint, clip = self._centre(features)
        seen_joint, seen_clip = self._neighbours
        if len(seen_joint) > (count := CENTRING.neighbours):
            cosines = joint @ seen_joint.T
            cosines[cosines > CENTRING.same_cosine] = -1
            nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
            closeness = np.take_along_axis(cosines, nearest, axis=1) - CENTRING.neighbour_cosine
            weights = np.exp(CENTRING.neighbour_sharpness * closeness)
            weights *= CENTRING.neighbour_share / (1 + weights.sum(axis=1, keepdims=True))
            own = 1 - weights.sum(axis=1, keepdims=True)
            joint = own * joint + (weights[:, None] @ seen_joint[nearest])[:, 0]
            clip = own * clip + (weights[:, None] @ seen_clip[nearest])[:, 0]
        return unit(joint), clip

    def _centre(self, features: Array) -> tuple[Array, Array]:
        parts = [
            np.sqrt(getattr(CENTRING, name, CENTRING.other_embedder), dtype=np.float32)
            * unit((features[name] - mean) * features[name].any(axis=1, keepdims=True))
            for name, mean in self._means.items()
        ]
        clip = unit(features["clip"] - CENTRING.text_centring * self._means["clip"])
        return np.hstack(parts), clip
