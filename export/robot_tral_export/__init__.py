"""Checkpoints to a bundle of ONNX graphs."""

from robot_tral_export.bundle_writer import ExportResult, export

__all__ = ["ExportResult", "export"]
