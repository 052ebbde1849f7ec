"""robot-tral evaluate"""

import re
from contextlib import closing
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.output import emit, tell

if TYPE_CHECKING:
    from robot_tral.evaluation import Trainer
    from robot_tral.learning.classifier import Classifier

_FULL_RESNET = "full-resnet"
_SHAPES_OPTIONS = ("scenes", "seed")
_DATASET_OPTIONS = (
    "test",
    "elsewhere",
    "objects",
    "strategies",
    "heads",
    "budgets",
    "seeds",
    "error_rate",
    "points",
    "limit",
)


def evaluate(
    context: typer.Context,
    dataset: Annotated[
        Path,
        typer.Argument(metavar="DATASET", help="Class folders, COCO, YOLO, CIFAR-10, or shapes."),
    ],
    test: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The test split. Default: the data set's own, or 30%."),
    ] = None,
    elsewhere: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Pictures with none of the objects, for false alarms."),
    ] = None,
    objects: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="One task's classes; repeat it for more tasks."),
    ] = None,
    strategies: Annotated[
        str, typer.Option(metavar="A,B", help="Of default, clip-sim, random and uncertainty.")
    ] = "default,clip-sim,random",
    heads: Annotated[
        str,
        typer.Option(
            metavar="A,B",
            help="Of default, fitted-descriptions, linear-clip, linear-resnet and full-resnet.",
        ),
    ] = "default",
    budgets: Annotated[
        str, typer.Option(metavar="N,M", help="When to score. auto: when it stops by itself.")
    ] = "5,10,25,50",
    seeds: Annotated[int, typer.Option(metavar="N", help="Trials for each combination.")] = 3,
    error_rate: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of answers that are wrong.")
    ] = 0,
    points: Annotated[
        int, typer.Option(metavar="N", help="First point at N examples of each class.")
    ] = 0,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Use at most N pictures of each split.")
    ] = None,
    scenes: Annotated[int, typer.Option(metavar="N", help="For shapes: how many scenes.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="For shapes: which scenes.")] = 0,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write CSV files and learning curves here.")
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Compare strategies and heads with a simulated teacher."""
    from robot_cli.progress import ShownProgress
    from robot_cli.results_table import show_results
    from robot_tral import evaluation
    from robot_tral.evaluation.plots import require_plotting

    is_shapes = str(dataset) == "shapes" and not dataset.exists()
    _refuse_idle_options(context, is_shapes)
    if save:
        require_plotting()
        save.mkdir(parents=True, exist_ok=True)
    if is_shapes:
        _evaluate_shapes(scenes, seed, save, json)
        return
    with closing(ShownProgress()) as progress:
        loaded = evaluation.load_dataset(
            dataset,
            test=test,
            elsewhere=elsewhere or (),
            tasks=objects or (),
            limit=limit,
            progress=progress,
        )
        results = evaluation.evaluate(
            loaded,
            strategies=_split(strategies),
            heads={name: _head(name) for name in _split(heads)},
            budgets=map(_budget, _split(budgets)),
            seeds=seeds,
            error_rate=error_rate,
            points=points,
            models=models,
            memory=memory,
            device=device,
            threads=threads,
            progress=progress,
        )
    if json:
        emit(tasks=loaded.tasks, seeds=seeds, results=[asdict(mean) for mean in results.means()])
    else:
        show_results(loaded, results)
    if save:
        results.write_csv(save)
        evaluation.plot_curves(results, save / "curves.png")
        tell(f"Wrote means.csv, scores.csv and curves.png to {save}.")


def _refuse_idle_options(context: typer.Context, is_shapes: bool) -> None:
    from robot_tral import EvaluationError

    idle, owner = (_DATASET_OPTIONS, "a data set") if is_shapes else (_SHAPES_OPTIONS, "shapes")
    for name in idle:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise EvaluationError(f"--{name.replace('_', '-')} is only for {owner}. Leave it out.")


def _evaluate_shapes(scenes: int, seed: int, save: Path | None, json: bool) -> None:
    from robot_cli.progress import ShownProgress
    from robot_cli.results_table import show_shapes
    from robot_tral.evaluation.shapes import evaluate_shapes
    from robot_tral.evaluation.shapes.figures import plot_shapes

    with closing(ShownProgress()) as progress:
        results = evaluate_shapes(scenes, seed, progress)
    if json:
        emit(questions=results.questions(), ratios=results.ratios(), scenes=scenes)
    else:
        show_shapes(results)
    if save:
        plot_shapes(results, save)
        tell(f"Wrote scene.png and curves.png to {save}.")


def _split(listed: str) -> list[str]:
    return re.findall(r"[^\s,;]+", listed.lower().replace("_", "-"))


def _budget(typed: str) -> int | None:
    from robot_tral import EvaluationError

    if typed != "auto" and not typed.isdecimal():
        raise EvaluationError(f'"{typed}" is not a budget. Give whole numbers, or auto.')
    return None if typed == "auto" else int(typed)


def _head(name: str) -> "type[Classifier] | Trainer":
    from robot_tral import EvaluationError
    from robot_tral.choices import choose
    from robot_tral.learning.heads import HEADS

    if head := choose("head", name, {**HEADS, _FULL_RESNET: None}):
        return head
    if find_spec("timm") is None:
        raise EvaluationError(
            f'{_FULL_RESNET} needs torch. Install it: pip install ".[cpu,export]"'
        )
    from robot_tral_export.full_resnet import FULL_RESNET

    return FULL_RESNET
