"""Complete the items of a list, which share a verb, a negation or a noun."""

from collections.abc import Sequence
from dataclasses import replace

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.clauses import Act, Clause
from robot_tral.tasks.language.phrases import Phrase
from robot_tral.tasks.language.tokens import Token, keys_of, text_of
from robot_tral.tasks.library import library_tasks


def with_lists_completed(spoken: Sequence[Clause]) -> list[Clause]:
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
        after = done[0] if done and done[0].is_listed and done[0].phrases else None
        last = clause.phrases[-1] if clause.phrases else None
        if after and after.verb and len(clause.tokens) == 1 and clause.act is Act.DO:
            tokens = (*clause.tokens, *after.tokens[1:])
            clause = replace(clause, tokens=tokens, phrases=after.phrases)
        elif after and last and after.act is Act.NAME and _lacks_noun(last, after.phrases[0]):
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
        elif after and _shares_verb(clause, done):
            clause = replace(clause, act=after.act)  # "The knife and the fork are dirty."
        done.insert(0, clause)
    return done


def _lacks_noun(phrase: Phrase, following: Phrase) -> bool:
    """Return whether it is only adjectives. In "an orange and a pear", it is not."""
    is_parallel = following.words[0].key in grammar.LOOKS and len(following.words) > 1
    return all(w.key in grammar.LOOKS for w in phrase.words) and (
        is_parallel or not phrase.head.entry
    )


def _shares_verb(clause: Clause, following: Sequence[Clause]) -> bool:
    """Return whether `clause` is the start of the subject of the statement that follows."""
    if clause.act is not Act.NAME or clause.link.strip(",."):
        return False
    statement = following[0]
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
    if before.act is Act.RETRACT or not item.things:
        return [before, replace(item, act=Act.FETCH) if item.things else item]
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
        is_open_list = bool(later) and later[0].act is Act.NAME and later[0].is_listed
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
