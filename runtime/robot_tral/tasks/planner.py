"""Work out which objects a task needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from robot_tral.engines.loader import Engines
from robot_tral.errors import TaskError
from robot_tral.folders import PathLike
from robot_tral.progress import Progress
from robot_tral.records import Task
from robot_tral.tasks.drafting import Draft, draft_parts, ruled_out_by
from robot_tral.tasks.language.clauses import Act
from robot_tral.tasks.language.request import read_request
from robot_tral.tasks.language.spelling import Correction
from robot_tral.tasks.meanings import Meanings
from robot_tral.tasks.names import checked_task, find_name, find_task, name_key, spoken, words
from robot_tral.tasks.precedents import Precedent, precedent_for
from robot_tral.tasks.ranking import ranked_objects
from robot_tral.tasks.vocabulary import vocabulary
from robot_tral.tasks.voting import guess

_UNSURE = 0.49  # The greatest score of a guess. Sure objects score from 0.5 up.
_OBJECTS_PER_PART = 8  # The library adds no more once a part has this many. By judgement.


@dataclass(frozen=True)
class PlannedObject:
    name: str
    score: float


@dataclass(frozen=True)
class Plan:
    task: str
    understood: bool
    """Whether every part of the task was understood. If not, a person should check the list."""
    objects: tuple[PlannedObject, ...]
    unclear: tuple[str, ...] = ()
    """The parts that were not understood."""
    corrections: tuple[Correction, ...] = ()
    follows: tuple[str, ...] = ()
    """The taught tasks whose lists it follows."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(planned.name for planned in self.objects)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a person should be told about how the task was read, a sentence for each point."""
        similar = (task for task in self.follows if not find_task(self.task, [task]))
        return (
            *(f'I read "{each.typed}" as "{each.meant}".' for each in self.corrections),
            *(f'I followed your list for "{task}".' for task in similar),
        )

    @property
    def doubt(self) -> str:
        """The sentence that says what was not understood, or nothing."""
        parts = " or ".join(f'"{part}"' for part in self.unclear)
        return f"I do not know what {parts} needs." if parts else ""


def plan(
    task: str,
    top: int | None = None,
    models: PathLike | None = None,
    *,
    taught: Sequence[Task] = (),
    device: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Plan:
    """Return the objects that `task` needs, best first. `top` gives that many, however unsure.

    The lists of the `taught` tasks, the latest first, inform the plan.
    """
    return plan_with(Engines(models, device, threads, progress), task, top, taught)


def plan_with(
    engines: Engines, task: str, top: int | None = None, taught: Sequence[Task] = ()
) -> Plan:
    """Return what `plan` does, with models that are already open."""
    task = checked_task(task)
    if top is not None and top < 1:
        raise TaskError(f"Cannot list {top} objects. Ask for 1 or more.")
    lists = {each.text: each.objects for each in taught}
    open_meanings = cache(partial(Meanings, engines))  # A taught task may need no model.
    if same := find_task(task, lists):
        result = Plan(task, True, _planned(dict.fromkeys(lists[same], 1.0)), follows=(same,))
        wordings, ruled_out = [spoken(task)], set[str]()
    else:
        result, wordings, ruled_out = _new_plan(task, taught, open_meanings())
    objects = tuple(each for each in result.objects if top is None or each.score > _UNSURE)
    if top is not None and len(objects) < top:
        entries = (vocabulary().look_up(each.name) for each in objects)
        settled = ruled_out.union(entry.name for entry in entries if entry)
        ranked = ranked_objects(wordings, open_meanings()).items()
        objects += _planned({name: _UNSURE * s for name, s in ranked if name not in settled})
    return replace(result, objects=objects[:top])


def _new_plan(
    task: str, taught: Sequence[Task], meanings: Meanings
) -> tuple[Plan, list[str], set[str]]:
    """Return the plan of sure objects, the wording of each part, and what is ruled out."""
    known = list(dict.fromkeys(name for each in taught for name in each.objects))
    own_words = {word for name in known for word in words(name)}

    @cache
    def drafts_of(text: str) -> list[Draft]:
        return draft_parts(read_request(text, own_words), known, meanings)

    request = read_request(task, own_words)
    ruled_out = ruled_out_by(request)
    drafts = draft_parts(request, known, meanings)
    precedents = [precedent_for(draft, taught, meanings, drafts_of) for draft in drafts]
    drafts = [_edited(*pair, ruled_out) for pair in zip(drafts, precedents, strict=True)]
    objects = _planned(_merged(drafts))
    unclear = tuple(draft.text for draft in drafts if not draft.objects) if objects else (task,)
    if not objects:  # A person may still find a guess worth editing.
        jobs = (part for part in request.parts if part.act is Act.DO)
        guesses = {n: _UNSURE * s for job in jobs for n, s in guess(job, meanings).items()}
        likeliest = sorted(guesses.keys() - ruled_out, key=lambda name: (-guesses[name], name))
        objects = _planned({name: guesses[name] for name in likeliest[:_OBJECTS_PER_PART]})
    follows = tuple(dict.fromkeys(each.task for each in precedents if each))
    result = Plan(task, not unclear, objects, unclear, request.corrections, follows)
    return result, [draft.wording for draft in drafts] or [spoken(task)], ruled_out


def _edited(draft: Draft, precedent: Precedent | None, ruled_out: set[str]) -> Draft:
    """Return `draft` with the person's earlier edits. What the new task says wins over them."""
    if precedent is None:
        return draft
    kept = {
        name: score
        for name, score in draft.objects.items()
        if not find_name(name, precedent.removed)
        or (score == 1 and not find_name(name, precedent.named))
    }
    entries = ((name, vocabulary().closest(name)) for name in precedent.added)
    added = [name for name, entry in entries if not entry or entry.name not in ruled_out]
    return replace(draft, objects=kept | dict.fromkeys(added, 1.0))


def _merged(drafts: Sequence[Draft]) -> dict[str, float]:
    """Return each object of the `drafts` once, with its best score, the best first."""
    scored = []
    for draft in drafts:
        ranked = sorted(draft.objects.items(), key=lambda item: -item[1])
        scored += [item for at, item in enumerate(ranked) if at < _OBJECTS_PER_PART or item[1] == 1]
    merged: dict[str, tuple[str, float]] = {}
    for name, score in sorted(scored, key=lambda item: -item[1]):
        entry = vocabulary().look_up(name)
        if score == 1 or not any(vocabulary().look_up(own) is entry for own, _ in merged.values()):
            merged.setdefault(name_key(name), (name, score))
    return dict(merged.values())


def _planned(scores: dict[str, float]) -> tuple[PlannedObject, ...]:
    return tuple(PlannedObject(name, round(score, 3)) for name, score in scores.items())
