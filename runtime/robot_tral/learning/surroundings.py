"""Place features among what else the robot has seen.

Embeddings from one camera in one place have much in common. Taking that out, and leaning on
near neighbours, sharpens them without a single label. With nothing seen, they are used as they are.
"""

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.perception.features import is_boxed

_WHOLE_FRAME_WEIGHTS = {"clip": 0.75, "resnet": 0.25, "box": 0.0}
_BOX_WEIGHTS = {"clip": 0.15, "resnet": 0.1, "box": 0.75}
# A mean of a few objects says more about them than about the place, so it is shrunk.
_MEAN_PRIOR_COUNT = 20
_CENTRING_FOR_TEXT = 0.65

_NEIGHBOURS = 10
_NEIGHBOUR_SHARPNESS = 10
_NEIGHBOUR_COSINE = 0.4
_NEIGHBOUR_SHARE = 0.6
_ITSELF = 0.999


class Surroundings:
    def __init__(self, seen: Array) -> None:
        boxed = is_boxed(seen)
        self._means = {
            field: np.stack([_shrunk_mean(seen[field][rows]) for rows in (~boxed, boxed)])
            for field in _BOX_WEIGHTS
        }
        self._neighbours = self._centre(seen[~boxed])

    def place(self, features: Array) -> tuple[Array, Array]:
        """Unit vectors to compare objects with each other, and CLIP's to compare with text."""
        coordinates, clip = self._centre(features)
        whole, (known, known_clip) = ~is_boxed(features), self._neighbours
        if whole.any() and len(known) > _NEIGHBOURS:
            cosines = coordinates[whole] @ known.T
            cosines[cosines > _ITSELF] = -1
            nearest = np.argpartition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:]
            closeness = np.take_along_axis(cosines, nearest, axis=1) - _NEIGHBOUR_COSINE
            weights = np.exp(_NEIGHBOUR_SHARPNESS * closeness)
            weights *= _NEIGHBOUR_SHARE / (1 + weights.sum(axis=1, keepdims=True))
            own = 1 - weights.sum(axis=1, keepdims=True)
            for values, others in ((coordinates, known), (clip, known_clip)):
                values[whole] = own * values[whole] + (weights[:, None] @ others[nearest])[:, 0]
        return unit(coordinates), clip

    def _centre(self, features: Array) -> tuple[Array, Array]:
        mode = is_boxed(features).astype(int)
        parts = []
        for field, means in self._means.items():
            weights = np.array([_WHOLE_FRAME_WEIGHTS[field], _BOX_WEIGHTS[field]], np.float32)
            parts.append(np.sqrt(weights)[mode, None] * unit(features[field] - means[mode]))
        clip = unit(features["clip"] - _CENTRING_FOR_TEXT * self._means["clip"][mode])
        return np.hstack(parts), clip


def _shrunk_mean(rows: Array) -> Array:
    return np.asarray(rows.sum(axis=0) / np.float32(len(rows) + _MEAN_PRIOR_COUNT))
