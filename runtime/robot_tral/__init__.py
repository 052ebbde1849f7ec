"""Teach a robot a task's objects with a few questions, then find them."""

from robot_tral.boxes import Box
from robot_tral.depth import Depth
from robot_tral.drawing import draw_question, draw_result
from robot_tral.errors import (
    AnswerError,
    BundleError,
    EngineError,
    EvaluationError,
    RobotTralError,
    SourceError,
    StorageError,
    TaskError,
)
from robot_tral.finding.results import Found, Result
from robot_tral.learning.report import Report
from robot_tral.learning.strategies import Situation, Strategy
from robot_tral.mapping.entry import Remembered
from robot_tral.memory_api import Memory
from robot_tral.pose import Pose, Position
from robot_tral.progress import Progress
from robot_tral.questions.answers import Answer, Reply
from robot_tral.questions.question import Question
from robot_tral.records import ClassScope, Contents, Example, Task, Verdict
from robot_tral.robot import Robot
from robot_tral.sources.feed import Feed
from robot_tral.tasks.planner import Plan, plan
from robot_tral.teaching.commands import Outcome
from robot_tral.teaching.photos import Added
from robot_tral.teaching.review import Review
from robot_tral.teaching.teaching import Teaching

__all__ = [
    "Added",
    "Answer",
    "AnswerError",
    "Box",
    "BundleError",
    "ClassScope",
    "Contents",
    "Depth",
    "EngineError",
    "EvaluationError",
    "Example",
    "Feed",
    "Found",
    "Memory",
    "Outcome",
    "Plan",
    "Pose",
    "Position",
    "Progress",
    "Question",
    "Remembered",
    "Reply",
    "Report",
    "Result",
    "Review",
    "Robot",
    "RobotTralError",
    "Situation",
    "SourceError",
    "StorageError",
    "Strategy",
    "Task",
    "TaskError",
    "Teaching",
    "Verdict",
    "draw_question",
    "draw_result",
    "plan",
]
