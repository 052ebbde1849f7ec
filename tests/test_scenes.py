"""Finding a person's own objects, and nothing else, with the real models on drawn scenes."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageFilter

from robot_tral import Robot
from robot_tral.boxes import iou
from robot_tral.sources import demo_objects
from support import BOXES, BREAKFAST, Notes, events, name_at, robot_tral, write_video
from teacher import teach

CHANNELS = {"green": (0, 1, 2), "red": (1, 0, 0), "blue": (0, 2, 1), "yellow": (1, 1, 0)}
SAMS = "Sam's mug"


def table_with(*mugs, size=130, turn=0):
    """A table with an apple and a bowl, and each mug's box by colour. Mugs stand from the left."""
    grain = np.random.default_rng(turn).integers(215, 256, (120, 6, 1)) * (0.62, 0.5, 0.38)
    picture = Image.fromarray(grain.astype(np.uint8)).resize((640, 480), Image.BICUBIC)
    picture.paste("#d9d4c7", (0, 0, 640, 120))
    for draw, corner in ((demo_objects.apple, (500, 340)), (demo_objects.bowl, (90, 340))):
        sprite = draw().reduce(2)
        picture.paste(sprite, corner, sprite)
    boxes = {}
    for place, colour in enumerate(mugs):
        *bands, alpha = demo_objects.mug().resize((size, size * 9 // 10)).split()
        sprite = Image.merge("RGBA", [*(bands[each] for each in CHANNELS[colour]), alpha])
        if turn:
            sprite = sprite.transpose(Image.FLIP_LEFT_RIGHT).rotate(turn, Image.BICUBIC, True)
            sprite = sprite.crop(sprite.getbbox())
        x, y = 40 + 200 * place, 140
        picture.paste(sprite, (x, y), sprite)
        boxes[colour] = (x, y, x + sprite.width, y + sprite.height)
    return picture, boxes


def colour_at(boxes, box):
    return next((c for c, own in boxes.items() if iou(np.array([own]), np.array([box])) > 0.5), "")


def teach_red(robot, scenes, objects=SAMS, **options):
    """Returns the teaching, and the colours of the mugs that were asked about."""
    teaching = robot.teach("t", objects=objects, source=[each for each, _ in scenes], **options)
    asked = []
    for question in teaching:
        boxes = scenes[int(question.frame.split("#")[1])][1]
        asked.append(colour_at(boxes, question.box))
        teaching.answer(SAMS if asked[-1] == "red" else "x")
    return teaching, list(filter(None, asked))


def reported(robot, scene, *names):
    picture, boxes = scene
    return {colour_at(boxes, found.box): found.name for found in robot.find_in(picture, *names)}


def test_a_particular_mug_is_told_from_its_look_alikes_and_is_a_mug_too(robot):
    teaching, _ = teach_red(robot, [table_with("red")])
    report = teaching.report()
    assert (report.known, report.levels) == ((), {SAMS: 1})
    assert report.needs == {SAMS: "Show me Sam's mug from another side, or next to another mug."}
    three = table_with("blue", "yellow", "red", size=115)
    assert reported(robot, three) == {"red": SAMS}
    assert reported(robot, three, "mug") == dict.fromkeys(three[1], "mug")
    assert reported(robot, three, "mug", SAMS) == {"blue": "mug", "yellow": "mug", "red": SAMS}
    teaching.set_scope(SAMS, "kind")
    assert len(reported(robot, three)) > 1


def test_it_is_known_after_another_side_and_another_mug(robot):
    scenes = [table_with("red"), table_with("blue", "red", turn=40)]
    teaching, asked = teach_red(robot, scenes)
    assert Counter(asked) == {"red": 2, "blue": 1}
    assert (teaching.report().known, teaching.report().needs) == ((SAMS,), {})
    assert reported(robot, table_with("green", "blue", "red", turn=10)) == {"red": SAMS}


def test_an_object_that_is_turned_before_the_camera_is_asked_about_again(robot, tmp_path):
    scenes = [table_with("red", turn=turn) for turn in (0, 0, 0, 40, 40, 40, 40)]
    video = write_video(tmp_path / "turned.mp4", [each for each, _ in scenes], rate=2)
    teaching = robot.teach("t", objects=SAMS, source=video)
    for question in teaching:
        teaching.answer(SAMS if any(colour_at(b, question.box) for _, b in scenes) else "x")
    assert teaching.head.is_member.sum() == 2
    assert teaching.report().needs == {SAMS: "Show me Sam's mug next to another mug."}


def test_the_console_and_json_say_what_is_needed(models, tmp_path):
    picture, boxes = table_with("red")
    picture.save(tmp_path / "mug.png")
    lesson = ("--task", "t", "--objects", SAMS, "--source", tmp_path / "mug.png")
    said = teach(lambda asked: SAMS if colour_at(boxes, asked["box"]) else "x", *lesson)
    assert list(said[-2]["needs"]) == [SAMS]
    shown = robot_tral("run", *lesson, typed="\nq\n").stdout
    assert "I know" not in shown
    assert "Show me Sam's mug from another side, or next to another mug." in shown


def test_words_alone_never_report_a_particular_object(models):
    with Robot(progress=(notes := Notes())) as robot:
        assert reported(robot, table_with("red"), SAMS) == {}
    assert any("without an example" in note for note in notes.messages)


@pytest.mark.parametrize("colour", ["blue", "red"])
def test_a_colour_word_must_fit(robot, colour):
    name = f"{colour} mug"
    assert reported(robot, table_with("green", "blue", "red"), name) == {colour: name}


def test_a_photo_teaches_finding_its_object_in_a_scene(models, demo, table, tmp_path):
    (folder := tmp_path / "photos" / "KX-7 spacer").mkdir(parents=True)
    demo[1].crop((320, 20, 430, 270)).save(folder / "0.jpg")
    robot_tral("memory", "import", folder.parent)
    (result,) = events("find", "--source", table)
    assert [(each["name"], name_at(each["box"])) for each in result["objects"]] == [
        ("KX-7 spacer", "milk")
    ]


def test_a_small_object_is_found_in_a_large_frame(robot, demo):
    frame = demo[0].crop((0, 280, 190, 480)).resize((3840, 2160)).filter(ImageFilter.BoxBlur(3))
    apple = demo_objects.apple().resize((70, 76))
    frame.paste(apple, (2500, 700), apple)
    (found,) = robot.find_in(frame, "apple")
    assert iou(np.array([found.box]), np.array([(2500, 700, 2570, 776)])) > 0.7


@pytest.mark.parametrize("corner", [(0, 0), (0, 448)])
def test_a_long_whole_frame_is_seen_to_its_ends(robot, demo, corner):
    frame = Image.new("RGB", (224, 672), "#8a6240")
    frame.paste(demo[0].crop((515, 175, 630, 290)).resize((224, 224)), corner)
    assert [each.name for each in robot.find_in(frame, "apple", "mug", whole_frame=True)] == [
        "apple"
    ]


def test_what_was_taught_in_colour_is_found_by_a_night_camera(robot, demo):
    teaching = robot.teach("t", objects=list(BOXES), source=demo[0])
    for question in teaching:
        teaching.answer(name_at(question.box) or "x")
    night = demo[0].convert("L").resize((600, 450)).resize((640, 480))
    assert {each.name: name_at(each.box) for each in robot.find_in(night)} == {n: n for n in BOXES}


def test_names_and_tracks_hold_through_a_pan(robot, demo, tmp_path):
    teaching = robot.teach("t", objects=BREAKFAST, source=demo[0])
    for question in teaching:
        teaching.answer(name_at(question.box) or "x")
    random = np.random.default_rng(0)
    wide = np.asarray(demo[0].resize((700, 525)))
    frames = [wide[20:500, x : x + 640] + random.normal(0, 3, (480, 640, 1)) for x in range(60)]
    pictures = [Image.fromarray(each.clip(0, 255).astype(np.uint8)) for each in frames]
    results = robot.find(*BREAKFAST, source=write_video(tmp_path / "pan.mp4", pictures))
    reports = Counter((each.name, each.track) for result in results for each in result.objects)
    assert len(reports) == len(BREAKFAST)
    assert min(reports.values()) >= 0.9 * len(frames)
