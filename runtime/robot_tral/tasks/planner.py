"""Work out which objects a task needs."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array, softmax
from robot_tral.engines.loader import Engines
from robot_tral.errors import TaskError
from robot_tral.folders import PathLike
from robot_tral.progress import Progress
from robot_tral.tasks.library import library_sentences, library_tasks, movable_objects, purpose
from robot_tral.tasks.mentions import errand_objects, mentioned_objects, split_off_unwanted
from robot_tral.tasks.names import checked_task, spoken

_SUMMARY_SHARE = 0.6
_VOTE_SHARPNESS = 16
_PURPOSE_SHARPNESS = 8
_PURPOSE_WEIGHT = 0.15

_FAMILIAR_COSINE = 0.5
_SHORT_LIST_SHARPNESS = 25
_LEAST_AGREEMENT = 0.4
_LONGEST_PLAN = 8


@dataclass(frozen=True)
class PlannedObject:
    name: str
    score: float


@dataclass(frozen=True)
class Plan:
    task: str
    understood: bool
    objects: tuple[PlannedObject, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(planned.name for planned in self.objects)


def plan(
    task: str,
    top: int | None = None,
    models: PathLike | None = None,
    *,
    device: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Plan:
    """The objects that `task` needs, best first. `top` gives that many, however unsure."""
    return plan_with(Engines(models, device, threads, progress), task, top)


def plan_with(engines: Engines, task: str, top: int | None = None) -> Plan:
    """First come the objects that it names, then those on which the nearest library tasks agree,
    then the rest by a wider vote and by what each object is for.
    """
    task = checked_task(task)
    if top is not None and top < 1:
        raise TaskError(f"Cannot list {top} objects. Ask for 1 or more.")
    wanted, unwanted = split_off_unwanted(task)
    cosines = _cosines(wanted, engines)
    errand = errand_objects(wanted)
    named = errand or mentioned_objects(wanted)

    phrasing = np.array(
        [max(map(cosines.__getitem__, known.phrasings)) for known in library_tasks()]
    )
    summary = np.array([cosines[known.summary] for known in library_tasks()])
    fit = np.array([cosines[purpose(entry)] for entry in movable_objects()])
    nearness = (1 - _SUMMARY_SHARE) * phrasing + _SUMMARY_SHARE * summary
    votes = _votes(softmax(_VOTE_SHARPNESS * nearness))
    likely = votes + _PURPOSE_WEIGHT * np.exp(_PURPOSE_SHARPNESS * (fit - fit.max()))

    is_familiar = bool(phrasing.max() >= _FAMILIAR_COSINE) and not errand
    agreement = _votes(softmax(_SHORT_LIST_SHARPNESS * phrasing)) * is_familiar
    # Sure objects score from 0.5 up and the others below, so that one order serves every length.
    is_sure = is_familiar & (agreement >= min(_LEAST_AGREEMENT, 0.8 * agreement.max()))
    scores = np.where(is_sure, 0.5 + agreement / 2, likely / (1 + _PURPOSE_WEIGHT) / 2)
    names = [entry.name for entry in movable_objects()]
    settled = {*named, *unwanted}
    order = [row for row in np.argsort(-scores, kind="stable") if names[row] not in settled]
    if top is None:
        order = [row for row in order if is_sure[row]][: max(_LONGEST_PLAN - len(named), 0)]
    objects = (
        *(PlannedObject(name, 1.0) for name in named),
        *(PlannedObject(names[row], round(float(scores[row]), 3)) for row in order),
    )
    return Plan(task, is_familiar or bool(named), objects[:top])


def _cosines(task: str, engines: Engines) -> dict[str, float]:
    """The task's likeness to each of the library's sentences."""
    embeddings, sentences = engines.bundle.vocabulary("sentences"), library_sentences()
    unknown = [sentence for sentence in sentences if sentence not in embeddings]
    query, *fresh = engines.text_tower("sentences").embed([spoken(task), *unknown])
    embeddings.update(zip(unknown, fresh, strict=True))
    cosines = np.stack([embeddings[sentence] for sentence in sentences]) @ query
    return dict(zip(sentences, cosines.tolist(), strict=True))


def _votes(weights: Array) -> Array:
    """Each movable object's share of the library tasks' weight. Earlier in a list counts more."""
    rows = {entry.name: row for row, entry in enumerate(movable_objects())}
    votes = np.zeros(len(rows))
    for known, weight in zip(library_tasks(), weights, strict=True):
        for place, name in enumerate(known.objects):
            votes[rows[name]] += weight * 0.98**place
    return votes
