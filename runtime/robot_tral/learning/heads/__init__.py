"""Classifier heads on the frozen encoders."""

from functools import partial

from robot_tral.learning.heads.gaussian_process import FittedDescriptionsHead, GaussianProcessHead
from robot_tral.learning.heads.head import Head, HeadMaker, best_guess
from robot_tral.learning.heads.linear import LinearHead

__all__ = ["HEADS", "Head", "HeadMaker", "best_guess"]

HEADS: dict[str, HeadMaker] = {
    "default": GaussianProcessHead,
    "fitted-descriptions": FittedDescriptionsHead,
    "linear-clip": partial(LinearHead, encoder="clip"),
    "linear-resnet": partial(LinearHead, encoder="resnet"),
}
