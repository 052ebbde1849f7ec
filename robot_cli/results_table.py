"""An evaluation's results as a plain table."""

from collections import defaultdict

from robot_cli.output import count, say
from robot_tral.evaluation import Dataset, Mean, Results
from robot_tral.evaluation.shapes import ShapesResults

_PAPER_RATIOS = {"information-gain": "1.19 ± 0.11", "random": "1.17 ± 0.11"}
_COLUMNS = {
    "naming": "naming",
    "open": "open",
    "ap50": "AP50",
    "precision": "prec.",
    "recall": "recall",
    "false_alarms": "alarms",
    "relevant_rate": "relevant",
    "calibration_error": "calib.",
}


def show_results(dataset: Dataset, results: Results) -> None:
    groups: dict[tuple[str, str, int | None], dict[str, Mean]] = defaultdict(dict)
    for mean in results.means():
        groups[mean.strategy, mean.head, mean.budget][mean.metric] = mean
    metrics = [metric for metric in _COLUMNS if any(metric in row for row in groups.values())]
    table = [["strategy", "head", "questions", *(_COLUMNS[metric] for metric in metrics)]]
    for (strategy, head, budget), row in groups.items():
        asked = f"{row['questions'].mean:.0f}{' (auto)' if budget is None else ''}" if head else ""
        table.append([strategy, head, asked, *(_cell(row.get(metric)) for metric in metrics)])

    pictures = f"{len(dataset.pool)} pool and {len(dataset.test)} test pictures"
    say(f"Mean over {count(len(dataset.tasks), 'task')}, {pictures}:")
    for task in dataset.tasks:
        say(f"  {', '.join(task)}")
    say()
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        say("  ".join(map(str.ljust, cells, widths)).rstrip())
    say()
    say("In %, ± a 95% interval over seeds. calib. is calibration error: lower is better.")
    if dataset.elsewhere:
        say("alarms are the false reports for every 100 pictures from elsewhere.")


def show_shapes(results: ShapesResults) -> None:
    say(f"Questions to full knowledge, mean over {count(len(results.worlds), 'scene')}:")
    say(f"{'strategy':18}{'questions':11}{'over utility':14}the paper")
    ratios = results.ratios()
    for name, questions in results.questions().items():
        ratio = "{:.2f} ± {:.2f}".format(*ratios[name])
        say(f"{name:18}{questions:<11.2f}{ratio:14}{_PAPER_RATIOS.get(name, '')}".rstrip())


def _cell(mean: Mean | None) -> str:
    if mean is None:
        return ""
    return f"{100 * mean.mean:5.1f}" + (
        "" if mean.interval is None else f"±{100 * mean.interval:.1f}"
    )
