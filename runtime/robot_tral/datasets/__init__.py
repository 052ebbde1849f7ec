"""Read labelled pictures as the usual tools lay them out. docs/datasets.md lists the layouts."""

from robot_tral.datasets.layouts import is_label_file, open_dataset
from robot_tral.datasets.records import DatasetError, Item, Label, Layout
from robot_tral.datasets.splits import UNSPLIT

__all__ = ["UNSPLIT", "DatasetError", "Item", "Label", "Layout", "is_label_file", "open_dataset"]
