"""The objects that a task's own words name."""

import re

from robot_tral.tasks.names import ANSWER_KEYS, MAX_NAME_LENGTH, words
from robot_tral.tasks.vocabulary import vocabulary

_LONGEST_NAME = 4  # The most words that are taken for one name. By judgement.
# "Can you", "hand me" and "water the plants" name no can, hand or water.
_NOT_AS_OBJECTS = re.compile(
    r"\b(?:can|could) (?:you|we|i)\b|\bhand (?:me|over)\b|^(?:please )?\w+(?= (?:the|my|our) )",
    re.IGNORECASE,
)
_LEFT_OUT = re.compile(
    r"\b(?:without|except|but not|no) ([^,;.]*?)(?= with\b|[,;.]|$)", re.IGNORECASE
)
_ERRAND = re.compile(
    r"(?:please |robot,? |(?:can|could) you |go (?:and )?)*"
    r"(?:bring|fetch|find|locate|grab|pick up|look for|(?:get|give|hand|pass) (?:me|us)) "
    r"(?:me |us )?"
    r"(?P<things>.+?)(?: (?:from|to|on|in|for|off|at|please)\b.*)?[.?!]*",
    re.IGNORECASE,
)
_DETERMINER = re.compile(r"(?:the|an?|my|our|some|all the|all) ", re.IGNORECASE)


def mentioned_objects(task: str) -> list[str]:
    """Return the vocabulary's objects in `task`. Longer names win: "coffee table" is not coffee."""
    found = []
    rest = words(_NOT_AS_OBJECTS.sub("", task))
    while rest:
        spans = range(min(_LONGEST_NAME, len(rest)), 0, -1)
        matches = ((n, vocabulary().look_up(" ".join(rest[:n]))) for n in spans)
        length, entry = next(((n, entry) for n, entry in matches if entry), (1, None))
        if entry and entry.kind == "object":
            found.append(entry.name)
        rest = rest[length:]
    return list(dict.fromkeys(found))


def split_off_unwanted(task: str) -> tuple[str, list[str]]:
    """Split "tea without milk" into the task "tea" and the objects to leave out."""
    unwanted = [name for clause in _LEFT_OUT.findall(task) for name in mentioned_objects(clause)]
    wanted = _LEFT_OUT.sub("", task).strip(" ,;") if unwanted else task
    return wanted or task, unwanted


def errand_objects(task: str) -> list[str]:
    """Return what an errand such as "bring me Sam's mug" asks for, in the vocabulary or not."""
    errand = _ERRAND.fullmatch(task)
    found = []
    for phrase in re.split(r",? and |, ", errand["things"]) if errand else []:
        determiner = _DETERMINER.match(phrase)
        name = phrase[determiner.end() :] if determiner else phrase
        known = mentioned_objects(name)
        is_proper = "'" in name or any(character.isdigit() for character in name)
        is_usable = len(words(name)) <= _LONGEST_NAME and len(name) <= MAX_NAME_LENGTH
        if (is_proper or (determiner and not known)) and is_usable and words(name):
            found += [] if name.casefold() in ANSWER_KEYS else [name]
        else:
            found += known
    return list(dict.fromkeys(found))
