"""Folders of pictures, which are read with a picture on each core, and imports, which embed."""

import shutil

import pytest

from robot_tral import Memory, Progress, Robot
from support import BREAKFAST, events, refusal, robot_tral


def reports(results):
    return [[(found.name, found.box) for found in each if found.name] for each in results]


def test_scenes_give_the_same_in_a_folder_as_alone(models, demo, tmp_path):
    pictures = [demo[0], demo[-1].rotate(180), demo[0].crop((0, 0, 400, 480)), demo[-1]]
    with Robot(threads=2) as robot:
        together = [result.objects for result in robot.find(*BREAKFAST, source=pictures)]
        alone = [robot.find_in(picture, *BREAKFAST, include_rejected=True) for picture in pictures]
    assert reports(together) == reports(alone)
    assert {name for name, _ in reports(together)[0]} >= {"bowl", "spoon"}


def test_whole_photos_keep_their_full_size_and_their_confidence(models, demo, crops, tmp_path):
    folder = shutil.copytree(crops, tmp_path / "photos")
    demo[0].crop((190, 290, 390, 430)).resize((2000, 1400)).save(folder / "bowl/large.jpg")
    with Robot(threads=2) as robot:
        teaching = robot.teach("t", objects="bowl,milk", source=folder, whole_frame=True, budget=30)
        boxes = {}
        for question in teaching:
            boxes[question.frame] = question.box
            teaching.answer(question.frame.split("/")[-2])
        assert boxes[str(folder / "bowl/large.jpg")] == (0, 0, 2000, 1400)
        plain, listed = (
            [
                each
                for r in robot.find(source=folder, include_rejected=everything)
                for each in r.objects
            ]
            for everything in (False, True)
        )
    accepted = [each for each in listed if each.name]
    assert (
        [each.name for each in plain]
        == [each.name for each in accepted]
        == ["bowl"] * 5 + ["milk"] * 4
    )
    assert [each.confidence for each in plain] == pytest.approx(
        [e.confidence for e in accepted], abs=1e-4
    )


def test_a_wait_on_a_folder_does_not_read_past_its_time(models, demo):
    with Robot(threads=2) as robot:
        assert len(list(robot.find("bowl", source=demo[:6], timeout=0.05))) == 1


def test_an_import_embeds_and_goes_on_where_it_was_stopped(models, crops):
    class Impatient(Progress):
        def step(self, label, done, total):
            if label.startswith("Embedding"):
                raise KeyboardInterrupt

    with Memory() as memory:
        memory.merge(crops, whole_frame=True)
    with pytest.raises(KeyboardInterrupt), Robot(progress=Impatient(), threads=2) as robot:
        robot.prepare()
    assert "pictures: 12/12" in robot_tral("memory", "import", crops, "--whole-frame").stderr
    found = robot_tral("find", "--source", crops / "bowl/0.png")
    assert "Embedding" not in found.stderr
    assert "bowl" in found.stdout.rpartition(": ")[2]


def test_an_import_never_changes_a_tasks_mode(crops):
    assert "no bundle" in robot_tral("memory", "import", crops).stderr
    assert (
        "stays a task for scenes" in robot_tral("memory", "import", crops, "--whole-frame").stderr
    )
    assert not events("memory", "list")[0]["tasks"][0]["whole_frame"]


def test_more_photos_of_a_tasks_objects_leave_its_list_alone(robot, crops, tmp_path):
    robot.teach("t", objects=BREAKFAST, budget=0)
    shutil.copytree(crops / "milk", tmp_path / "more/Milk")
    with Memory() as memory:
        assert not memory.merge(tmp_path / "more", task="t").conflicts
        assert memory.contents().tasks[0].objects == BREAKFAST
        assert {each.name for each in memory.examples()} == {"milk"}
        assert not memory.merge(crops, task="t").conflicts
        assert "apple" in memory.contents().tasks[0].objects


def test_an_import_is_kept_when_the_bundle_is_damaged(crops, tmp_path):
    (tmp_path / "manifest.json").write_text("{")
    done = robot_tral("memory", "import", crops, "--models", tmp_path)
    assert "The answers are saved" in done.stderr
    assert events("memory", "list")[0]["answers"] == 20
    robot_tral("memory", "export", tmp_path / "lesson")
    assert "--whole-frame" in refusal("memory", "import", tmp_path / "lesson", "--whole-frame")
