"""Classifier heads on the frozen encoders."""

from robot_tral.learning.classifier import Classifier
from robot_tral.learning.heads.gaussian_process import FittedDescriptionsHead, GaussianProcessHead
from robot_tral.learning.heads.linear import LinearClipHead, LinearResnetHead

HEADS: dict[str, type[Classifier]] = {
    "default": GaussianProcessHead,
    "fitted-descriptions": FittedDescriptionsHead,
    "linear-clip": LinearClipHead,
    "linear-resnet": LinearResnetHead,
}
