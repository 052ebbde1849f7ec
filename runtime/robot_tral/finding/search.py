"""What to find, and the classifier for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from robot_tral.arrays import Array
from robot_tral.finding.sentences import is_sentence, names_asked_for
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.fitter import Fitter
from robot_tral.learning.lexicon import Lexicon
from robot_tral.perception.attention import Attention
from robot_tral.records import Kind, Task
from robot_tral.tasks.editing import likely_meant, own_name
from robot_tral.tasks.names import checked_names, find_name
from robot_tral.tasks.scope import colour_in, is_proper, kind_of
from robot_tral.tasks.vocabulary import vocabulary

_USUAL_LEAST = 0.5  # The lowest confidence that a report has by default.


@dataclass(frozen=True)
class Search:
    task: Task
    names: tuple[str, ...]
    """What to report, such as "bowl" or "red mug". Empty for all of the task's objects."""
    include_rejected: bool
    head: type[Classifier]
    min_confidence: float | None = None


@dataclass(frozen=True, eq=False)
class FittedSearch:
    """All that finding needs from the memory, as it was at one moment."""

    search: Search
    classifier: Classifier
    lexicon: Lexicon
    wanted: list[tuple[dict[Kind, str], str]]
    """For each of the search's names, its colour and shape words, and its class."""
    seen: tuple[int, bytes]
    """Identifies the unlabelled sample that the classifier is centred on."""

    @cached_property
    def is_asked_for(self) -> Array:
        """(objects,): whether each of the classifier's objects may be reported."""
        asked = [name for _, name in self.wanted] or self.classifier.task.objects
        return np.isin(self.classifier.task.objects, asked)

    @cached_property
    def attention(self) -> Attention:
        """The classifier's, which embeds less if only the usual reports will be listed."""
        least = self.search.min_confidence
        is_lenient = self.search.include_rejected or (least is not None and least < _USUAL_LEAST)
        return replace(self.classifier.attention, only_reports=not is_lenient)

    @cached_property
    def looked_for(self) -> list[str]:
        return [name for name in self.classifier.task.objects if self.is_wanted(name, {})]

    @cached_property
    def particular(self) -> list[str]:
        """The names that surely mean one object."""
        return list(compress(self.classifier.task.objects, self.classifier.labeller.needs_example))

    def is_wanted(self, name: str, words: dict[Kind, str | None]) -> bool:
        return not self.wanted or any(
            own == name and asked.items() <= words.items() for asked, own in self.wanted
        )


def fit_search(fitter: Fitter, search: Search, earlier: FittedSearch | None) -> FittedSearch:
    """Fit a classifier for `search` to the memory as it is now, reusing the work in `earlier`."""
    lexicon = fitter.lexicon()
    task = fitter.store.task(search.task.text) or search.task
    phrases = _without_sentences(search.names, fitter)
    wanted = [_parse_phrase(phrase, task.objects, lexicon) for phrase in phrases]
    task = replace(task, whole_frame=search.task.whole_frame)
    task = replace(task, objects=checked_names([*task.objects, *(name for _, name in wanted)]))
    wanted = [(words, find_name(name, task.objects) or name) for words, name in wanted]
    seen = fitter.seen(task)
    identity = len(seen), seen[:1].tobytes()
    is_alike = earlier and (earlier.seen, earlier.search.head) == (identity, search.head)
    if earlier and is_alike and fitter.is_current(earlier.classifier, task):
        classifier = fitter.refit(earlier.classifier)
    else:
        classifier = fitter.fit(task, search.head, seen)
    return FittedSearch(search, classifier, lexicon, wanted, identity)


def remarks(search: Search, classifier: Classifier) -> Iterator[str]:
    """Yield what a person should know about the names that are looked for."""
    text, own, names = search.task.text, search.task.objects, classifier.task.objects
    is_taught = classifier.is_member.any(axis=0)
    for name, lacks_example, has_example in zip(
        names, classifier.lacks_example, is_taught, strict=True
    ):
        if lacks_example:
            yield (
                f'"{name}" means one particular object, which I cannot find without an example. '
                "Teach it with `robot-tral run`."
            )
        elif not (has_example or name.isascii() or kind_of(name)):
            yield f'I know only English names, so I may not find "{name}" until it is taught.'
    added = names[len(own) :]
    hints = "".join(hint(own, name) for name in added)
    if own and added:
        yield f'"{text}" has {", ".join(own)}. Also looking for {", ".join(added)}.{hints}'
    elif not own and any(map(is_sentence, search.names)):
        yield f"Looking for {', '.join(names)}.{hints}"


def hint(objects: tuple[str, ...], name: str) -> str:
    """Return advice, with a leading space, on a name that is not one of `objects`. Or nothing."""
    if is_sentence(name):
        return f' If "{name}" is a task and not a name, give it with --task.'
    word, _, rest = name.partition(" ")
    if rest and own_name(objects, rest) in objects and not (colour_in(name) or is_proper(name)):
        return (
            f' "{word}" has not been taught as a colour or shape, so this may find nothing. '
            f'Teach it with `run --ask colour,shape`, or find "{rest}".'
        )
    related = (own for own in objects if name in vocabulary().related_to([own]))
    meant = likely_meant(objects, name) or next(related, None)
    return f' Did you mean "{meant}"?' if meant else ""


def _without_sentences(names: tuple[str, ...], fitter: Fitter) -> list[str]:
    """Return `names`, with "mug" in place of "where is the mug". A taught name stays as it is."""
    if not any(map(is_sentence, names)):
        return list(names)
    known = fitter.store.class_names()
    if any(is_sentence(name) and find_name(name, known) for name in names):
        return list(names)
    # The names were split at commas, which "the cup, not the knife" needs back.
    return names_asked_for(", ".join(names), known) or list(names)


def _parse_phrase(
    phrase: str, objects: tuple[str, ...], lexicon: Lexicon
) -> tuple[dict[Kind, str], str]:
    """Return the phrase's colour and shape words, and the class that it names."""
    words, name = ({}, phrase) if find_name(phrase, objects) else lexicon.split(phrase)
    # A synonym stands for the task's object, since as a rival class it would always lose.
    synonyms = vocabulary().synonyms_among(objects, name)
    return words, find_name(name, objects) or next(iter(synonyms), name)
