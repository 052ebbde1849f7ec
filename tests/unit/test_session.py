"""The session, the pool of candidates, and stopping."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from robot_tral import Answer, AnswerError, Box, Memory, Outcome, Question, Reply, Review, Verdict
from robot_tral.learning.stopping import StoppingRule
from robot_tral.perception.features import Detection, feature_type
from robot_tral.sources.frame import Frame, Source
from robot_tral.teaching import candidates, commands
from robot_tral.teaching.commands import parse_line
from stand_ins import name_of, scene, teaching_of

TABLE = scene(cup=(10, 10), bowl=(90, 60), apple=(170, 110), spoon=(250, 160))


def truth(question):
    return name_of(TABLE, question.box)


def test_commands_and_events_survive_json(fitter):
    teaching = teaching_of(fitter, TABLE)
    question = next(questions := iter(teaching))
    assert msgspec.json.decode(msgspec.json.encode(question), type=Question) == question
    command = commands.Respond(Answer(Reply.NAME, "bwol"), question=question.id)
    kinds = commands.Respond | commands.Ask | commands.Show
    (outcome,) = teaching.send(msgspec.json.decode(msgspec.json.encode(command), type=kinds))
    assert msgspec.json.decode(msgspec.json.encode(outcome), type=Outcome) == outcome
    assert [each.amend for each in outcome.follow_ups] == ["bowl", "+bwol"]
    assert next(questions).number == 2


def test_a_repeated_answer_does_not_label_the_next_object(fitter):
    teaching = teaching_of(fitter, TABLE)
    first = next(questions := iter(teaching))
    teaching.say("x", first.id)
    second = next(questions)
    with pytest.raises(AnswerError, match="no longer open"):
        teaching.say("x", first.id)
    assert (teaching.question, teaching.answers) == (second, 1)


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("2 Bowls", commands.Volunteer(2, Answer(Reply.NAME, "Bowls"))),
        ("#2: x", commands.Volunteer(2, Answer(Reply.NOT_NEEDED))),
        ("3 mm bolt", commands.Respond(Answer(Reply.NAME, "3 mm bolt"))),
        ("#8 screw", commands.Respond(Answer(Reply.NAME, "#8 screw"))),
        ("/ADD fork, knife", commands.EditTask(add="fork, knife")),
        ("/amend +fork", commands.Amend(Answer(Reply.NEEDED, "fork"))),
        (" \n", commands.Keep()),
    ],
)
def test_lines(line, command):
    assert parse_line(line, ("bowl", "#8 screw"), 3) == command


@given(st.text(max_size=12) | st.text("#/ 12addshowx+", max_size=9))
def test_any_line_is_a_command_or_is_refused(line):
    try:
        assert isinstance(parse_line(line, ("bowl",), 3), commands.Command)
    except AnswerError as error:
        assert str(error)


def test_an_amendment_takes_back_what_the_answer_added(fitter):
    teaching = teaching_of(fitter, TABLE, budget=1)
    for _ in teaching:
        teaching.answer("+frok")
    teaching.amend("+fork")
    assert (teaching.task.objects, teaching.answers) == (("cup", "bowl", "fork"), 1)
    teaching.answer("u")
    assert (teaching.task.objects, teaching.answers) == (("cup", "bowl"), 0)


def test_undo_restores_the_predictions_exactly(fitter):
    teaching = teaching_of(fitter, TABLE)
    first = next(questions := iter(teaching))
    teaching.answer("bowl" if first.guess == "cup" else "cup")
    next(questions)
    teaching.answer("u")
    again = next(questions)
    assert (again.box, again.guess, again.confidence) == (first.box, first.guess, first.confidence)


@pytest.mark.parametrize(
    ("line", "verdict", "name"),
    [
        ("", Verdict.NAMED, "bowl"),
        ("n", Verdict.NAMED, "bowl"),
        ("y", Verdict.NAMED, "cup"),
        ("x", Verdict.NOT_NEEDED, None),
        ("+fork", Verdict.NAMED, "fork"),
    ],
)
def test_review_is_another_source_of_questions(fitter, line, verdict, name):
    teaching = teaching_of(fitter, TABLE)
    for question in teaching:
        teaching.answer("bowl" if truth(question) == "cup" else "s")
    before, review = fitter.store.examples(), Review(fitter, [teaching.task], 1)
    assert next(questions := iter(review)).guess == "cup"
    review.say(line)
    (example,) = fitter.store.examples()
    assert (example.verdict, example.name, example.reviewed) == (verdict, name, True)
    review.answer("u")
    assert [replace(each, revision=0) for each in fitter.store.examples()] == before
    assert (fitter.store.task("t").objects, next(questions).number) == (("cup", "bowl"), 1)


def test_it_confirms_each_object_and_then_stops(fitter):
    teaching = teaching_of(fitter, TABLE, ("cup", "bowl", "hammer"), budget=None)
    asked = [teaching.answer(truth(question)).example.name for question in teaching]
    assert sorted(asked) == ["bowl", "cup"]
    assert teaching.report().never_seen == ("hammer",)


def test_it_keeps_asking_while_a_name_means_nothing(fitter):
    teaching = teaching_of(fitter, TABLE, ("part 7",), budget=None)
    assert len([teaching.answer("x") for _ in teaching]) == 4


def test_it_stops_once_answers_no_longer_move_the_probabilities(fitter):
    situations = []
    teaching = teaching_of(
        fitter, TABLE, ("cup",), strategy=lambda s: situations.append(s) or s.is_open
    )
    for question in teaching:
        teaching.answer(truth(question))
    taught, rule = teaching.head, StoppingRule()
    doubtful = replace(situations[0], probabilities=np.full((4, 2), 0.5))
    verdicts = []
    for count in range(1, 11):
        head = taught.refit(taught.examples * count, np.tile(taught.known.features, count))
        verdicts.append(rule.useful(replace(doubtful, head=head)).any())
    assert verdicts == [True] * 8 + [False] * 2


def pool_of(capacity, monkeypatch):
    monkeypatch.setattr(candidates, "POOL", candidates.PoolSettings(finite_capacity=capacity))
    pool = candidates.CandidatePool(feature_type({"clip": 4, "resnet": 16}, 4, 0), Source(None))

    def add(track, direction):
        features = np.zeros(1, pool.features.dtype)
        features["clip"], features["resnet"][0, direction] = track, 1
        detection = Detection(track, Box(1, 1, 5, 5), features, True)
        pool.add(Frame("f", Image.new("1", (9, 9)), b"stored"), [detection], [], features[:0])

    return pool, add


@given(st.lists(st.integers(0, 9), max_size=40))
def test_a_full_pool_keeps_rows_with_their_objects(tracks):
    with pytest.MonkeyPatch.context() as monkeypatch:
        pool, add = pool_of(3, monkeypatch)
        for track in tracks:
            add(track, 0)
            assert track in pool.by_track
    assert len(pool.all) == min(len(set(tracks)), 3)
    assert pool.features["clip"][:, 0].tolist() == [candidate.track for candidate in pool.all]


def test_an_endless_stream_keeps_the_rare_objects(monkeypatch):
    pool, add = pool_of(50, monkeypatch)
    for track in range(1000):
        add(track, min(track, 10))
    assert len(pool.all) == 50
    assert pool.by_track.keys() >= set(range(10))


def test_an_object_that_keeps_changing_is_not_asked_about_again_and_again(fitter):
    def frames():
        for number in range(12):
            picture = scene(cup=(50, 50))
            picture.paste("white" if number % 2 else "black", (62, 62, 66 + number, 78))
            yield picture

    teaching = teaching_of(fitter, frames(), ("cup",))
    assert len([teaching.answer("x") for _ in teaching]) <= 2  # One for each of its two looks.


def test_nothing_can_be_amended_after_an_undo(fitter):
    teaching = teaching_of(fitter, TABLE)
    for line, _ in zip(("cup", "bowl", "u"), teaching, strict=False):
        teaching.answer(line)
    with pytest.raises(AnswerError, match="just given"):
        teaching.amend("x")
    assert [example.name for example in fitter.store.examples()] == ["cup"]


def test_a_second_answer_about_a_box_replaces_the_first_until_it_is_undone(fitter):
    def name_the_apple(name):
        teaching = teaching_of(fitter, TABLE)
        others = next(iter(teaching)).others
        teaching.volunteer(next(n for n, box in others if name_of(TABLE, box) == "apple"), name)
        return teaching

    name_the_apple("x pear")
    teaching = name_the_apple("x apple")
    assert [example.name for example in fitter.store.examples()] == ["apple"]
    teaching.answer("u")
    assert [example.name for example in fitter.store.examples()] == ["pear"]


def test_a_replacing_answer_is_the_last_one_to_undo(fitter):
    teaching = teaching_of(fitter, TABLE)
    next(iter(teaching))
    for number, name in ((1, "x pear"), (2, "x plum"), (1, "x fig")):
        teaching.volunteer(number, name)
    with Memory(fitter.store.folder) as memory:
        assert memory.undo().name == "fig"


def test_an_undo_in_review_keeps_a_rename_from_elsewhere(fitter):
    teaching = teaching_of(fitter, TABLE, budget=1)
    for _ in teaching:
        teaching.answer("cup")
    review = Review(fitter, [teaching.task], 1)
    next(iter(review))
    with Memory(fitter.store.folder) as memory:
        memory.relabel("cup", "mug")
        review.answer("x")
        assert review.answer("u").example.name == "mug"


def test_an_open_question_does_not_bring_back_a_forgotten_name(fitter):
    teaching = teaching_of(fitter, TABLE, ("book",))
    next(questions := iter(teaching))
    teaching.answer("+secret spoon")
    assert "secret" in next(questions).text
    with Memory(fitter.store.folder) as memory:
        memory.forget(task="t")
    teaching.answer("x")
    assert b"secret" not in (fitter.store.folder / "memory.sqlite").read_bytes()
