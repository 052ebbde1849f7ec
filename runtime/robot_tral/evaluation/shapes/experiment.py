"""Run every strategy on the same random scenes."""

from dataclasses import dataclass
from random import Random
from statistics import fmean, stdev

from robot_tral.errors import EvaluationError
from robot_tral.evaluation.shapes import person
from robot_tral.evaluation.shapes.asking import STRATEGIES, candidates, least_questions
from robot_tral.evaluation.shapes.world import World, random_world
from robot_tral.progress import Progress

MAX_SCENES = 10_000  # Far more than a mean needs.
LOWER_BOUND = "lower-bound"


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str | None
    knowledge: float
    """The share of the scene's colours and shapes that is known afterwards."""


@dataclass(frozen=True)
class ShapesResults:
    worlds: tuple[World, ...]
    dialogues: dict[str, list[list[Exchange]]]
    """For each strategy, a dialogue for each scene."""

    def counts(self) -> dict[str, list[int]]:
        counts = {name: list(map(len, dialogues)) for name, dialogues in self.dialogues.items()}
        return counts | {LOWER_BOUND: [least_questions(w, w.known) for w in self.worlds]}

    def questions(self) -> dict[str, float]:
        """Return the mean number of questions to full knowledge."""
        return {name: fmean(counts) for name, counts in self.counts().items()}

    def ratios(self) -> dict[str, tuple[float, float]]:
        """Return the mean and deviation of each strategy's questions over those of `utility`."""
        counts = self.counts()
        spreads = {}
        for name, own in counts.items():
            ratios = [max(a, 1) / max(b, 1) for a, b in zip(own, counts["utility"], strict=True)]
            spreads[name] = fmean(ratios), stdev(ratios) if len(ratios) > 1 else 0
        return spreads


def evaluate_shapes(
    scenes: int = 100, seed: int = 0, progress: Progress | None = None
) -> ShapesResults:
    if not 1 <= scenes <= MAX_SCENES:
        raise EvaluationError(f"Cannot run {scenes} scenes. Give 1 to {MAX_SCENES:,}.")
    random = Random(seed)
    worlds = tuple(random_world(random) for _ in range(scenes))
    dialogues: dict[str, list[list[Exchange]]] = {name: [] for name in STRATEGIES}
    for done, world in enumerate(worlds, 1):
        for name, own in dialogues.items():
            own.append(_dialogue(world, name, random))
        (progress or Progress()).step("Asking", done, scenes)
    return ShapesResults(worlds, dialogues)


def _dialogue(world: World, strategy: str, random: Random) -> list[Exchange]:
    """Return the exchanges up to full knowledge. A failed question counts, but only once."""
    known = world.known
    rank = STRATEGIES[strategy]
    dialogue: list[Exchange] = []
    while known != world.features:
        options = sorted(candidates(world, known), key=lambda c: (rank(*c), random.random()))
        for option in reversed(options):
            if all(option.text != earlier.question for earlier in dialogue):
                answer = person.answer(option.text, world)
                if not world.objects[option.topic.subject].features >= set((answer or "").split()):
                    answer = None  # It was taken to mean another object.
                known |= frozenset((answer or "").split())
                dialogue.append(Exchange(option.text, answer, len(known) / len(world.features)))
                if answer:
                    break
        else:
            raise EvaluationError("No question can single out an object. Give another --seed.")
    return dialogue
