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


@dataclass(frozen=True)
class PlannerSettings:
    """Chosen by judgement. benchmarks/plan_recall.py measures their joint effect."""

    summary_share: float = 0.6
    """How much a library task's nearness comes from its list of objects, not its phrasings."""
    vote_sharpness: float = 16
    """The softmax scale on nearness, for the wide vote that ranks unsure objects."""
    rank_decay: float = 0.98
    """The vote for each later object in a library task, relative to the one before."""
    purpose_sharpness: float = 8
    """The exponential scale on the cosine between the task and what an object is for."""
    purpose_weight: float = 0.15
    """The score that the best-fitting purpose adds to an object's vote."""
    familiar_cosine: float = 0.5
    """The least cosine to a library phrasing at which a task counts as understood."""
    agreement_sharpness: float = 25
    """The softmax scale on phrasing cosines, for the narrow vote that finds sure objects."""
    sure_vote: float = 0.4
    """The share of the narrow vote that makes an object sure."""
    sure_share_of_best: float = 0.8
    """An object is also sure with this much of the best object's share."""
    max_objects: int = 8
    """The length of a plan when no `top` is given."""


_SETTINGS = PlannerSettings()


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
    """Return the objects that `task` needs, best first. `top` gives that many, however unsure."""
    return plan_with(Engines(models, device, threads, progress), task, top)


def plan_with(engines: Engines, task: str, top: int | None = None) -> Plan:
    """Plan with models that are already open.

    First come the objects that the task names, then those on which the nearest library tasks
    agree, then the rest by a wider vote and by what each object is for.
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
    nearness = (1 - _SETTINGS.summary_share) * phrasing + _SETTINGS.summary_share * summary
    votes = _votes(softmax(_SETTINGS.vote_sharpness * nearness))
    purposes = np.exp(_SETTINGS.purpose_sharpness * (fit - fit.max()))
    likely = votes + _SETTINGS.purpose_weight * purposes

    is_familiar = bool(phrasing.max() >= _SETTINGS.familiar_cosine) and not errand
    agreement = _votes(softmax(_SETTINGS.agreement_sharpness * phrasing)) * is_familiar
    needed = min(_SETTINGS.sure_vote, _SETTINGS.sure_share_of_best * agreement.max())
    # Sure objects score from 0.5 up and the others below, so that one order serves every length.
    is_sure = is_familiar & (agreement >= needed)
    scores = np.where(is_sure, 0.5 + agreement / 2, likely / (1 + _SETTINGS.purpose_weight) / 2)
    names = [entry.name for entry in movable_objects()]
    settled = {*named, *unwanted}
    order = [row for row in np.argsort(-scores, kind="stable") if names[row] not in settled]
    if top is None:
        order = [row for row in order if is_sure[row]][: max(_SETTINGS.max_objects - len(named), 0)]
    objects = (
        *(PlannedObject(name, 1.0) for name in named),
        *(PlannedObject(names[row], round(float(scores[row]), 3)) for row in order),
    )
    return Plan(task, is_familiar or bool(named), objects[:top])


def _cosines(task: str, engines: Engines) -> dict[str, float]:
    """Return the cosine between `task` and each of the library's sentences."""
    embeddings = engines.bundle.vocabulary("sentences")
    sentences = library_sentences()
    unknown = [sentence for sentence in sentences if sentence not in embeddings]
    query, *fresh = engines.text_tower("sentences").embed([spoken(task), *unknown])
    embeddings.update(zip(unknown, fresh, strict=True))
    cosines = np.stack([embeddings[sentence] for sentence in sentences]) @ query
    return dict(zip(sentences, cosines.tolist(), strict=True))


def _votes(weights: Array) -> Array:
    """Return each movable object's vote, given a weight for each library task."""
    rows = {entry.name: row for row, entry in enumerate(movable_objects())}
    votes = np.zeros(len(rows))
    for known, weight in zip(library_tasks(), weights, strict=True):
        for rank, name in enumerate(known.objects):
            votes[rows[name]] += weight * _SETTINGS.rank_decay**rank
    return votes
