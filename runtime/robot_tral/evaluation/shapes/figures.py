"""The experiment's figure: a scene, and knowledge against questions."""

from pathlib import Path

import numpy as np

from robot_tral.arrays import Array
from robot_tral.evaluation.plots import require_plotting
from robot_tral.evaluation.shapes.experiment import ShapesResults
from robot_tral.evaluation.shapes.world import RADIUS


def _ring(count: int, radii: tuple[float, ...] = (1,), turn: float = 0) -> Array:
    angles = 2 * np.pi * (np.arange(count) + turn) / count
    return np.asarray(np.resize(radii, count)[:, None] * np.c_[np.sin(angles), -np.cos(angles)])


def _mirrored(*right_half: tuple[float, float]) -> Array:
    return np.array([*right_half, *((-x, y) for x, y in reversed(right_half))])


_OUTLINES = {
    "circle": _ring(40),
    "oval": _ring(40) * (1, 0.55),
    "triangle": _ring(3),
    "square": _ring(4, turn=0.5),
    "rectangle": _mirrored((1, -0.5), (1, 0.5)),
    "diamond": _ring(4) * (0.7, 1),
    "pentagon": _ring(5),
    "hexagon": _ring(6),
    "octagon": _ring(8, turn=0.5),
    "trapezoid": _mirrored((0.5, -0.6), (1, 0.6)),
    "parallelogram": np.array([(-0.5, -0.6), (1, -0.6), (0.5, 0.6), (-1, 0.6)]),
    "star": _ring(10, (1, 0.4)),
    "heart": _mirrored((0, -0.4), (0.3, -0.8), (0.7, -0.8), (1, -0.4), (0.8, 0.15), (0, 1)),
    "cross": _mirrored((0.3, -1), (0.3, -0.3), (1, -0.3), (1, 0.3), (0.3, 0.3), (0.3, 1)),
    "arrow": _mirrored((0, -1), (0.8, 0), (0.3, 0), (0.3, 1)),
}


def plot_shapes(results: ShapesResults, folder: Path) -> None:
    """Write scene.png, of the first scene, and curves.png."""
    require_plotting()
    from matplotlib.figure import Figure

    world = results.worlds[0]
    figure = Figure(figsize=(4.4, 4.4), layout="constrained")
    panel = figure.subplots()
    for shape in world.objects:
        panel.fill(*(_OUTLINES[shape.shape] * RADIUS + (shape.x, shape.y)).T, color=shape.colour)
        if shape.features <= world.known:
            panel.text(shape.x, shape.y + 1.7 * RADIUS, shape.label, ha="center", size=8)
    panel.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], title="Known objects are named")
    figure.savefig(folder / "scene.png", dpi=100)

    figure = Figure(figsize=(6, 4.4), layout="constrained")
    panel = figure.subplots()
    longest = max(map(max, results.counts().values()))
    start = np.mean([len(world.known) / len(world.features) for world in results.worlds])
    for name, dialogues in results.dialogues.items():
        shares = [[e.knowledge for e in d] + [1] * (longest - len(d)) for d in dialogues]
        panel.plot(100 * np.r_[start, np.mean(shares, axis=0)], label=name)
    panel.set(xlabel="Questions", title="Colours and shapes known, %")
    panel.grid(alpha=0.3)
    panel.legend(frameon=False)
    figure.savefig(folder / "curves.png", dpi=100)
