"""What a sentence means where a name is expected, as in `find "where is the mug"`."""

from collections.abc import Sequence

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.clauses import Act
from robot_tral.tasks.language.request import read_request
from robot_tral.tasks.names import words
from robot_tral.tasks.naming import Namer
from robot_tral.tasks.vocabulary import vocabulary

_SENTENCE_WORDS = {*grammar.DETERMINERS, *grammar.PEOPLE, *grammar.SUBJECTS, "where", "wheres"}


def is_sentence(text: str) -> bool:
    """Return whether it has words that few names have. "Pick up truck" and "my mug" do not."""
    first, *rest = words(text) or [""]
    has_small_word = first in ("where", "wheres") or not _SENTENCE_WORDS.isdisjoint(rest)
    return has_small_word and not vocabulary().look_up(text)


def names_asked_for(sentence: str, known: Sequence[str]) -> list[str]:
    """Return the things that a question or an errand asks for, and none for any other text.

    A typo is left as it is, for the hint to name. `known` are the memory's names.
    """
    request = read_request(sentence, own_words=words(sentence))
    namer = Namer(request.words, known, None)
    errands = (part for part in request.parts if part.act is Act.FETCH)
    things = (phrase for part in errands for phrase in part.things)
    return [name for phrase in things for name in namer.whole_names(phrase)]
