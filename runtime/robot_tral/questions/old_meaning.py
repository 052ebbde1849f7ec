"""What an answer to a question means for the memory."""

from dataclasses import replace

from PIL import ImageColor

from robot_tral.errors import AnswerError
from robot_tral.learning.heads import Head
from robot_tral.questions.answers import Answer, Reply
from robot_tral.records import Example, Verdict
from robot_tral.tasks.names import MAX_TASK_OBJECTS, name_key


def interpret(answer: Answer, asked: Example, head: Head) -> Example:
    """`asked` says what was asked about; the result also holds what was said of it."""
    objects = head.task.objects
    if asked.kind != "object":
        if answer.reply is not Reply.NAME or answer.name is None:
            raise AnswerError(f"Type a word for its {asked.kind}, or s to skip.")
        word = answer.name.lower()
        is_an_object = head.labeller.column(word) is not None or word in head.other_names
        if asked.kind == "colour" and is_an_object and word not in ImageColor.colormap:
            raise AnswerError(f'"{word}" is an object. Type a word for its colour, or s to skip.')
        return replace(asked, name=word)
    if answer.reply is Reply.YES:
        return replace(asked, verdict=Verdict.NAMED, name=asked.guess)
    if answer.reply is Reply.NO:
        return replace(asked, verdict=Verdict.WRONG_GUESS, ruled_out=(asked.guess,))
    if answer.reply is Reply.BAD_BOX:
        return replace(asked, verdict=Verdict.BAD_BOX)
    if answer.name is None:
        return replace(asked, verdict=Verdict.NOT_NEEDED, ruled_out=objects)

    if (column := head.labeller.column(answer.name)) is not None:
        name = objects[column]
        if answer.reply is Reply.NOT_NEEDED:
            raise AnswerError(
                f'The task needs "{name}". Type {name} if it is one, or else x alone.'
            )
        return replace(asked, verdict=Verdict.NAMED, name=name)

    earlier = (name for name in head.other_names if name_key(name) == name_key(answer.name))
    name = next(earlier, answer.name)
    if answer.reply is not Reply.NEEDED:
        return replace(asked, verdict=Verdict.NOT_NEEDED, name=name, ruled_out=objects)
    if len(objects) >= MAX_TASK_OBJECTS:
        raise AnswerError(f"A task takes at most {MAX_TASK_OBJECTS} objects. Answer x {name}.")
    return replace(asked, verdict=Verdict.NAMED, name=name, joined_task=True)
