"""The sentences that stand for an object's name."""

import re

from robot_tral.tasks.names import spoken
from robot_tral.tasks.scope import without_owner
from robot_tral.tasks.vocabulary import vocabulary

DESCRIPTION_COUNT = 15  # Sentences for each name, as in the paper.

_PACKAGE = re.compile(r".*\b(bag|bottle|box|can|carton|jar|packet|tin|tub|tube) of ")
_VIEWS = (
    "a close-up photo of {}.",
    "a photo of {} seen from the side.",
    "a blurry photo of {}.",
    "a photo of {} seen from above.",
    "a cropped photo of {}.",
    "a photo of {} in dim light.",
    "a photo of {} seen from far away.",
    "a bright photo of {}.",
    "a photo of {} partly hidden.",
    "a photo of {} among other things.",
    "a low resolution photo of {}.",
    "a photo of {} seen at an angle.",
    "a photo of {} seen from behind.",
    "a photo of {} on its own.",
)


def short_descriptions(name: str) -> list[str]:
    """Return sentences for a vocabulary name and its looks, few enough to embed for every name."""
    entry = vocabulary().entries[name]
    return [f"a photo of {subject}." for subject in (_with_article(entry.name), *entry.looks)]


def descriptions(name: str) -> list[str]:
    """Return `DESCRIPTION_COUNT` sentences: its looks, synonyms and settings, then other views."""
    entry = vocabulary().look_up(name := without_owner(name))
    subjects = [_with_article(entry.name if entry else name)]
    if entry:
        subjects += [*entry.looks, *map(_with_article, entry.synonyms)]
    plain = [f"a photo of {subject}." for subject in subjects]
    set_in = [f"a photo of {subjects[0]} {setting}." for setting in entry.settings] if entry else []
    viewed = [view.format(subjects[index % len(subjects)]) for index, view in enumerate(_VIEWS)]
    return list(dict.fromkeys(plain + set_in + viewed))[:DESCRIPTION_COUNT]


def detector_queries(name: str) -> list[str]:
    entry = vocabulary().look_up(name := without_owner(name))
    plain = entry.name if entry else spoken(name)
    return [plain, f"a photo of {_with_article(plain)}"]


def packaged_queries(name: str) -> list[str]:
    """Return four queries. A detector sees no milk, so two are its packaging, if it has any."""
    plain, entry = detector_queries(name), vocabulary().look_up(without_owner(name))
    packaged = [look for look in entry.looks if _PACKAGE.match(look)] if entry else []
    return [*plain, *[*packaged, *plain][:2]]


def _with_article(name: str) -> str:
    return f"{'an' if name[0].lower() in 'aeiou' else 'a'} {spoken(name)}"
