"""What an answer means for the memory. Teaching, review and `relabel` all save through here."""

from dataclasses import replace

from PIL import ImageColor

from robot_tral.errors import AnswerError
from robot_tral.memory import edits
from robot_tral.memory.store import Change, ForgottenError, Store
from robot_tral.questions.answers import NO_LABEL, Answer, Reply
from robot_tral.records import Example, Verdict
from robot_tral.tasks.editing import own_name
from robot_tral.tasks.names import MAX_TASK_OBJECTS, find_name, matching_names


def known_names(store: Store, task: str) -> tuple[str, ...]:
    """Return the task's objects as stored now, and then every other class with an example."""
    classes = (known.name for known in store.contents().classes)
    return tuple(dict.fromkeys([*_objects(store, task), *classes]))


def save_answer(store: Store, change: Change, answer: Answer, asked: Example) -> Example:
    """Store `answer` about `asked` within `change`, and return the example as it was stored.

    `asked.guess` is the guess that the person was shown. If an example with its id is stored
    already, the answer replaces that one. The task's list is read and updated in the same
    transaction, so another process's change to it is neither missed nor lost.

    Raises `AnswerError` if the answer does not fit, and `ForgottenError` if `asked` is a reviewed
    example that is no longer stored.
    """
    earlier = store.example(asked.id)
    if earlier is None and asked.reviewed:
        raise ForgottenError(asked)
    example = replace(asked, name=None, verdict=Verdict.NAMED, ruled_out=(), joined_task=False)
    if earlier:
        example = replace(example, revision=earlier.revision + 1)
    classes = known_names(store, asked.task)
    if asked.kind != "object":
        example = replace(example, name=_word(answer, asked, classes))
    else:
        name = _name(answer, asked.guess, _objects(store, asked.task), classes)
        if earlier and name and name == earlier.name and answer.reply is not Reply.NOT_NEEDED:
            example = replace(example, joined_task=earlier.joined_task)
        elif earlier:
            edits.retract(store, change, [earlier])
        example = _labelled(example, answer.reply, name, _objects(store, asked.task))
    edits.put_answer(store, change, example)
    return example


def _objects(store: Store, task: str) -> tuple[str, ...]:
    return stored.objects if (stored := store.task(task)) else ()


def _word(answer: Answer, asked: Example, classes: tuple[str, ...]) -> str:
    """Return the colour or shape word that `answer` gives."""
    if answer.reply is not Reply.NAME or answer.name is None:
        raise AnswerError(f"Type a word for its {asked.kind}, or s to skip.")
    word = answer.name.lower()
    if asked.kind == "colour" and find_name(word, classes) and word not in ImageColor.colormap:
        raise AnswerError(f'"{word}" is an object. Type a word for its colour, or s to skip.')
    return word


def _name(
    answer: Answer, guess: str, objects: tuple[str, ...], classes: tuple[str, ...]
) -> str | None:
    """Return the class that `answer` names, in its known spelling. `classes` include `objects`."""
    if answer.reply in NO_LABEL:
        raise AnswerError(f'"{answer.line}" is no label. Give a name, x or b.')
    if answer.reply in (Reply.YES, Reply.NO) and not guess:
        raise AnswerError("There is no guess to confirm or reject. Give a name, x or b.")
    if answer.reply is Reply.YES and not find_name(guess, classes):  # It may have been renamed.
        raise AnswerError(f'"{guess}" has left the task. Give a name, x or b.')
    if (typed := guess if answer.reply is Reply.YES else answer.name) is None:
        return None
    matches = matching_names(typed, classes)
    matches = [name for name in matches if name in objects] or matches
    if len(matches) > 1 and answer.reply is not Reply.NEEDED:
        raise AnswerError(f'"{typed}" could be {" or ".join(matches)}. Type one of them exactly.')
    name = matches[0] if len(matches) == 1 else typed
    if answer.reply is not Reply.NAME or name in objects:  # After + or x, it is meant as typed.
        return name
    if own := find_name(name, objects):  # As for "glasses" elsewhere, and "glass" in this task.
        raise AnswerError(f'"{name}" and "{own}" are two classes. Type {own}, +{name} or x {name}.')
    return own_name(objects, name)


def _labelled(blank: Example, reply: Reply, name: str | None, objects: tuple[str, ...]) -> Example:
    """Return `blank` with the verdict that `reply` and `name` give in a task with `objects`."""
    if reply is Reply.NO:
        return replace(blank, verdict=Verdict.WRONG_GUESS, ruled_out=(blank.guess,))
    if reply is Reply.BAD_BOX:
        return replace(blank, verdict=Verdict.BAD_BOX)
    if name in objects:
        if reply is Reply.NOT_NEEDED:
            raise AnswerError(
                f'The task needs "{name}". Type {name} if it is one, or else x alone.'
            )
        return replace(blank, name=name)
    if reply is not Reply.NEEDED:
        return replace(
            blank, verdict=Verdict.NOT_NEEDED, name=name, ruled_out=objects, joined_task=False
        )
    if len(objects) >= MAX_TASK_OBJECTS:
        raise AnswerError(f"A task takes at most {MAX_TASK_OBJECTS} objects. Answer x {name}.")
    return replace(blank, name=name, joined_task=True)
