"""Compare a strategy of your own with the default: python own_strategy.py DATASET"""

import sys

from robot_tral.evaluation import evaluate


def most_relevant(situation):
    return 1 - situation.probabilities[:, -1]


results = evaluate(sys.argv[1], strategies={"default": "default", "mine": most_relevant})
for strategy in ("default", "mine"):
    print(strategy, f"{results.mean('open', budget=10, strategy=strategy):.3f}")
