"""Teaching by pointing and from photos: `@`, `memory add`, and the same in Python."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from robot_tral import AnswerError, Memory, Robot
from robot_tral.questions.answers import Answer, Reply
from robot_tral.teaching.commands import Point, parse_line
from robot_tral.teaching.pointing import checked_place
from support import BOXES, BREAKFAST, events, name_at, refusal, robot_tral

MUG = (332, 145, 460, 260)  # In the demo's last frame.


def centre(name):
    x1, y1, x2, y2 = BOXES[name]
    return (x1 + x2) // 2, (y1 + y2) // 2


@pytest.mark.parametrize(
    ("line", "place", "name"),
    [
        ("@10,20 bowl", (10, 20), "bowl"),
        ("@ 10, 20: a Bowl", (10, 20), "Bowl"),
        ("@(10.4, 20) is bowl", (10, 20), "bowl"),
        ("@10 20 bowl", (10, 20), "bowl"),
        ("@[1;2;30;40] part 7", (1, 2, 30, 40), "part 7"),
        ("@10,20 3 mm bolt", (10, 20), "3 mm bolt"),
    ],
)
def test_places_as_people_type_them(line, place, name):
    assert parse_line(line, BREAKFAST, 0) == Point(place, Answer(Reply.NAME, name))


@pytest.mark.parametrize(
    "line", ["@", "@bowl", "@10 bowl", "@10,20", "@1,2,3 bowl", "@1,2,3,4,5 a"]
)
def test_a_malformed_place_is_never_taken_for_a_name(line):
    with pytest.raises(AnswerError, match="x,y"):
        parse_line(line, BREAKFAST, 0)


@given(st.tuples(*[st.integers(-100, 800)] * 4))
def test_a_drawn_box_is_refused_or_lies_in_the_picture(place):
    try:
        x1, y1, x2, y2 = checked_place(place, (640, 480))
    except AnswerError as error:
        assert "640x480" in str(error)
    else:
        assert 0 <= x1 < x2 <= 640
        assert 0 <= y1 < y2 <= 480
        assert checked_place((*place[2:], *place[:2]), (640, 480)) == (x1, y1, x2, y2)


def test_pointing_costs_no_question_and_what_was_pointed_at_is_not_asked_about(robot, demo):
    teaching = robot.teach("t", objects=BREAKFAST, source=demo[0], budget=9)
    questions = iter(teaching)
    first = next(questions)
    asked, pointed = name_at(first.box), [name for name in BREAKFAST if name != name_at(first.box)]
    for name in (*pointed, pointed[-1]):
        outcome = teaching.point(centre(name), name)
        assert name_at(outcome.example.box) == name
    assert (teaching.answers, teaching.question, teaching.asked) == (3, first, 1)

    assert teaching.undo(outcome.step).example.name == pointed[-1]
    assert (teaching.answers, teaching.question) == (2, first), "a double tap is one answer"
    with pytest.raises(AnswerError, match="no longer"):
        teaching.undo(outcome.step)
    teaching.point(BOXES[asked], asked)
    assert (teaching.question, teaching.asked) == (None, 0)
    later = [name_at(question.box) for question in questions]
    assert set(later) & set(BREAKFAST) == {pointed[-1]}


def test_a_wrong_report_is_corrected_and_a_faulty_place_saves_nothing(robot, demo):
    teaching = robot.teach("t", objects="bowl,apple", budget=0)
    assert "apple" in [found.name for found in robot.find_in(demo[0])]
    for place, line in (((700, 10), "bowl"), ((5, 5, 6, 90), "bowl"), (centre("bowl"), "y")):
        with pytest.raises(AnswerError):
            teaching.point(place, line, demo[0])
    assert teaching.answers == 0
    teaching.point(centre("apple"), "x", demo[0])
    assert [found.name for found in robot.find_in(demo[1])] == ["bowl"]


def test_undo_gives_its_question_back_in_json(models, table):
    typed = "@570,235 x\ny\nu\ny\ny\n"
    options = ("--objects", "bowl,spoon", "--source", table, "--budget", 2)
    stream = events("run", "--task", "t", *options, typed=typed)
    assert [event["number"] for event in stream if "number" in event] == [1, 1, 2, 1, 2]
    assert name_at(stream[2]["box"]) == "apple"
    assert stream[-1] == {"event": "done", "answers": 3, "asked": 2}


def test_a_rotated_phone_photo_teaches_and_its_box_is_shown(models, memory, demo, tmp_path):
    upright = demo[11].crop((285, 95, 505, 320)).resize((2200, 2250))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(photo := tmp_path / "IMG 1.JPG", exif=exif)
    (added,) = events("memory", "add", "Sam's mug", photo, photo, "--task", "tea")
    (example,) = added["examples"]
    assert example["box"] == pytest.approx([470, 500, 1750, 1640], abs=100)
    assert (added["task"], added["answers"]) == ("tea", 1)

    demo[0].save(table := tmp_path / "table.png")
    said = robot_tral("memory", "add", "part 7", table, "--box", "530,190,615,283").stdout
    assert "took the box 530,190,615,283" in said
    assert 'of "part 7" to "tea"' in said
    for _ in ("as cached", "from the stored pictures"):
        with Robot() as robot:
            (mug,) = robot.find_in(demo[11], "Sam's mug")
            assert mug.box == pytest.approx(MUG, abs=15)
            assert [name_at(found.box) for found in robot.find_in(demo[0])] == ["apple"]
        (memory / "cache.sqlite").unlink()
    with Memory() as own, Memory(tmp_path / "other") as other:
        own.export(tmp_path / "lesson")
        other.merge(tmp_path / "lesson")
        assert other.examples() == own.examples()


def test_one_bad_photo_stops_all(models, table, tmp_path):
    (notes := tmp_path / "notes.jpg").write_text("no picture")
    assert "notes.jpg" in refusal("memory", "add", "bowl", table, notes)
    assert "640x480" in refusal("memory", "add", "bowl", table, "--box", "700,0,900,90")
    assert "x1,y1,x2,y2" in refusal("memory", "add", "bowl", table, "--box", "1,2,3")
    assert "answer key" in refusal("memory", "add", "x", table)
    assert events("memory", "list")[0]["tasks"] == []
