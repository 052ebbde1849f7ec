"""Run every strategy with every head, on every task and seed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import product
from typing import TypeVar

from robot_tral.choices import choose
from robot_tral.engines.loader import Engines
from robot_tral.errors import EvaluationError
from robot_tral.evaluation.cached_models import CachedModels
from robot_tral.evaluation.datasets import Dataset, load_dataset
from robot_tral.evaluation.results import WHOLE_POOL, ZERO_SHOT, Results, Score
from robot_tral.evaluation.trained_head import Trainer
from robot_tral.evaluation.trial import Laboratory, Lesson, Scores, Trial
from robot_tral.folders import PathLike, memory_folder
from robot_tral.learning.heads import HEADS, HeadMaker
from robot_tral.learning.strategies import STRATEGIES, Strategy, uses_budget
from robot_tral.memory.cache import Cache
from robot_tral.perception.texts import Texts
from robot_tral.progress import Progress

MAX_BUDGET = 5000
MAX_SEEDS = 100

_Part = TypeVar("_Part")


def evaluate(
    dataset: Dataset | PathLike,
    *,
    strategies: Iterable[str] | Mapping[str, str | Strategy] = ("default", "clip-sim", "random"),
    heads: Iterable[str] | Mapping[str, str | HeadMaker | Trainer] = ("default",),
    budgets: Iterable[int | None] = (5, 10, 25, 50),
    seeds: int = 3,
    error_rate: float = 0,
    models: PathLike | None = None,
    memory: PathLike | None = None,
    progress: Progress | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Results:
    """A budget of None lets the robot stop by itself.

    Embeddings are cached in the memory folder; its answers are neither read nor changed.
    """
    progress, budgets = progress or Progress(), list(budgets)
    chosen_strategies = _named("strategy", strategies, STRATEGIES)
    chosen_heads: dict[str, HeadMaker | Trainer] = _named("head", heads, {**HEADS})
    _check_settings(budgets, seeds, error_rate)
    engines = Engines(models, device, threads, progress)
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, progress=progress)
    if dataset.has_boxes and any(isinstance(head, Trainer) for head in chosen_heads.values()):
        raise EvaluationError("A fully trained network takes whole pictures. Choose another head.")
    lessons = [
        (strategy_name, head_name, Lesson(strategy, head, group, seed, error_rate))
        for (strategy_name, strategy), (head_name, head), seed in product(
            chosen_strategies.items(), chosen_heads.items(), range(seeds)
        )
        for group in _budget_groups(strategy, budgets)
    ]

    scores: list[Score] = []
    with closing(Cache(memory_folder(memory) / "evaluation", progress)) as cache:
        texts = Texts(engines, cache)
        cached = CachedModels(engines, texts.clip_vocabulary.shape[1], cache)
        laboratory = Laboratory(dataset, texts, cached, progress)
        for number, objects in enumerate(dataset.tasks):
            trial, task = Trial(laboratory, objects), ", ".join(objects)
            scores += _rows(ZERO_SHOT, "", None, task, 0, trial.zero_shot())
            scores += _rows(WHOLE_POOL, "", None, task, 0, trial.whole_pool())
            for done, (strategy, head, lesson) in enumerate(lessons, number * len(lessons)):
                progress.step("Teaching", done, len(lessons) * len(dataset.tasks))
                for budget, measured in trial.run(lesson):
                    scores += _rows(strategy, head, budget, task, lesson.seed, measured)
        progress.step(
            "Teaching", len(lessons) * len(dataset.tasks), len(lessons) * len(dataset.tasks)
        )
    return Results(tuple(scores))


def _named(
    kind: str, given: Iterable[str] | Mapping[str, str | _Part], built_in: Mapping[str, _Part]
) -> dict[str, _Part]:
    if isinstance(given, str):
        given = [given]
    pairs = given.items() if isinstance(given, Mapping) else ((name, name) for name in given)
    parts = {
        name: choose(kind, part, built_in) if isinstance(part, str) else part
        for name, part in pairs
    }
    if not parts:
        raise EvaluationError(f"No {kind} was given. Choose from: {', '.join(built_in)}.")
    return parts


def _check_settings(budgets: list[int | None], seeds: int, error_rate: float) -> None:
    if not budgets or not all(0 <= (budget or 0) <= MAX_BUDGET for budget in budgets):
        raise EvaluationError(f"Those budgets cannot be used. Give numbers from 0 to {MAX_BUDGET}.")
    if not 1 <= seeds <= MAX_SEEDS:
        raise EvaluationError(f"Cannot run {seeds} seeds. Give 1 to {MAX_SEEDS}.")
    if not 0 <= error_rate <= 1:
        raise EvaluationError(f"The error rate is {error_rate}. Give a share, such as 0.1 for 10%.")


def _budget_groups(strategy: Strategy, budgets: list[int | None]) -> list[list[int | None]]:
    """One lesson serves all budgets, unless the strategy plans by its budget."""
    fixed: list[int | None] = [*sorted({budget for budget in budgets if budget is not None})]
    groups = [[budget] for budget in fixed] if uses_budget(strategy) or not fixed else [fixed]
    return [*groups, [None]] if None in budgets else groups


def _rows(
    strategy: str, head: str, budget: int | None, task: str, seed: int, measured: Scores
) -> Iterator[Score]:
    return (Score(strategy, head, budget, task, seed, *pair) for pair in measured.items())
