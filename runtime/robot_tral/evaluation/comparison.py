"""Run every strategy with every head, on every task and seed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import product
from typing import TypeVar

from robot_tral.choices import choose
from robot_tral.errors import EvaluationError
from robot_tral.evaluation.cached_engines import CachedEngines
from robot_tral.evaluation.dataset import Dataset, load_dataset
from robot_tral.evaluation.recording import Recorder
from robot_tral.evaluation.results import WHOLE_POOL, ZERO_SHOT, Results, Score
from robot_tral.evaluation.scoring import Scores
from robot_tral.evaluation.trained_head import Trainer
from robot_tral.evaluation.trial import TaskTrials, Trial
from robot_tral.folders import PathLike, memory_folder
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import STRATEGIES, Strategy, uses_budget
from robot_tral.memory.cache import Cache
from robot_tral.perception.models import bundle_models
from robot_tral.progress import Progress

MAX_BUDGET = 5000  # The most answers that the speed of teaching has been measured with.
MAX_SEEDS = 100  # Far more than an interval needs.
MAX_POINTS = 100  # For each class. Far more than a person would point at.

_Part = TypeVar("_Part")


def evaluate(
    dataset: Dataset | PathLike,
    *,
    strategies: Iterable[str] | Mapping[str, str | Strategy] = ("default", "clip-sim", "random"),
    heads: Iterable[str] | Mapping[str, str | type[Classifier] | Trainer] = ("default",),
    budgets: Iterable[int | None] = (5, 10, 25, 50),
    seeds: int = 3,
    error_rate: float = 0,
    points: int = 0,
    models: PathLike | None = None,
    memory: PathLike | None = None,
    progress: Progress | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Results:
    """Return the scores of every trial. A budget of None lets the robot stop by itself.

    The teacher first points at `points` examples of each class, which costs no question.
    Embeddings are cached in the memory folder; its answers are neither read nor changed.
    """
    progress = progress or Progress()
    budgets = list(budgets)
    chosen_strategies = _named("strategy", strategies, STRATEGIES)
    chosen_heads: dict[str, type[Classifier] | Trainer] = _named("head", heads, {**HEADS})
    _check_settings(budgets, seeds, error_rate, points)
    engines = CachedEngines(models, device, threads, progress)
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, progress=progress)
    if dataset.has_boxes and any(isinstance(head, Trainer) for head in chosen_heads.values()):
        raise EvaluationError("A fully trained network takes whole pictures. Choose another head.")
    trials = [
        (strategy_name, head_name, Trial(strategy, head, group, seed, error_rate, points))
        for (strategy_name, strategy), (head_name, head), seed in product(
            chosen_strategies.items(), chosen_heads.items(), range(seeds)
        )
        for group in _budget_groups(strategy, budgets)
    ]

    scores: list[Score] = []
    total = len(trials) * len(dataset.tasks)
    engines.cache = Cache(memory_folder(memory) / "evaluation", progress)
    with closing(engines.cache), bundle_models(engines, engines.cache.fetch) as loaded:
        recorder = Recorder(dataset, loaded, progress)
        for number, objects in enumerate(dataset.tasks):
            runner = TaskTrials(recorder, objects)
            task = ", ".join(objects)
            scores += _rows(ZERO_SHOT, "", None, task, 0, runner.zero_shot())
            scores += _rows(WHOLE_POOL, "", None, task, 0, runner.whole_pool())
            for done, (strategy, head, trial) in enumerate(trials, number * len(trials)):
                progress.step("Teaching", done, total)
                for budget, measured in runner.run(trial):
                    scores += _rows(strategy, head, budget, task, trial.seed, measured)
        progress.step("Teaching", total, total)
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


def _check_settings(budgets: list[int | None], seeds: int, error_rate: float, points: int) -> None:
    if not 0 <= points <= MAX_POINTS:
        raise EvaluationError(f"Cannot point at {points} examples. Give 0 to {MAX_POINTS}.")
    if not budgets or not all(0 <= (budget or 0) <= MAX_BUDGET for budget in budgets):
        raise EvaluationError(f"Those budgets cannot be used. Give numbers from 0 to {MAX_BUDGET}.")
    if not 1 <= seeds <= MAX_SEEDS:
        raise EvaluationError(f"Cannot run {seeds} seeds. Give 1 to {MAX_SEEDS}.")
    if not 0 <= error_rate <= 1:
        raise EvaluationError(f"The error rate is {error_rate}. Give a share, such as 0.1 for 10%.")


def _budget_groups(strategy: Strategy, budgets: list[int | None]) -> list[list[int | None]]:
    """Return each trial's budgets. One serves them all, unless the strategy plans by budget."""
    fixed: list[int | None] = [*sorted({budget for budget in budgets if budget is not None})]
    groups = [[budget] for budget in fixed] if uses_budget(strategy) or not fixed else [fixed]
    return [*groups, [None]] if None in budgets else groups


def _rows(
    strategy: str, head: str, budget: int | None, task: str, seed: int, measured: Scores
) -> Iterator[Score]:
    return (Score(strategy, head, budget, task, seed, *pair) for pair in measured.items())
