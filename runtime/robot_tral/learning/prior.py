"""What the names alone say. Logits have a column for each object, and a last for anything else."""

import numpy as np

from robot_tral.arrays import Array, log_sum_exp, unit
from robot_tral.perception.features import is_boxed
from robot_tral.perception.models import detector_logits
from robot_tral.perception.texts import TaskTexts

_CLIP_TEMPERATURE = 100
# A task's object is far likelier to be in view than any one everyday name.
_TASK_HEAD_START = 4.0
_MET_NAME_WEIGHT = 0.3
_WHOLE_FRAME_TRUST = 0.8

_BOX_CLIP_TRUST = 0.2
_DETECTOR_TRUST = 1.2
_DETECTOR_OFFSET = 2.7
_DETECTOR_RIVAL_TRUST = 0.3


def text_logits(task: TaskTexts, clip: Array) -> Array:
    """`clip` comes from `Surroundings.place`."""
    names = _CLIP_TEMPERATURE * clip @ unit(task.descriptions.mean(axis=1)).T
    everyday = _CLIP_TEMPERATURE * clip @ task.all.clip_vocabulary[task.is_other].T
    return np.column_stack([names, log_sum_exp(everyday) - _TASK_HEAD_START])


def detector_evidence(task: TaskTexts, features: Array) -> Array:
    """The detector's log-odds for each object; zero for a whole frame."""
    if not is_boxed(features).any():
        return np.zeros((len(features), len(task.objects)), np.float32)
    embeddings, scaling = features["box"], features["scaling"]
    names = detector_logits(embeddings, scaling, task.queries)
    others = detector_logits(embeddings, scaling, task.all.detector_vocabulary[task.is_other])
    lead = names - others.max(axis=1, keepdims=True)
    evidence = _DETECTOR_TRUST * names + _DETECTOR_OFFSET + _DETECTOR_RIVAL_TRUST * lead
    return np.asarray(evidence * is_boxed(features)[:, None], np.float32)


def prior_logits(text: Array, detector: Array, boxed: Array, clip: Array, met: Array) -> Array:
    """`met` holds the embeddings of other objects' names that came up in answers."""
    other = text[:, -1]
    if len(met):
        known_to_be_here = log_sum_exp(_CLIP_TEMPERATURE * clip @ met.T)
        other = np.logaddexp(other, known_to_be_here + np.log(_MET_NAME_WEIGHT))
    trust = np.where(boxed, _BOX_CLIP_TRUST, _WHOLE_FRAME_TRUST)[:, None]
    objects = trust * (text[:, :-1] - other[:, None]) + detector
    return np.column_stack([objects, np.zeros(len(objects))]).astype(np.float32)
