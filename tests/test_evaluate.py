import csv
import json
import pickle
import shutil
import sys
import tarfile

import numpy as np
import pytest
from PIL import Image

from robot_tral import Box, EvaluationError
from robot_tral.engines.onnx_runtime import CpuEngine
from robot_tral.evaluation import Item, Label, evaluate, load_dataset, metrics
from robot_tral.evaluation.results import interval
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.imaging import read_picture
from support import BOXES, ROOT, events, refusal, robot_tral


@pytest.fixture
def folders(crops, tmp_path):
    for picture in crops.glob("*/*"):
        split = "Val" if picture.stem == "1" else "Train"
        name = picture.parent.name.replace("apple", "=apple")
        (tmp_path / "set" / split / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(picture, tmp_path / "set" / split / name)
    (tmp_path / "set/tasks.json").write_text('[["=apple", "Bowls"], ["milk", "spoon"]]')
    return tmp_path / "set"


@pytest.fixture
def coco(table, tmp_path):
    shutil.copy(table, tmp_path)
    content = {
        "images": [{"id": 1, "file_name": table.name}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(BOXES)],
        "annotations": [
            {"image_id": 1, "category_id": number, "bbox": [x1, y1, x2 - x1, y2 - y1], "iscrowd": 0}
            for number, (x1, y1, x2, y2) in enumerate(BOXES.values())
        ],
    }
    (tmp_path / "boxes.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return tmp_path / "boxes.json"


def test_table_csv_and_plot(models, folders, tmp_path):
    options = (
        "--strategies",
        "default,uncertainty",
        "--heads",
        "default,linear-resnet",
        "--seeds",
        2,
    )
    table = robot_tral(
        "evaluate", folders, *options, "--budgets", "2,6,auto", "--save", tmp_path / "out"
    ).stdout
    assert all(word in table for word in ("zero-shot", "whole pool", "±", "(auto)"))
    with (tmp_path / "out/scores.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == "naming"]
    assert len(rows) == 2 * (2 + 2 * 2 * 3 * 2)
    assert rows[0]["task"] == "'=apple, Bowls"
    assert Image.open(tmp_path / "out/curves.png").width > 900
    assert events("memory", "list")[0]["answers"] == 0


def test_coco_boxes_and_false_alarms(models, coco, demo, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    demo[0].point(lambda level: level * 0.9).save(elsewhere / "bowl and spoon.png")
    demo[0].crop((480, 100, 640, 300)).save(elsewhere / "apple.png")
    options = (coco, "--test", coco, "--objects", "bowl,spoon", "--budgets", 5, "--seeds", 1)
    (output,) = events("evaluate", *options, "--elsewhere", elsewhere)
    means = {(r["metric"], r["mean"]) for r in output["results"] if r["strategy"] == "default"}
    assert {("ap50", 1), ("precision", 1), ("recall", 1), ("false_alarms", 2 / 2)} <= means
    assert "is no folder" in refusal("evaluate", *options, "--elsewhere", tmp_path / "none")


def test_a_second_run_is_the_same_and_runs_no_model(models, folders, monkeypatch):
    options = {"heads": ["default", "fitted-descriptions"], "budgets": [3], "seeds": 1}
    first = evaluate(folders, **options)
    monkeypatch.delattr(CpuEngine, "run")
    assert evaluate(folders, **options) == first


def test_a_strategy_sees_no_label_that_it_did_not_ask_for(models, folders):
    seen = []

    def first_open(situation):
        seen.append((situation.asked, situation.head.examples))
        return situation.is_open

    evaluate(folders, strategies={"mine": first_open}, budgets=[4], seeds=1)
    assert (
        [len(examples) for _, examples in seen] == [asked for asked, _ in seen] == [0, 1, 2, 3] * 2
    )
    assert all(example.frame.isdecimal() for _, examples in seen for example in examples)


def test_the_strategy_example(models, folders):
    output = robot_tral(ROOT / "examples/own_strategy.py", folders, program=[sys.executable]).stdout
    assert [float(line.split()[1]) > 0.7 for line in output.splitlines()] == [True, True]


def test_the_fully_trained_resnet_learns(models, folders):
    for path in folders.glob("*/*/*.png"):
        Image.open(path).resize((64, 64)).save(path)
    options = ("--heads", "full-resnet", "--strategies", "random", "--objects", "milk,bowl,=apple")
    both = (folders / "Train", "--test", folders / "Train")  # Nine pictures teach it little more.
    (output,) = events("evaluate", *both, *options, "--budgets", "0,14", "--seeds", 1)
    naming = [r["mean"] for r in output["results"] if r["metric"] == "naming" and r["head"]]
    assert naming[0] == pytest.approx(1 / 3)
    assert naming[1] > 0.85


@pytest.mark.parametrize("version", ["python", "binary"])
def test_cifar_10_as_published(tmp_path, version):
    pictures = np.random.default_rng(0).integers(0, 256, (10, 32, 32, 3), np.uint8)
    rows = pictures.transpose(0, 3, 1, 2).reshape(10, -1)
    folder = tmp_path / f"cifar-10-batches-{'py' if version == 'python' else 'bin'}"
    folder.mkdir()
    for name in ("data_batch_1", "data_batch_2", "test_batch"):
        if version == "python":
            (folder / name).write_bytes(pickle.dumps({b"labels": [*range(10)], b"data": rows}, 3))
        else:
            (folder / f"{name}.bin").write_bytes(
                np.c_[np.arange(10, dtype=np.uint8), rows].tobytes()
            )
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name)
    for path in (folder, tmp_path / "cifar.tar.gz"):
        dataset = load_dataset(path)
        assert (len(dataset.pool), len(dataset.test), len(dataset.tasks[0])) == (20, 10, 5)
        assert dataset.test[3].labels == (Label("cat"),)
        assert np.array_equal(read_picture(dataset.test[3].picture), pictures[3])


def test_a_pickle_runs_nothing(tmp_path):
    (tmp_path / "data_batch_1").write_bytes(f"cos\nmkdir\n(V{tmp_path}/made\ntR.".encode())
    with pytest.raises(EvaluationError, match="not CIFAR-10"):
        load_dataset(tmp_path)
    assert not (tmp_path / "made").exists()


def test_bad_input_is_explained(models, folders, coco):
    coco.write_text('{"images": []}')
    for arguments, cause in [
        ((folders / "none",), "does not exist"),
        ((folders / "Val/milk",), "no labels"),
        ((coco,), "annotations"),
        ((folders, "--objects", "milk,fork"), '"fork"'),
        ((folders, "--budgets", "ten"), "not a budget"),
        ((folders, "--error-rate", 10), "0.1 for 10%"),
        ((folders, "--heads", "deep"), "full-resnet"),
        ((folders, "--seed", 2), "--seed is only for shapes"),
        (("shapes", "--error-rate", 0.1), "--error-rate is only for a data set"),
    ]:
        assert cause in refusal("evaluate", *arguments)


def test_the_teacher_errs_as_often_as_told():
    teacher, box = SimulatedTeacher(["cup", "bowl"], 0.1), Box(0, 0, 9, 9)
    answers = [teacher.answer(Item(str(n), b"", (Label("Cups"),)), box).name for n in range(2000)]
    assert answers.count("cup") == pytest.approx(1800, abs=40)
    assert set(answers) == {"cup", "bowl", None}


def test_metrics_on_worked_examples():
    truth, best = np.array([0, 0, 1, 2, 2]), np.array([0, 1, 1, 0, 0])
    assert metrics.naming_accuracy(truth, best, 2) == 0.75
    assert (
        metrics.open_accuracy(truth, best, np.array([1, 1, 0, 0, 1], bool), 2) == (0.25 + 0.5) / 2
    )
    found = [("a", (0, 0, 9, 9)), ("a", (0, 0, 10, 10)), ("b", (0, 0, 10, 10))]
    is_right = metrics.match_boxes(found, dict.fromkeys("abc", np.array([[0, 0, 10, 10]])))
    assert metrics.average_precision(is_right, 3) == pytest.approx((1 + 2 / 3) / 3)
    assert metrics.calibration_error(np.full(4, 0.95), np.array([1, 1, 1, 0])) == pytest.approx(0.2)
    assert interval([1, 2, 3]) == pytest.approx(2.484, abs=0.001)
    assert interval([*range(10)]) == pytest.approx(2.166, abs=0.01)
