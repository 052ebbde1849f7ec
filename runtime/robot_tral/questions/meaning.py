"""What an answer means for the memory. Teaching, review and `relabel` all save through here."""

from dataclasses import replace

from PIL import ImageColor

from robot_tral.errors import AnswerError
from robot_tral.memory import edits
from robot_tral.memory.store import Change, Store
from robot_tral.questions.answers import Answer, Reply
from robot_tral.records import Example, Verdict
from robot_tral.tasks.editing import own_name
from robot_tral.tasks.names import MAX_TASK_OBJECTS, find_name


def known_names(store: Store, task: str) -> tuple[str, ...]:
    """Return the task's objects as stored now, and then every other class with an example."""
    stored = store.task(task)
    classes = (known.name for known in store.contents().classes)
    return tuple(dict.fromkeys([*(stored.objects if stored else ()), *classes]))


def save_answer(store: Store, change: Change, answer: Answer, asked: Example) -> Example:
    """Store `answer` about `asked` within `change`, and return the example as it was stored.

    `asked.guess` is the guess that the person was shown. If an example with its id is stored
    already, the answer replaces that one. The task's list is read and updated in the same
    transaction, so another process's change to it is neither missed nor lost.
    """
    task = store.task(asked.task)
    blank = replace(asked, name=None, verdict=Verdict.NAMED, ruled_out=(), joined_task=False)
    example = interpret(answer, blank, task.objects if task else (), known_names(store, asked.task))
    change.put_example(example)
    edits.update_task_list(store, change, example, is_kept=True)
    return example


def interpret(
    answer: Answer, blank: Example, objects: tuple[str, ...], classes: tuple[str, ...]
) -> Example:
    """Return `blank` with the answer filled in. `classes` are the names that the memory knows."""
    if blank.kind != "object":
        if answer.reply is not Reply.NAME or answer.name is None:
            raise AnswerError(f"Type a word for its {blank.kind}, or s to skip.")
        word = answer.name.lower()
        if blank.kind == "colour" and find_name(word, classes) and word not in ImageColor.colormap:
            raise AnswerError(f'"{word}" is an object. Type a word for its colour, or s to skip.')
        return replace(blank, name=word)
    if answer.reply is Reply.NO:
        return replace(blank, verdict=Verdict.WRONG_GUESS, ruled_out=(blank.guess,))
    if answer.reply is Reply.BAD_BOX:
        return replace(blank, verdict=Verdict.BAD_BOX)
    name = blank.guess if answer.reply is Reply.YES else answer.name
    if name is None:
        return replace(blank, verdict=Verdict.NOT_NEEDED, ruled_out=objects)

    # A plain name may be a synonym of a task object. After + or x, it is meant as typed.
    own = own_name(objects, name) if answer.reply is Reply.NAME else find_name(name, objects)
    if own in objects:
        if answer.reply is Reply.NOT_NEEDED:
            raise AnswerError(f'The task needs "{own}". Type {own} if it is one, or else x alone.')
        return replace(blank, name=own)
    name = find_name(name, classes) or name
    if answer.reply is not Reply.NEEDED:
        return replace(blank, verdict=Verdict.NOT_NEEDED, name=name, ruled_out=objects)
    if len(objects) >= MAX_TASK_OBJECTS:
        raise AnswerError(f"A task takes at most {MAX_TASK_OBJECTS} objects. Answer x {name}.")
    return replace(blank, name=name, joined_task=True)
