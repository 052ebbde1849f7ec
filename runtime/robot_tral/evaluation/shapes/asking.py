"""The simulated robot: its candidate questions, and the strategies that rank them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from robot_tral.evaluation.shapes.world import Shape, World
from robot_tral.questions.context import Reference, Scene, Thing, unambiguity, utility
from robot_tral.questions.question import wording
from robot_tral.records import Kind


@dataclass(frozen=True)
class Topic:
    """What a question is about. The robot sees which objects are alike, but not their words."""

    subject: int
    kind: Kind
    gain: int
    """How often that object or feature occurs."""
    questions_after: int
    """The least number of questions that would be left after its answer."""


class Candidate(NamedTuple):
    topic: Topic
    reference: Reference

    @property
    def text(self) -> str:
        return wording(self.topic.kind, self.reference.words)


def _planned(topic: Topic, reference: Reference) -> tuple[float, ...]:
    return -reference.fits, -topic.questions_after, *utility(topic.gain, reference)


STRATEGIES: dict[str, Callable[[Topic, Reference], tuple[float, ...]]] = {
    "utility": lambda topic, reference: utility(topic.gain, reference),
    "information-gain": lambda topic, _: (topic.gain,),
    "unambiguity": lambda _, reference: (unambiguity(reference.fits), -reference.confusion),
    "random": lambda *_: (),
    "planned": _planned,
}
"""Each gives a question's rank. Ties are broken at random."""


def candidates(world: World, known: frozenset[str]) -> Iterator[Candidate]:
    objects = world.objects
    scene = Scene([_thing(shape, objects, known) for shape in objects])
    for index, shape in enumerate(objects):
        if shape.features <= known:
            continue
        asked: dict[Kind, frozenset[str]] = {
            "object": shape.features,
            "colour": frozenset([shape.colour]),
            "shape": frozenset([shape.shape]),
        }
        references = scene.references(index)
        if all(reference.fits > 1 for reference in references):
            # Without this, some scenes could never be learned.
            references.append(scene.clearest(index))
        for kind, taught in asked.items():
            if not taught <= known:
                gain = sum(taught <= other.features for other in objects)
                topic = Topic(index, kind, gain, least_questions(world, known | taught))
                yield from (Candidate(topic, reference) for reference in references)


@lru_cache(maxsize=1024)
def least_questions(world: World, known: frozenset[str]) -> int:
    """Return the fewest questions that could teach all unknown features.

    An answer teaches at most a colour and a shape, so this is the size of a minimum edge cover.
    """
    edges = [shape for shape in world.objects if known.isdisjoint(shape.features)]
    colour_of: dict[str, str] = {}

    def match(colour: str, tried: set[str]) -> bool:
        for edge in edges:
            if edge.colour == colour and edge.shape not in tried:
                tried.add(edge.shape)
                if edge.shape not in colour_of or match(colour_of[edge.shape], tried):
                    colour_of[edge.shape] = colour
                    return True
        return False

    matched = sum(match(colour, set()) for colour in {edge.colour for edge in edges})
    return len(world.features - known) - matched


def _thing(shape: Shape, objects: Sequence[Shape], known: frozenset[str]) -> Thing:
    def sharing(word: str) -> frozenset[int]:
        return frozenset(index for index, other in enumerate(objects) if word in other.features)

    return Thing(
        shape.box,
        shape.label if shape.features <= known else None,
        shape.colour if shape.colour in known else None,
        shape.shape if shape.shape in known else None,
        (sharing(shape.colour), sharing(shape.shape)),
    )
