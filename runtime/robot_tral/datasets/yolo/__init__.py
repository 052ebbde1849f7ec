"""Boxes in YOLO's format, as Ultralytics, Roboflow, CVAT, Label Studio and Darknet lay it out."""

from robot_tral.datasets.yolo.layout import yolo_splits

__all__ = ["yolo_splits"]
