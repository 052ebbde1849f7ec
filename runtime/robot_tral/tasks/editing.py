"""A person's changes to a task's list of objects."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from robot_tral.errors import TaskError
from robot_tral.tasks.names import checked_name, checked_names, find_name, matching_names, tidy
from robot_tral.tasks.vocabulary import vocabulary

# A sign starts an edit only at the start of a word, so "t-shirt" stays whole.
_EDIT_START = re.compile(r"[,;]|\s(?=[+-])")
# The least difflib ratio between a typo and its name. By judgement.
_TYPO_LIKENESS = 0.72


def edited_objects(objects: tuple[str, ...], line: str) -> tuple[tuple[str, ...], list[str]]:
    """Return the list after the edits that are possible, and a message for each of the others.

    An edit is `+name` or `-name`. A list with no signs replaces the objects.
    """
    edits = [edit.strip() for edit in _EDIT_START.split(tidy(line)) if edit.strip()]
    signed = [edit for edit in edits if edit[0] in "+-" and edit not in objects]
    if not signed and objects and len(edits) == 1 and "," not in line:
        return objects, [f'Type "+{edits[0]}" to add it, or "{edits[0]}," to look for it alone.']
    edited = objects if signed else ()
    faults = []
    sign = "+"
    for edit in edits:
        sign = edit[0] if edit in signed else sign
        try:
            name = checked_name(edit[1:] if edit in signed else edit)
            edited = (with_objects if sign == "+" else without_objects)(edited, name)
        except TaskError as error:
            faults.append(str(error))
    return objects if faults and not signed and not edited else edited, list(dict.fromkeys(faults))


def with_objects(objects: tuple[str, ...], names: str) -> tuple[str, ...]:
    return checked_names([*objects, *checked_names(names)])


def without_objects(objects: tuple[str, ...], names: str) -> tuple[str, ...]:
    unwanted = [own_name(objects, name) for name in checked_names(names)]
    if absent := [name for name in unwanted if name not in objects]:
        raise TaskError(f'"{absent[0]}" is not in the list. Remove one of: {", ".join(objects)}.')
    return tuple(name for name in objects if name not in unwanted)


def own_name(objects: tuple[str, ...], name: str) -> str:
    """Return the one of `objects` that `name` spells or is a synonym of, or else `name`."""
    synonyms = vocabulary().synonyms_among(objects, name)
    return find_name(name, objects) or (synonyms[0] if len(synonyms) == 1 else name)


def required_name(known: Sequence[str], typed: str) -> str:
    """Return the one of `known` that `typed` spells or is a synonym of, or raise `TaskError`."""
    name = checked_name(typed)
    matches = matching_names(name, known) or vocabulary().synonyms_among(known, name)
    if len(matches) > 1:
        raise TaskError(f'"{name}" could be {" or ".join(matches)}. Give one of them exactly.')
    if not matches:
        fix = f"Give one of: {', '.join(known)}" if known else "Add it to a task first"
        raise TaskError(f'"{name}" is not a known object. {fix}.')
    return matches[0]


def likely_meant(objects: tuple[str, ...], name: str) -> str | None:
    """Return the object of which `name` may be a typo. A name in the vocabulary is no typo."""
    if vocabulary().look_up(name):
        return None
    spellings = {own.casefold(): own for own in objects}
    close = get_close_matches(name.casefold(), spellings, n=1, cutoff=_TYPO_LIKENESS)
    return spellings[close[0]] if close else None
