"""scikit-activeml's strategies against ours, on the same embeddings and through the same loop.

Usage: python benchmarks/peers.py DATASET OUTPUT_FOLDER   (needs: pip install scikit-activeml)
"""

import sys
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import DropQuery, MaxHerding, TypiClust
from sklearn.linear_model import LogisticRegression

from robot_cli.progress import ShownProgress
from robot_cli.results_table import show_results
from robot_tral.arrays import unit
from robot_tral.evaluation import evaluate, load_dataset, plot_curves

BUDGETS = (5, 10, 25, 50, 75)
BATCH = 5


class Peer:
    """Picks in batches among the pictures that CLIP finds most relevant.

    The filter is told the true share of relevant pictures, which favours the peers.
    """

    def __init__(self, kind, dataset):
        self.kind = kind
        self.names = [item.labels[0].name for item in dataset.pool]

    def __call__(self, situation):
        if situation.asked == 0:
            self.start(situation)
        if situation.asked == len(self.picks):
            self.picks += self.next_batch(situation)
        return np.arange(len(situation.is_open)) == self.kept[self.picks[situation.asked]]

    def start(self, situation):
        head, clip = situation.head, situation.features["clip"]
        share = np.isin(self.names, head.task.objects).mean()
        names = unit(head.texts.descriptions.mean(axis=1))
        relevance = 100 * situation.points.clip.dot(names).max(axis=1) - situation.points.other
        self.kept = np.argsort(-relevance)[: round(share * len(clip))]
        self.picks = []

    def next_batch(self, situation):
        vectors = situation.features["clip"][self.kept].astype(float)
        labels = np.full(len(vectors), np.nan)
        labels[self.picks] = situation.head.allowed.argmax(axis=1)
        options = {"batch_size": BATCH, "candidates": np.flatnonzero(situation.is_open[self.kept])}
        if self.kind is DropQuery:
            regression = LogisticRegression(C=100, class_weight="balanced")
            classes = np.arange(situation.probabilities.shape[1])
            options["clf"] = SklearnClassifier(
                regression, classes=classes, random_state=situation.seed
            )
        return self.kind(random_state=situation.seed).query(vectors, labels, **options).tolist()


def main(path, output):
    warnings.simplefilter("ignore")  # The first batches have too few classes to fit a classifier.
    dataset = load_dataset(path)
    peers = {kind.__name__: Peer(kind, dataset) for kind in (MaxHerding, TypiClust, DropQuery)}
    with closing(ShownProgress()) as progress:
        results = evaluate(
            dataset,
            strategies={"default": "default", **peers},
            heads=("default", "linear-clip"),
            budgets=BUDGETS,
            progress=progress,
        )
    show_results(dataset, results)
    output.mkdir(parents=True, exist_ok=True)
    results.write_csv(output)
    plot_curves(results, output / "curves.png")

    ours = results.mean("naming", 25)
    for name in peers:
        enough = [budget for budget in BUDGETS if results.mean("naming", budget, name) >= ours]
        needed = f"{enough[0]}" if enough else f"more than {BUDGETS[-1]}"
        print(f"{name}, with our head, needs {needed} questions for our {ours:.1%} at 25")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
