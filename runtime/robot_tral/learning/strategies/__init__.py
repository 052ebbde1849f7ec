"""Ways to choose the next question."""

from robot_tral.errors import TaskError
from robot_tral.learning.strategies.clip_sim import clip_sim
from robot_tral.learning.strategies.informative import most_informative
from robot_tral.learning.strategies.situation import Situation, Strategy

__all__ = ["STRATEGIES", "Situation", "Strategy", "strategy_named"]

STRATEGIES: dict[str, Strategy] = {"default": most_informative, "clip-sim": clip_sim}


def strategy_named(name: str) -> Strategy:
    strategy = STRATEGIES.get(name.strip().lower().replace("_", "-"))
    if strategy is None:
        raise TaskError(f'There is no strategy "{name}". Choose one of: {", ".join(STRATEGIES)}.')
    return strategy
