from .boxes import Box
from .depth import Depth
from .drawing import draw_question, draw_result
from .errors import (
    AnswerError,
    BundleError,
    EngineError,
    EvaluationError,
    RobotTralError,
    SourceError,
    StorageError,
    TaskError,
)
from .finding.results import Found, Result
from .learning.report import Report
from .learning.strategies import Situation, Strategy
from .mapping.entry import Remembered
from .memory_api import Memory
from .pose import Pose, Position
from .progress import Progress
from .questions.answers import Answer, Reply
from .questions.question import Question
from .records import ClassScope, Contents, Example, Task, Verdict
from .robot import Robot
from .sources.feed import Feed
from .tasks.planner import Plan, plan
from .teaching.commands import Outcome
from .teaching.photos import Added
from .teaching.review import Review
from .teaching.teaching import Teaching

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
