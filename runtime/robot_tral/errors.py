"""Faults that a user can fix. Each message is one line: the cause, then the fix."""


class RobotTralError(Exception):
    """The root of every error that robot-tral raises on purpose."""


class BundleError(RobotTralError):
    """The model bundle is missing, damaged or cannot be made."""


class EngineError(RobotTralError):
    """The chosen inference engine is missing, or cannot be used."""


class SourceError(RobotTralError):
    """Frames cannot be read."""


class TaskError(RobotTralError):
    """A task, an object name or a teaching option cannot be used."""


class AnswerError(RobotTralError):
    """An answer cannot be taken. Nothing was saved, and the question still stands."""


class OutdatedAnswerError(AnswerError):
    """An answer came after its question, or its picture, had gone."""


class ServerError(RobotTralError):
    """The page cannot be served."""


class StorageError(RobotTralError):
    """The memory folder cannot be read or written."""


class EvaluationError(RobotTralError):
    """A labelled data set or an evaluation setting cannot be used."""
