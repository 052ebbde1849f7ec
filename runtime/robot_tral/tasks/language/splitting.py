"""Find where one clause of a task ends and the next begins."""

from collections.abc import Iterator, Sequence

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.lexicon import verbs
from robot_tral.tasks.language.openings import COURTESY
from robot_tral.tasks.language.tokens import Token, keys_of

_WHENS = ("when", "before", "after", "as")
_AFTER_A_VERB = (*grammar.DETERMINERS, *grammar.PRONOUNS, "me", "out", "up")
_AT_AN_END = (*grammar.PRONOUNS, "please", "thanks", "that")


def pieces(tokens: Sequence[Token]) -> Iterator[tuple[str, list[Token]]]:
    """Yield each run of words between two links, after the link that leads to it."""
    link: list[str] = []
    piece: list[Token] = []
    for at, token in enumerate(tokens):
        is_link = _is_link(piece, tokens[at:])
        if piece and (is_link or _starts_clause(piece, tokens[at:])):
            yield " ".join(link), piece
            link, piece = [], []
        if is_link:
            link.append(token.key)
        else:
            piece.append(token)
    if piece:
        yield " ".join(link), piece


def _is_link(piece: Sequence[Token], ahead: Sequence[Token]) -> bool:
    key, keys = ahead[0].key, keys_of(piece)
    after = ahead[1].key if len(ahead) > 1 else ""
    if key == "and" and "between " in keys and " and " not in keys:
        return False
    if key == "so" and after in ("much", "kind"):
        return False
    is_when = key in _WHENS and after in (*grammar.SUBJECTS, "it")
    return key in grammar.JOINERS or key in grammar.CLAUSE_BREAKS or is_when


def _starts_clause(piece: Sequence[Token], ahead: Sequence[Token]) -> bool:
    """Return whether a new clause starts here, though no link or mark says so."""
    if not COURTESY.stripped(piece):
        return False
    key, before, keys = ahead[0].key, piece[-1].key, keys_of(ahead)
    after_verb = before in (*grammar.AUXILIARIES, *grammar.SUBJECTS, *grammar.NEGATIONS, "got")
    if key in grammar.NEGATIONS:
        return not after_verb and before not in ("wait", "need", "why")
    if keys.startswith(("do not ", "could you ", "would you ")):
        return not after_verb and before not in grammar.QUESTION_WORDS
    if key == "with":  # "Without sugar with lemon".
        return piece[0].key in grammar.NEGATIONS and piece[-1].entry is not None
    follows_place = key in grammar.SUBJECTS and piece[0].key in grammar.PREPOSITIONS
    if key in ("i", "we") or follows_place or keys.startswith(("it is ", "they are ")):
        is_unfinished = before in grammar.SMALL_WORDS or before in grammar.PAST_VERBS
        return not is_unfinished or before in (*grammar.PRONOUNS, "please")
    has_object = len(ahead) > 1 and ahead[1].key in _AFTER_A_VERB
    is_order = key == "just" or (key in verbs() and has_object and not ahead[0].entry)
    is_question = keys.startswith(("where is ", "where are ", "where did "))
    return (is_order or is_question) and (piece[-1].entry is not None or before in _AT_AN_END)
