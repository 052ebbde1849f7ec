"""The second paper's experiment: questions about scenes of coloured shapes."""

from robot_tral.evaluation.shapes.experiment import ShapesResults, evaluate_shapes

__all__ = ["ShapesResults", "evaluate_shapes"]
