"""What the names alone say. Logits have a column for each object, and a last for anything else."""

import numpy as np

from robot_tral.arrays import Array, log_sum_exp
from robot_tral.learning.points import Points
from robot_tral.perception.features import is_boxed
from robot_tral.perception.models import detector_logits
from robot_tral.perception.texts import TaskTexts

_CLIP_TEMPERATURE = 100
# A task's object is far likelier to be in view than any one everyday name.
_TASK_HEAD_START = 5.0
_MET_NAME_WEIGHT = 0.3
_WHOLE_FRAME_TRUST = 0.8

_BOX_CLIP_TRUST = 0.2
_DETECTOR_TRUST = 1.2
_DETECTOR_OFFSET = 3.0
_DETECTOR_RIVAL_TRUST = 0.3


def other_logit(task: TaskTexts, clip: Array) -> Array:
    """`clip` comes from `Surroundings.place`."""
    everyday = (clip @ task.all.clip_vocabulary.T)[:, task.is_other]
    return log_sum_exp(_CLIP_TEMPERATURE * everyday) - _TASK_HEAD_START


def detector_evidence(task: TaskTexts, features: Array) -> Array:
    """The detector's log-odds for each object; zero for a whole frame."""
    if not is_boxed(features).any():
        return np.zeros((len(features), len(task.objects)), np.float32)
    embeddings, scaling = features["box"], features["scaling"]
    names = detector_logits(embeddings, scaling, task.queries)
    others = detector_logits(embeddings, scaling, task.all.detector_vocabulary)[:, task.is_other]
    lead = names - others.max(axis=1, keepdims=True)
    evidence = _DETECTOR_TRUST * names + _DETECTOR_OFFSET + _DETECTOR_RIVAL_TRUST * lead
    return np.asarray(evidence * is_boxed(features)[:, None], np.float32)


def prior_logits(points: Points, names: Array, met: Array) -> Array:
    """CLIP's embeddings of the task's objects, and of the other names that answers brought up."""
    logits = _CLIP_TEMPERATURE * points.text_cosines(np.concatenate([names, met]))
    rivals = np.column_stack([points.other, logits[:, len(names) :] + np.log(_MET_NAME_WEIGHT)])
    trust = np.where(is_boxed(points.features), _BOX_CLIP_TRUST, _WHOLE_FRAME_TRUST)[:, None]
    lead = logits[:, : len(names)] - log_sum_exp(rivals.astype(np.float32))[:, None]
    return np.column_stack([trust * lead + points.detector, np.zeros(len(lead))]).astype(np.float32)
