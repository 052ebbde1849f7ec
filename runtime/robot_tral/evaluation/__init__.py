"""Compare strategies and heads on labelled pictures, with a simulated teacher."""

from robot_tral.datasets import Item, Label
from robot_tral.evaluation.comparison import evaluate
from robot_tral.evaluation.dataset import Dataset, load_dataset
from robot_tral.evaluation.plots import plot_curves
from robot_tral.evaluation.results import Mean, Results, Score
from robot_tral.evaluation.trained_head import Trainer

__all__ = [
    "Dataset",
    "Item",
    "Label",
    "Mean",
    "Results",
    "Score",
    "Trainer",
    "evaluate",
    "load_dataset",
    "plot_curves",
]
