"""The one teaching loop. The console, JSON, ROS, the API and the evaluation all drive it."""

from robot_tral.learning.learner import Method
from robot_tral.teaching.asker import Manner
from robot_tral.teaching.teaching import Outcome, Teaching

__all__ = ["Manner", "Method", "Outcome", "Teaching"]
