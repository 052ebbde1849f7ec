"""The zero-shot prior: what the names alone say of an object. docs/method.md has the formulas."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array, log_sum_exp
from robot_tral.learning.centring import Centring
from robot_tral.learning.points import CHUNK, Points, Vectors
from robot_tral.perception.models import Models
from robot_tral.perception.texts import TaskTexts


@dataclass(frozen=True)
class PriorSettings:
    """Chosen by cross-validation within the pool splits, but for CLIP's own logit scale."""

    clip_scale: float = 100  # From a cosine to a logit.
    task_advantage: float = 5  # In logits: a task's object is likelier than any everyday name.
    answered_name_weight: float = 0.3  # Of an everyday name that came up in an answer.
    whole_frame_clip_weight: float = 0.8  # Of CLIP's logit, for a whole frame.
    box_clip_weight: float = 0.2  # The same for a box.
    detector_weight: float = 1.2  # Of the detector's log-odds.
    detector_offset: float = 3  # Added to them, since the detector is underconfident.
    detector_lead_weight: float = 0.3  # Of their lead over the best everyday name.


PRIOR = PriorSettings()


class Projection:
    """Turns features into points, for one list of objects and one sample of what was seen."""

    def __init__(self, models: Models, objects: tuple[str, ...], seen: Array) -> None:
        self.objects = objects
        self.texts = TaskTexts(models.texts, objects)
        self._detector = models.detector
        self.centring = Centring(seen)

    def __call__(self, features: Array) -> Points:
        starts = range(0, max(len(features), 1), CHUNK)
        parts = [self._project(features[start : start + CHUNK]) for start in starts]
        return Points.concatenate(features, parts)

    def _project(self, features: Array) -> Points:
        joint, clip = self.centring.transform(features)
        everyday = (clip @ self.texts.all.clip_vocabulary.T)[:, self.texts.is_other]
        other = log_sum_exp(PRIOR.clip_scale * everyday) - PRIOR.task_advantage
        return Points(
            features, Vectors.of(joint), Vectors.of(clip), other, self._evidence(features)
        )

    def _evidence(self, features: Array) -> Array:
        """Return the detector's (n, objects) part of the logits, which is zero for whole frames."""
        if not features["has_box"].any():
            return np.zeros((len(features), len(self.objects)), np.float32)
        named, everyday = self._detector.text_scores(
            features["detector"], features["detector_state"], self.objects
        )
        lead = named - everyday[:, self.texts.is_other].max(axis=1, keepdims=True)
        evidence = PRIOR.detector_weight * named + PRIOR.detector_offset
        evidence += PRIOR.detector_lead_weight * lead
        return np.asarray(evidence * features["has_box"][:, None], np.float32)


def prior_logits(points: Points, names: Array, answered: Array) -> Array:
    """Return (n, objects + 1) logits, of which the last is for anything else.

    `names` are CLIP's embeddings of the task's objects, and `answered` of other names in answers.
    """
    logits = PRIOR.clip_scale * points.text_cosines(np.concatenate([names, answered]))
    rivals = [points.other, logits[:, len(names) :] + np.log(PRIOR.answered_name_weight)]
    lead = logits[:, : len(names)] - log_sum_exp(np.column_stack(rivals).astype("f4"))[:, None]
    has_box = points.features["has_box"][:, None]
    weight = np.where(has_box, PRIOR.box_clip_weight, PRIOR.whole_frame_clip_weight)
    return np.column_stack([weight * lead + points.detector, np.zeros(len(lead))]).astype("f4")
