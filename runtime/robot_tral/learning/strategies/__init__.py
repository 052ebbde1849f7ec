"""Ways to choose the next question."""

from robot_tral.learning.strategies.baselines import at_random, by_uncertainty
from robot_tral.learning.strategies.clip_sim import clip_sim
from robot_tral.learning.strategies.informative import most_informative
from robot_tral.learning.strategies.situation import Situation, Strategy, uses_budget

__all__ = ["STRATEGIES", "Situation", "Strategy", "uses_budget"]

STRATEGIES: dict[str, Strategy] = {
    "default": most_informative,
    "clip-sim": clip_sim,
    "random": at_random,
    "uncertainty": by_uncertainty,
}
