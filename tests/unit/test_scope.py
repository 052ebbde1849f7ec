"""What a name says about its class."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_tral.tasks import scope
from robot_tral.tasks.vocabulary import vocabulary

KINDS = ("mug", "Mugs", "blue can", "Blue Can", "big red bowl", "tea_cup", "USB cable")
PROPER = ("Sam's mug", "Sam\u2019s mug", "James' mug", "My Mug", "part 7", "M3 bolt", "Nutella")
UNKNOWN = ("flanged widget", "nutella jar", "杯子")


@pytest.mark.parametrize("name", [*KINDS, *PROPER, *UNKNOWN])
def test_only_everyday_words_make_a_kind(name):
    assert scope.inferred_scope(name) == ("kind" if name in KINDS else "particular")
    assert scope.is_proper(name) == (name in PROPER)


def test_every_name_in_the_vocabulary_is_a_kind():
    names = (n for entry in vocabulary().entries.values() for n in (entry.name, *entry.synonyms))
    assert scope.particular_among(names, {}) == ()


def test_a_choice_wins_in_any_spelling_but_not_for_another_class():
    chosen = {"sam'smug": "kind", "glass": "particular"}
    names = ("SAM'S  mug", "Sam's mugs", "Glass", "glasses")
    assert scope.particular_among(names, chosen) == ("Sam's mugs", "Glass")


@pytest.mark.parametrize(
    ("name", "looks", "kind", "colour"),
    [
        ("mug", "mug", "mug", None),
        ("Sam's blue mug", "blue mug", "mug", "blue"),
        ("Sam\u2019s_mug", "mug", "mug", None),
        ("the boss's red stapler", "red stapler", "stapler", "red"),
        ("our kids' toys", "toys", "toy", None),
        ("small blue mug", "small blue mug", "mug", "blue"),
        ("mug 2", "mug 2", "mug", None),
        ("part 7", "part 7", None, None),
        ("Bill's", "Bill's", None, None),
        ("orange", "orange", "orange", None),
        ("orange juice", "orange juice", "orange juice", None),
        ("white wine glass", "white wine glass", "wine glass", None),
    ],
)
def test_what_a_name_says_about_looks(name, looks, kind, colour):
    entry = scope.kind_of(name)
    assert scope.without_owner(name) == looks
    assert (entry and entry.name, scope.colour_in(name)) == (kind, colour)


@pytest.mark.parametrize(
    ("name", "general", "expected"),
    [
        ("Sam's mug", "mug", True),
        ("mug 2", "Cups", True),
        ("Sam's cup", "mug", False),
        ("Sam's mug lid", "mug", False),
        ("mug", "cup", False),
        ("part 7", "mug", False),
        ("Sam's blue mug", "Sam's mug", False),
    ],
)
def test_a_name_narrows_only_its_own_kinds(name, general, expected):
    assert scope.is_within(name, general) == expected


@given(st.text(max_size=12) | st.text("my's_ 7bigred", max_size=12))
def test_any_name_has_a_scope(name):
    assert scope.inferred_scope(name) == "particular" or not scope.is_proper(name)
    assert scope.colour_in(name) in (None, *scope.COLOUR_WORDS)
