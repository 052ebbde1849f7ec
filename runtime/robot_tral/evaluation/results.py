"""Scores of single trials, and their means with 95% intervals."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import NormalDist, fmean, stdev

from robot_tral.files import write_table

ZERO_SHOT = "zero-shot"
WHOLE_POOL = "whole pool"

# Student's t at 97.5% for 1 to 5 degrees of freedom; past them a short series is within 0.02.
_STUDENT_T = (12.706, 4.303, 3.182, 2.776, 2.571)


@dataclass(frozen=True)
class Score:
    strategy: str
    """Or the name of a reference line, which has no head, budget or seed."""
    head: str
    budget: int | None
    """None when the robot stopped by itself."""
    task: str
    seed: int
    metric: str
    value: float


@dataclass(frozen=True)
class Mean:
    """Over the tasks, then over the seeds. Intervals are half-widths, and need two seeds."""

    strategy: str
    head: str
    budget: int | None
    metric: str
    mean: float
    interval: float | None
    difference: float | None
    """From the first strategy with the same head and budget, paired by seed."""
    difference_interval: float | None


@dataclass(frozen=True)
class Results:
    scores: tuple[Score, ...]

    def means(self) -> list[Mean]:
        groups: dict[tuple[str, str, int | None, str], dict[int, list[float]]]
        groups = defaultdict(lambda: defaultdict(list))
        for score in self.scores:
            groups[score.strategy, score.head, score.budget, score.metric][score.seed].append(
                score.value
            )
        firsts: dict[tuple[str, int | None, str], list[float]] = {}
        means = []
        for (strategy, head, budget, metric), by_seed in groups.items():
            values = [fmean(tasks) for tasks in by_seed.values()]
            first = firsts.setdefault((head, budget, metric), values)
            is_compared = head and first is not values
            gaps = [a - b for a, b in zip(values, first, strict=True)] if is_compared else []
            own = fmean(values), interval(values)
            paired = fmean(gaps) if gaps else None, interval(gaps)
            means.append(Mean(strategy, head, budget, metric, *own, *paired))
        return means

    def mean(
        self, metric: str, budget: int | None, strategy: str = "default", head: str = "default"
    ) -> float:
        """Return one mean. A reference line is a `strategy` with the budget None and no head."""
        means = {(m.strategy, m.head, m.budget, m.metric): m.mean for m in self.means()}
        return means[strategy, head, budget, metric]

    def write_csv(self, folder: Path) -> None:
        _write_table(folder / "scores.csv", Score, self.scores)
        _write_table(folder / "means.csv", Mean, self.means())


def interval(values: list[float]) -> float | None:
    freedom = len(values) - 1
    if freedom < 1:
        return None
    z = NormalDist().inv_cdf(0.975)
    series = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    t = _STUDENT_T[freedom - 1] if freedom <= len(_STUDENT_T) else series
    return t * stdev(values) / math.sqrt(len(values))


def _write_table(path: Path, kind: type[Score | Mean], rows: Iterable[Score | Mean]) -> None:
    write_table(path, (field.name for field in fields(kind)), map(astuple, rows))
