"""A person who answers from a question's words alone."""

import re

from robot_tral.evaluation.shapes.reader import Seen, read_reference
from robot_tral.evaluation.shapes.world import World


def answer(question: str, world: World) -> str | None:
    """Return the answer, or None if the words fit objects that would get different ones."""
    asked = re.fullmatch(r"What (colour |shape |)is (.*)\?", question)
    assert asked is not None
    seen = [Seen(shape.box, shape.label, shape.features) for shape in world.objects]
    meant = [world.objects[index] for index in read_reference(asked[2], seen)]
    answers = {getattr(shape, asked[1].strip() or "label") for shape in meant}
    return str(answers.pop()) if len(answers) == 1 else None
