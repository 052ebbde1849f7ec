"""How well each of the task's objects is known."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.proof import Proof, prove
from robot_tral.tasks.scope import kind_of, with_article

_CONFUSED_SHARE = 0.15  # Of an object's probability that also fits another. By judgement.
_SURE = 0.85  # The mean confidence at which an object is shown as sure. By judgement.


@dataclass(frozen=True)
class Report:
    known: tuple[str, ...]
    """It would be found again, and told apart from look-alikes and the task's other objects."""
    confused: tuple[tuple[str, str], ...]
    unconfirmed: tuple[str, ...]
    """Probably seen, but no answer says so."""
    never_seen: tuple[str, ...]
    levels: dict[str, int]
    """How well each object is known: 0 untaught, 1 needs more, 2 known, 3 sure of all it saw."""
    needs: dict[str, str]
    """For each object that is taught but not known, a sentence that says what would help."""


def make_report(classifier: Classifier, probabilities: Array) -> Report:
    """Summarise the (n, objects + 1) probabilities of all that was seen."""
    objects = classifier.task.objects
    beliefs = probabilities[:, :-1]
    is_taught = classifier.is_taught
    is_seen = np.isin(np.arange(len(objects)), probabilities.argmax(axis=1))
    # The share of one object's belief that lies on things which could as well be another.
    shared = beliefs.T @ beliefs / np.maximum(beliefs.sum(axis=0), 1)[:, None]
    is_present = is_taught | is_seen
    is_mixed = (np.maximum(shared, shared.T) > _CONFUSED_SHARE) & np.outer(is_present, is_present)
    pairs = np.argwhere(np.triu(is_mixed, k=1))

    def names(is_chosen: Array) -> tuple[str, ...]:
        return tuple(name for name, chosen in zip(objects, is_chosen, strict=True) if chosen)

    proof = prove(classifier)
    is_known = proof.is_complete & ~np.isin(np.arange(len(objects)), pairs)
    sureness = (beliefs**2).sum(axis=0) / np.maximum(beliefs.sum(axis=0), 1e-9)
    levels = np.sum([is_taught, is_known, is_known & (sureness > _SURE)], axis=0)
    return Report(
        levels=dict(zip(objects, levels.tolist(), strict=True)),
        known=names(is_known),
        confused=tuple((objects[first], objects[second]) for first, second in pairs),
        unconfirmed=names(is_seen & ~is_taught),
        never_seen=names(~is_present),
        needs={
            objects[column]: _request(classifier, proof, column, pairs)
            for column in np.flatnonzero(is_taught & ~is_known).tolist()
        },
    )


def _request(classifier: Classifier, proof: Proof, column: int, confused: Array) -> str:
    """Return what the person could show, given the (pairs, 2) objects that are `confused`."""
    objects = classifier.task.objects
    name, is_particular = objects[column], classifier.labeller.is_particular[column]
    kind = kind_of(name) if is_particular else None
    ways = [] if proof.is_found_again[column] else ["from another side"]
    if not proof.refuses_look_alikes[column]:
        ways.append(f"next to another {kind.name}" if kind else "next to something similar")
    rivals = [objects[pair.sum() - column] for pair in confused if column in pair]
    ways = ways or [f"next to {with_article(rivals[0])}"]
    return f"Show me {with_article(name)} {', or '.join(ways)}."
