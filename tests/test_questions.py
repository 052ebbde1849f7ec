"""Questions in context: the words, the paper's experiment, and colour and shape words."""

import re
from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from context_questions import on_labelled_boxes
from robot_tral import AnswerError
from robot_tral.evaluation.shapes import person
from robot_tral.evaluation.shapes.asking import least_questions
from robot_tral.evaluation.shapes.reader import Seen, read_reference
from robot_tral.evaluation.shapes.world import Shape, World, random_world
from robot_tral.questions.context import Scene, Thing, unambiguity, utility
from support import BOXES, BREAKFAST, events, name_at, with_two_mugs


def around(x, y, half=0.04):
    return (x - half, y - half, x + half, y + half)


def test_the_least_context_that_singles_it_out():
    bowl, left, far_left = Thing(around(0.6, 0.5), "bowl"), around(0.45, 0.5), around(0.38, 0.7)

    def words(*things):
        return Scene([*things, bowl]).clearest(0).words

    assert words(Thing(left)) == "the object to the left of the bowl"
    assert words(Thing(left), Thing(far_left)) == "the object just to the left of the bowl"
    assert words(Thing(left, colour="red"), Thing(far_left)) == "the red object"
    assert words(Thing(around(0.1, 0.1)), Thing(left)) == "the object in the top left of the scene"


def test_utility_is_gain_times_unambiguity_with_confusion_breaking_ties():
    assert [round(unambiguity(fits), 2) for fits in (1, 2, 3)] == [1, 0.61, 0.37]
    scene = Scene(
        [Thing(around(0.1, 0.1)), Thing(around(0.3, 0.1), "star"), Thing(around(0.1, 0.9))]
    )
    ranked = sorted(scene.references(0), key=lambda reference: utility(3, reference), reverse=True)
    assert ranked[0].words == "the object just to the left of the star"
    assert (ranked[-1].fits, utility(3, ranked[-1])[0]) == (2, 3 * unambiguity(2))


PLACES = st.floats(0.05, 0.95)


@given(
    st.lists(
        st.tuples(PLACES, PLACES, st.floats(0.01, 0.2), st.booleans()), min_size=1, max_size=12
    )
)
def test_a_reader_picks_the_meant_object(layout):
    seen = [Seen(around(*row[:3]), f"thing {n}") for n, row in enumerate(layout)]
    things = [Thing(s.box, s.name if row[3] else None) for s, row in zip(seen, layout, strict=True)]
    reference = Scene(things, 4 / 3).clearest(0)
    assert reference.fits > 1 or read_reference(reference.words, seen, 4 / 3) == [0]


@pytest.mark.parametrize("name", ["one-home", "many-homes", "tabletop"])
def test_real_scenes_can_be_put_into_words(data, name):
    tally = on_labelled_boxes(data / name)
    assert tally["wrong"] == 0
    assert tally["right"] >= 0.85 * tally.total(), "the others are outlined"


def test_the_simulated_person_cannot_answer_an_ambiguous_question():
    world = World((Shape("red", "star", 0.1, 0.1), Shape("red", "heart", 0.2, 0.2)), frozenset())
    corner = "the object in the top left of the scene?"
    assert person.answer(f"What is {corner}", world) is None
    assert person.answer(f"What colour is {corner}", world) == "red"
    assert person.answer("What shape is the object above the red heart?", world) == "star"


@given(st.integers(0, 1000))
def test_the_lower_bound_against_brute_force(seed):
    world = World(random_world(Random(seed)).objects[:7], frozenset(["red", "star"]))
    covers = (
        count
        for count in range(8)
        for chosen in combinations(world.objects, count)
        if world.known.union(*(shape.features for shape in chosen)) >= world.features
    )
    assert least_questions(world, world.known) == next(covers)


def test_the_papers_experiment(tmp_path):
    (output,) = events("evaluate", "shapes", "--scenes", 12, "--save", tmp_path)
    questions = output["questions"]
    assert questions["lower-bound"] <= questions["planned"] <= 1.03 * questions["lower-bound"]
    assert questions["planned"] < questions["unambiguity"]
    assert questions["utility"] < min(questions["information-gain"], questions["random"])
    assert all(Image.open(tmp_path / name).width > 400 for name in ("scene.png", "curves.png"))


@pytest.mark.parametrize("facing", [False, True])
def test_the_robots_words_lead_to_the_object(robot, demo, facing):
    scene = [
        Seen(
            (
                1 - x2 / 640 if facing else x1 / 640,
                y1 / 480,
                1 - x1 / 640 if facing else x2 / 640,
                y2 / 480,
            ),
            name,
        )
        for name, (x1, y1, x2, y2) in BOXES.items()
    ]
    teaching = robot.teach("t", objects=BREAKFAST, source=demo[0], budget=5, facing=facing)
    texts = []
    for question in teaching:
        texts.append(question.text)
        (meant,) = read_reference(re.search(r"hat is (.*)\?", question.text)[1], scene, 4 / 3)
        assert scene[meant].name == name_at(question.box)
        teaching.answer(scene[meant].name)
    assert any(re.search("(of|above|below) the (bowl|milk|cereal|spoon)", text) for text in texts)
    assert any(text.startswith("As you face me") for text in texts) == facing


def test_an_object_that_has_left_the_view_is_shown_and_not_asked_about_on_its_return(robot, demo):
    wall = Image.new("RGB", (640, 480), "grey")
    frames = iter([demo[0], *[wall] * 5, demo[0].point(lambda level: level * 0.95), wall])
    teaching, asked = robot.teach("t", objects=BREAKFAST, source=frames, budget=9), []
    for question in teaching:
        asked.append(question)
        teaching.answer("s" if len(asked) % 2 else name_at(question.box))
    assert sorted(name_at(question.box) for question in asked) == sorted(BOXES)
    assert [question.in_view for question in asked] == [True, False, False, False, False]
    assert asked[1].text.startswith("I saw this earlier. What is the outlined object?")


def test_colour_words_are_asked_for_where_they_help_and_then_found(robot, demo):
    def is_a_mug(box):
        return box.x1 > 300 and box.y2 < 280

    def colour_of(box):
        return "Plum" if box.y1 < 125 else "it's green"

    scene = with_two_mugs(demo, 11, 330)
    teaching, words = (
        robot.teach("t", objects="mug", source=scene, budget=20, ask="colour,shape"),
        [],
    )
    for question in teaching:
        if question.kind == "object":
            teaching.answer("mug" if is_a_mug(question.box) else "x")
            continue
        assert question.text.startswith("What colour is the")
        with pytest.raises(AnswerError):
            teaching.answer("y")
        words.append(teaching.answer(colour_of(question.box)).example.name)
    assert sorted(words) == ["green", "plum"]
    assert [known.name for known in robot.contents().classes] == ["mug"]

    darker = with_two_mugs(demo, 10, 363).point(lambda level: level * 0.85)
    assert len(robot.find_in(darker, "mug")) == 2
    (plum,), (green,) = (robot.find_in(darker, name) for name in ("plum mugs", "Green mug"))
    assert (plum.name, plum.colour, green.colour) == ("mug", "plum", "green")
    assert plum.box.y1 < green.box.y1
    assert robot.find_in(darker, "plum coffee mug") == (plum,)


def test_an_objects_colour_is_asked_for_once_even_if_it_is_skipped_and_seen_again(robot, demo):
    wall = Image.new("RGB", (640, 480), "grey")
    scenes = [with_two_mugs(demo, 11, 330), wall, with_two_mugs(demo, 10, 363).rotate(8)]
    teaching = robot.teach("t", objects="mug", source=scenes, budget=20, ask="colour")
    is_upper = []
    for question in teaching:
        assert "earlier" not in question.text
        if question.kind == "object":
            teaching.answer("mug" if question.box.x1 > 300 and question.box.y2 < 290 else "x")
        else:
            is_upper.append(question.box.y1 < 105)
    assert is_upper
    assert len(is_upper) == len(set(is_upper))


def test_shape_words_tell_apart_what_colour_cannot(robot, demo):
    scene, milk = demo[0].copy(), demo[0].crop((350, 30, 465, 280))
    scene.paste(milk.resize((200, 150)), (0, 310))
    teaching = robot.teach("t", objects="milk", source=scene, budget=20, ask="shape")
    for question in teaching:
        is_squat = question.box.x2 < 205 and question.box.y1 > 300
        if question.kind == "shape":
            teaching.answer("squat" if is_squat else "tall")
        else:
            teaching.answer("milk" if is_squat or name_at(question.box) == "milk" else "x")
    assert [name_at(found.box) for found in robot.find_in(scene, "tall milk")] == ["milk"]


def test_volunteering_and_changing_the_task_cost_no_question(models, table):
    typed = "/add fork, knife\n/drop Knives\n#9 pear\n#1 +pear\n/dance\nq\n"
    stream = events("run", "--task", "t", "--objects", "bowl", "--source", table, typed=typed)
    questions = [event for event in stream if event["event"] == "question"]
    assert {question["number"] for question in questions} == {1}
    assert [event["event"] for event in stream if event not in questions] == (
        ["plan", "plan", "plan", "error", "saved", "error", "report", "done"]
    )
    (listed,) = events("memory", "list", "--examples")
    assert listed["tasks"][0]["objects"] == ["bowl", "fork", "pear"]
    assert listed["examples"][0]["box"] == questions[0]["others"][0]["box"]


def test_an_object_that_is_held_up_is_learned(robot, demo):
    held = demo[0].copy()
    held.paste(demo[11].crop((325, 135, 465, 280)), (255, 150))
    teaching = robot.teach("t", objects="bowl", source=iter([demo[0], held]), budget=1)
    for _ in teaching:
        outcome, shown = teaching.show("Sam's mug")
    assert np.allclose(shown.box, (260, 155, 390, 290), atol=25)
    assert outcome.example.joined_task
    assert robot.find_in(demo[11], "Sam's mug")[0].box.x1 > 300
