"""Learning curves."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from robot_tral.errors import EvaluationError
from robot_tral.evaluation.results import ZERO_SHOT, Mean, Results

TITLES = {
    "naming": "Naming accuracy, %",
    "open": "Open accuracy, %",
    "ap50": "AP50, %",
    "relevant_rate": "Relevant questions, %",
}


def require_plotting() -> None:
    if find_spec("matplotlib") is None:
        raise EvaluationError("Plots need Matplotlib. Install it with: pip install matplotlib")


def plot_curves(results: Results, path: Path, metrics: Sequence[str] = tuple(TITLES)) -> None:
    """Save a panel for each metric, with 95% bands and the reference lines."""
    require_plotting()
    from matplotlib.figure import Figure

    means = results.means()
    shown = [metric for metric in metrics if any(mean.metric == metric for mean in means)]
    figure = Figure(figsize=(4.5 * len(shown), 4.4), layout="constrained")
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    for metric, panel in zip(shown, panels, strict=True):
        curves: dict[str, list[Mean]] = defaultdict(list)
        for mean in (mean for mean in means if mean.metric == metric):
            if not mean.head:
                style = ":" if mean.strategy == ZERO_SHOT else "--"
                panel.axhline(100 * mean.mean, color="grey", linestyle=style, label=mean.strategy)
            elif mean.budget is None:
                asked = results.mean("questions", None, mean.strategy, mean.head)
                label = f"{mean.strategy}, {mean.head} head, auto"
                panel.plot(asked, 100 * mean.mean, "*", markersize=10, label=label)
            else:
                curves[f"{mean.strategy}, {mean.head} head"].append(mean)
        for label, points in curves.items():
            budgets = [point.budget or 0 for point in points]
            low, middle, high = (
                [100 * (point.mean + side * (point.interval or 0)) for point in points]
                for side in (-1, 0, 1)
            )
            (line,) = panel.plot(budgets, middle, marker="o", markersize=3, label=label)
            panel.fill_between(budgets, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        panel.set(xlabel="Questions", title=TITLES[metric])
        panel.set_ylim(max(panel.get_ylim()[0], 0), min(panel.get_ylim()[1], 101))
        panel.grid(alpha=0.3)
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(shown) + 1, frameon=False)
    figure.savefig(path, dpi=100)
