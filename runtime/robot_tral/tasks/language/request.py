"""Put a task's clauses together: what is asked for in the end, and what is ruled out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.clauses import Act, Clause, clauses
from robot_tral.tasks.language.lexicon import actions_of, remedies_for, stem
from robot_tral.tasks.language.phrases import Phrase
from robot_tral.tasks.language.spelling import Correction, corrected
from robot_tral.tasks.language.tokens import Token, join_names, keys_of, split_words, text_of
from robot_tral.tasks.library import library_tasks

_ASKING = (Act.FETCH, Act.DO, Act.WISH, Act.NAME)


@dataclass(frozen=True)
class Request:
    parts: tuple[Clause, ...]
    """What is asked for, each with its verb, and with nouns in place of its pronouns."""
    unwanted: tuple[Phrase, ...]
    remarks: tuple[Clause, ...]
    """All else that was said, which explains a task that asks for nothing outright."""
    words: tuple[str, ...]
    corrections: tuple[Correction, ...]


def read_request(task: str, own_words: Collection[str] = ()) -> Request:
    """Return what `task` asks for. None of the person's `own_words` is taken for a typo."""
    typed, corrections = corrected(split_words(task), own_words)
    parts: list[Clause] = []
    unwanted: list[Phrase] = []
    remarks = []
    previous: Clause | None = None
    topic: list[Clause] = []  # The last clauses that named something, for a pronoun to refer to.
    for spoken in _with_lists_completed(clauses(join_names(typed))):
        clause = _with_pronouns_resolved(spoken, topic)
        if previous and previous.act is Act.LACK and not clause.link and len(clause.tokens) == 2:
            continue  # "It is not the pliers I want."
        takes_back = clause.act is Act.RETRACT or (
            clause.act in _ASKING and clause.tokens[-1].key == "instead"
        )
        if takes_back and previous and previous.act in _ASKING and parts:
            taken = parts.pop()
            unwanted += _things(taken)
        if clause.act is Act.FETCH and parts and parts[-1].verb in ("open", "check", "try"):
            parts.pop()  # "Open the fridge and get a beer" only says where the beer is.
        if topic and _cures(spoken, topic[-1]):
            parts.append(topic[-1])
        elif clause.act in _ASKING:
            parts.append(clause)
        elif clause.act is Act.REFUSE:
            # "Do not drop it" is about a thing that is still wanted.
            refused = _things(spoken if topic and topic[-1].act in _ASKING else clause)
            refused = refused if any(p.is_pronoun for p in spoken.phrases) else _things(clause)
            unwanted += refused
            parts = _without(parts, refused)
        elif clause.act is not Act.RETRACT:
            unwanted += _things(clause) if clause.act is Act.LACK else []
            remarks.append(clause)
        unwanted += [_free_of(token) for token in clause.tokens if token.key.endswith("-free")]
        if any(not phrase.is_pronoun for phrase in _things(spoken)):
            is_listed = bool(topic) and topic[-1] is previous and _is_listed(spoken)
            topic = [*topic, clause] if is_listed else [clause]
        previous = clause
    return Request(
        tuple(parts),
        tuple(phrase for phrase in unwanted if not phrase.is_pronoun),
        tuple(remarks),
        tuple(token.key for token in typed if token.key.isalpha()),
        tuple(corrections),
    )


def _things(clause: Clause) -> list[Phrase]:
    return [phrase for phrase in clause.phrases if not phrase.is_place]


def _cures(order: Clause, remark: Clause) -> bool:
    """In "I spilled coffee, clean it up", it is the remark that says what the job is."""
    remedies = {action for token in remark.tokens for action in remedies_for(token.key)}
    refers = order.act is Act.DO and all(phrase.is_pronoun for phrase in order.phrases)
    return refers and remark.act is Act.REMARK and bool(remedies & actions_of(order.verb))


def _is_listed(clause: Clause) -> bool:
    return not {"and", "or", ","}.isdisjoint(clause.link.split()) and "." not in clause.link


def _free_of(token: Token) -> Phrase:
    lacked = token.key.removesuffix("-free")
    return Phrase("", "", (Token(lacked, lacked),))


def _without(parts: Sequence[Clause], refused: Sequence[Phrase]) -> list[Clause]:
    """Return `parts` less the things that are `refused`, and less those that had no others."""

    def key(phrase: Phrase) -> list[str]:
        return [stem(token.key) for token in (*phrase.words, *phrase.description)]

    keys = list(map(key, refused))
    kept = []
    for part in parts:
        rest = replace(part, phrases=tuple(p for p in part.phrases if key(p) not in keys))
        kept += [rest] if _things(rest) or not _things(part) else []
    return kept


def _with_lists_completed(spoken: Sequence[Clause]) -> list[Clause]:
    """Give each item of a list the verb, the negation or the noun that the list shares."""
    spoken = _with_shared_ends(spoken)
    done: list[Clause] = []
    for at, clause in enumerate(spoken):
        before = done[-1] if done else None
        if before is None or ("." in clause.link.split() and before.act is not Act.RETRACT):
            done.append(clause)
        elif clause.act is Act.NAME:
            done[-1:] = _continued(before, clause, spoken[at + 1 :])
        elif clause.act is Act.DO and clause.link in ("and", "or") and before.act is Act.WISH:
            done.append(replace(clause, act=Act.WISH))
        elif clause.verb and clause.link == "or" and before.act is Act.REFUSE:
            done.append(replace(clause, act=Act.REFUSE))
        else:
            done.append(clause)
    return done


def _with_shared_ends(spoken: Sequence[Clause]) -> list[Clause]:
    """Complete each clause that leans on the next one, as "wash" does in "wash and dry the cup"."""
    done: list[Clause] = []
    for clause in reversed(spoken):
        after = done[0] if done and _is_listed(done[0]) and done[0].phrases else None
        last = clause.phrases[-1] if clause.phrases else None
        if after is None:
            pass
        elif after.verb and len(clause.tokens) == 1 and clause.act is Act.DO:
            tokens = (*clause.tokens, *after.tokens[1:])
            clause = replace(clause, tokens=tokens, phrases=after.phrases)
        elif last and after.act is Act.NAME and _lacks_noun(last, after.phrases[0]):
            noun = after.phrases[0]
            if noun.determiner or (
                noun.head.key.endswith("s") and after.link != ","
            ):  # "The red and the blue cup".
                end: tuple[Token, ...] = (noun.head,)
            else:  # "The black and white scarf".
                link = [] if after.link == "," else [Token("and", "and")]
                end = (*link, *done.pop(0).phrases[0].words)
            whole = replace(last, words=(*last.words, *end))
            clause = replace(clause, phrases=(*clause.phrases[:-1], whole))
        elif clause.act is Act.NAME and not clause.link.strip(",.") and _shares_verb(after, done):
            clause = replace(clause, act=after.act)  # "The knife and the fork are dirty."
        done.insert(0, clause)
    return done


def _lacks_noun(phrase: Phrase, following: Phrase) -> bool:
    """Return whether it is only adjectives. In "an orange and a pear", it is not."""
    is_parallel = following.words[0].key in grammar.LOOKS and len(following.words) > 1
    return all(w.key in grammar.LOOKS for w in phrase.words) and (
        is_parallel or not phrase.head.entry
    )


def _shares_verb(statement: Clause, following: Sequence[Clause]) -> bool:
    is_plural = any({"are", "were"} & set(keys_of(c.tokens).split()) for c in following[:3])
    has_noun_subject = statement.tokens[0].key not in grammar.SUBJECTS
    return statement.act in (Act.REMARK, Act.LACK) and is_plural and has_noun_subject


def _continued(before: Clause, item: Clause, later: Sequence[Clause]) -> list[Clause]:
    """Return the clauses for `before` and a verbless `item` that follows it."""
    link = item.link.split()
    if before.act in (Act.REFUSE, Act.LACK):
        stays = _stays_negative(before, item, later)
        return [before, replace(item, act=before.act if stays else Act.FETCH)]
    if "but" in link and "just" not in link:  # "All the fruit but the bananas."
        return [before, replace(item, act=Act.REFUSE)]
    if before.act is Act.REMARK:
        return [before, replace(item, act=Act.REMARK) if link in (["and"], ["or"]) else item]
    if before.act is Act.RETRACT or not _things(item):
        return [before, replace(item, act=Act.FETCH) if _things(item) else item]
    if before.act is not Act.FETCH and _is_one_activity(before, item):
        tokens = (*before.tokens, Token("and", "and"), *item.tokens)
        tie = before.phrases[-1].preposition if before.phrases else ""
        phrases = (replace(p, preposition=p.preposition or tie) for p in item.phrases)
        return [replace(before, tokens=tokens, phrases=(*before.phrases, *phrases))]
    verb = [Token(word, word) for word in before.verb.split()]
    return [before, replace(item, act=before.act, verb=before.verb, tokens=(*verb, *item.tokens))]


def _stays_negative(before: Clause, item: Clause, later: Sequence[Clause]) -> bool:
    """Tell "not the knife or the fork" from "not the knife, the fork"."""
    link = item.link.split()
    if "but" in link or "just" in link or item.tokens[0].key == "with":
        return False
    if link == [","]:
        is_open_list = bool(later) and later[0].act is Act.NAME and _is_listed(later[0])
        return is_open_list or not any(phrase.determiner for phrase in item.phrases)
    # ", and" closes a list of three, but after "the cup, not the knife" it returns to the errand.
    return link != [",", "and"] or before.tokens[0].key not in (*grammar.NEGATIONS, "do")


def _is_one_activity(before: Clause, item: Clause) -> bool:
    """Tell "make a ham and cheese sandwich" from "make tea and toast"."""
    if not before.phrases:
        return False
    last, added = before.phrases[-1], item.phrases[0]
    if last.preposition == "with":
        return True
    pair = f"{last.head.text} and {text_of(added.words)}".lower()
    if any(pair in text for task in library_tasks() for text in task.phrasings):
        return True
    return not added.determiner and last.determiner in ("a", "an") and not last.is_place


def _with_pronouns_resolved(clause: Clause, topic: Sequence[Clause]) -> Clause:
    """Return `clause` with the things of the `topic` in place of "it", "them" or "the red one"."""
    named = [phrase for earlier in topic for phrase in _things(earlier) if not phrase.is_pronoun]
    if not named:
        return clause
    phrases: list[Phrase] = []
    tokens = list(clause.tokens)
    for phrase in clause.phrases:
        if phrase.is_pronoun and not phrase.description and not phrase.is_place:
            meant = named if phrase.head.text.lower() in ("them", "those") else named[-1:]
            phrases += [replace(each, preposition=phrase.preposition) for each in meant]
            noun = [Token("the", "the"), *meant[-1].words]
            tokens = [new for t in tokens for new in (noun if t.text == phrase.head.text else [t])]
        elif phrase.head.key in ("one", "ones"):
            phrases.append(replace(phrase, words=(*phrase.words[:-1], named[-1].head)))
        else:
            phrases.append(phrase)
    return replace(clause, tokens=tuple(tokens), phrases=tuple(phrases))
