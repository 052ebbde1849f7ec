"""Nothing is reported for long after it has gone or been swapped, and strangers stay nameless."""

from itertools import count

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from robot_tral import AnswerError, Memory
from robot_tral.sources import demo_objects
from support import events, write_video

WALL = "#d9d4c7"


def on_the_wall(sprite, size=(320, 320)):
    picture = Image.new("RGB", size, WALL)
    sprite.thumbnail((size[0] - 60, size[1] - 60))
    picture.paste(sprite, ((size[0] - sprite.width) // 2, (size[1] - sprite.height) // 2), sprite)
    return picture


def bottle(word):
    """Bottles that differ only in the word on their label."""
    picture = on_the_wall(demo_objects.milk_bottle(), (480, 480))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((165, 230, 315, 350), "white")
    pen.text((240, 290), word.upper(), "black", ImageFont.load_default(34), "mm", stroke_width=1)
    return picture


def shelf(*words):
    picture = Image.new("RGB", (960, 480), WALL)
    for index, word in enumerate(words):
        picture.paste(bottle(word), (480 * index, 0))
    return picture


def teach_both_bottles(robot):
    both = shelf("milk", "bleach")
    teaching = robot.teach("t", objects="milk,bleach", source=both, budget=9)
    for question in teaching:
        name = "milk" if question.box.x1 < 480 else "bleach"
        teaching.answer(name if question.box.y2 - question.box.y1 > 300 else "b")


def names(objects):
    return [found.name for found in objects]


def test_a_swapped_bottle_gets_its_own_name(robot, tmp_path):
    teach_both_bottles(robot)
    milk, bleach = shelf("milk"), shelf("bleach")
    video = write_video(tmp_path / "swap.mp4", [milk] * 5 + [bleach] * 15, 5)
    reported = [names(result.objects) for result in robot.find(source=video)]
    assert reported[:5] + reported[13:] == [["milk"]] * 5 + [["bleach"]] * 7
    expected = [["milk"], ["bleach"]]
    assert [names(result.objects) for result in robot.find(source=[milk, bleach])] == expected
    assert [names(robot.find_in(picture)) for picture in (milk, bleach)] == expected


@pytest.mark.parametrize("budget", [5, None])
def test_a_look_alike_of_an_earlier_answer_is_asked_about(robot, budget):
    for name in ("milk", "bleach"):
        teaching = robot.teach("t", objects="milk,bleach", source=bottle(name), budget=budget)
        for question in teaching:
            teaching.answer(name if question.box.y2 - question.box.y1 > 300 else "b")
    assert {known.name for known in robot.contents().classes} == {"milk", "bleach"}
    assert list(robot.teach("t", source=bottle("bleach"), budget=budget)) == []


def test_a_bottle_that_is_swapped_while_teaching_is_asked_about(robot):
    pictures = [bottle("milk"), bottle("bleach")]
    teaching = robot.teach("t", objects="milk,bleach", source=pictures, budget=9)
    for question in teaching:
        name = ("milk", "bleach")[int(question.frame[-1])]
        teaching.answer(name if question.box.y2 - question.box.y1 > 300 else "b")
    assert {known.name for known in robot.contents().classes} == {"milk", "bleach"}


@pytest.mark.parametrize(("brightness", "opacity"), [(0.05, 1), (1, 0.08)])
def test_an_object_that_has_gone_is_not_reported(robot, tmp_path, brightness, opacity):
    full = on_the_wall(demo_objects.mug(), (480, 480))
    empty = Image.new("RGB", full.size, WALL)
    for picture in (full, empty):  # Two dark tiles, so that the scene is plainly the same one.
        picture.paste("black", (30, 30, 190, 110))
        picture.paste("black", (260, 380, 450, 450))
    pictures = [Image.blend(empty, full, opacity)] * 5 + [empty] * 15
    pictures = [picture.point(lambda level: level * brightness) for picture in pictures]
    results = robot.find("mug", source=write_video(tmp_path / "a.mp4", pictures, 5))
    is_found = [bool(result.objects) for result in results]
    assert is_found[:5] + is_found[13:] == [True] * 5 + [False] * 7


@pytest.mark.parametrize("classes", [("mug", "apple"), ("part 7", "part 8")])
def test_examples_alone_name_no_stranger_and_no_blank_frame(robot, tmp_path, classes):
    def view(draw, angle):
        return on_the_wall(draw().rotate(angle, expand=True))

    def named(pictures):
        return [names(result.objects) for result in robot.find(source=pictures, whole_frame=True)]

    taught = dict(zip(classes, (demo_objects.mug, demo_objects.apple), strict=True))
    for name, draw in taught.items():
        (tmp_path / "taught" / name).mkdir(parents=True)
        for angle in (-20, 0, 20):
            view(draw, angle).save(tmp_path / "taught" / name / f"{angle}.png")
    with Memory() as memory:
        memory.merge(tmp_path / "taught")
    others = (demo_objects.cereal_box, demo_objects.bowl, demo_objects.spoon, demo_objects.banana)
    noise = np.random.default_rng(0).integers(0, 12, (240, 320, 3), np.uint8)
    blanks = [
        noise,
        *(Image.new("RGB", (320, 240), colour) for colour in ("black", "white", "red")),
    ]
    assert named([*(view(draw, 10) for draw in others), *blanks]) == [[]] * 8
    assert named([view(draw, 30) for draw in taught.values()]) == [[name] for name in classes]


def test_show_needs_something_new_in_view(robot, demo):
    held = demo[0].copy()
    held.paste(demo[11].crop((325, 135, 465, 280)), (255, 150))
    in_view = [demo[0]]
    teaching = robot.teach("t", objects="bowl", source=(in_view[0] for _ in count()), budget=1)

    def show(picture, name):
        in_view[0] = picture
        return teaching.show(name)[1].box

    def refuses(*pictures):
        for picture in pictures:
            with pytest.raises(AnswerError, match="Nothing new is held up"):
                show(picture, "my marker")

    next(questions := iter(teaching))
    refuses(demo[0], demo[0].point(lambda level: level * 0.6), demo[4], demo[11].rotate(180))
    assert 240 < show(held, "my mgu").x1 < 280
    teaching.answer("u")
    assert 240 < show(held, "my mug").x1 < 280
    refuses(held, demo[0])
    questions.close()
    assert [known.name for known in robot.contents().classes] == ["my mug"]


def test_a_task_remembers_its_mode(robot, crops):
    def boxes(*options):
        (frame,) = events("find", "--source", crops / "bowl/0.png", *options)
        return [found["box"] for found in frame["objects"]]

    whole = [0, 0, *Image.open(crops / "bowl/0.png").size]
    teaching = robot.teach("t", objects="bowl", source=crops / "bowl", whole_frame=True, budget=1)
    for _ in teaching:
        teaching.answer("bowl")
    assert boxes() == [whole]
    assert [q.text for q in robot.teach("t", source=crops / "milk/0.png", budget=1)] == [
        "What is in this picture? A wild guess: bowl."
    ]
    assert whole not in boxes("--no-whole-frame")
