"""Data sets as tools export them and as people save them, for evaluating and importing."""

import io
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dataset_support import BOWL, CUP, NAMES, PICTURE, ROWS, SIZE, answers, coco, write, yolo
from robot_tral import EvaluationError, Memory, RobotTralError, SourceError
from robot_tral.evaluation import load_dataset
from robot_tral.imaging import read_picture
from support import Notes

YAML = "names: [cup, bowl]\n"
IMAGES_FIRST = yolo("images/train/a") | yolo("images/val/b")
SPLITS_FIRST = yolo("train/images/a") | yolo("valid/images/b")
ONE_YOLO = yolo("images/a") | {"classes.txt": NAMES}
LABEL_STUDIO = {"info": {"contributor": "Label Studio"}}
# In each, the picture a is for training and b is held out.
WITH_SPLITS = {
    "COCO of Roboflow": {
        "train/_annotations.coco.json": coco("a.jpg"),
        "train/a.jpg": PICTURE,
        "valid/_annotations.coco.json": coco("b.jpg"),
        "valid/b.jpg": PICTURE,
        "test/_annotations.coco.json": coco(),
        "README.roboflow.txt": "Exported on May 1, 2024",
    },
    "COCO of CVAT": {
        "annotations/instances_Train.json": coco("day/a.jpg"),
        "annotations/instances_Validation.json": coco("b.jpg"),
        "images/Train/day/a.jpg": PICTURE,
        "images/Validation/b.jpg": PICTURE,
    },
    "COCO of CVAT with its default subset": {
        "annotations/instances_default.json": coco("a.jpg"),
        "annotations/instances_Test.json": coco("b.jpg"),
        "images/default/a.jpg": PICTURE,
        "images/Test/b.jpg": PICTURE,
    },
    "YOLO of CVAT with its default subset": yolo("images/default/a")
    | yolo("images/val/b")
    | {"data.yaml": f"default: images/default\nval: images/val\n{YAML}"},
    "COCO 2017": {
        "annotations/instances_train2017.json": coco("a.jpg"),
        "annotations/instances_val2017.json": coco("b.jpg"),
        "annotations/captions_val2017.json": {"images": [], "annotations": [{"caption": "A cup"}]},
        "train2017/a.jpg": PICTURE,
        "val2017/b.jpg": PICTURE,
    },
    "COCO in one file": {
        "boxes.json": coco("train/a.jpg", "test/b.jpg"),
        "train/a.jpg": PICTURE,
        "test/b.jpg": PICTURE,
    },
    "COCO with a picture in both splits": {
        "train.json": coco("a.jpg"),
        "val.json": coco("a.jpg", "b.jpg"),
        "images/a.jpg": PICTURE,
        "images/b.jpg": PICTURE,
    },
    "YOLO of Ultralytics": IMAGES_FIRST
    | {
        "cups.yaml": "path: ../datasets/cups\ntrain: images/train\nval: [images/val]\n"
        "test: # None\nnames:\n  0: cup\n  1: bowl\n"
    },
    "YOLO from Windows": IMAGES_FIRST
    | {"Data.YML": "\ufeffTrain: C:\\Sets\\Images\\Train\r\nVal: images\\val\\\r\n" + YAML},
    "YOLO with an unlabelled test split": IMAGES_FIRST
    | {"images/test/c.jpg": PICTURE, "data.yaml": YAML},
    "YOLO of Roboflow": SPLITS_FIRST
    | {
        "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n"
        f"{YAML}roboflow:\n  version: 1\n"
    },
    "Darknet of Roboflow": yolo("train/a")
    | yolo("valid/b")
    | {"train/_darknet.labels": NAMES, "valid/_darknet.labels": NAMES},
    "YOLO 1.1 of CVAT": yolo("obj_train_data/a")
    | yolo("obj_valid_data/b")
    | {
        "obj.data": "classes = 2\ntrain = data/train.txt\nvalid = data/valid.txt\n"
        "names = data/obj.names\nbackup = backup/\n",
        "obj.names": NAMES,
        "train.txt": "data/obj_train_data/a.jpg\n",
        "valid.txt": "data/obj_valid_data/b.jpg\n",
    },
    "Ultralytics of CVAT": yolo("images/Train/a")
    | yolo("images/Test/b")
    | {
        "data.yaml": f"path: .\nTrain: Train.txt\nTest: Test.txt\n{YAML}",
        "Train.txt": "data/images/Train/a.jpg\n",
        "Test.txt": "./images/Test/b.jpg\n",
    },
    "Darknet with lists alone": yolo("obj/a")
    | yolo("obj/b")
    | {"obj.names": NAMES, "train.txt": "/content/data/obj/a.jpg", "test.txt": "data/obj/b.jpg"},
}
WITHOUT_SPLITS = {
    **{
        f"COCO that lists {listed}": {"result.json": coco(listed), "images/é a.jpg": PICTURE}
        for listed in (
            "..\\..\\label-studio\\media\\upload\\4\\é a.jpg",
            "/data/local-files/?d=%C3%A9%20a.jpg",
            "s3://bucket/photos/é a.jpg",
            "Images/E\u0301 A.JPG",
        )
    },
    "COCO of CVAT, with masks": {
        "annotations/instances_default.json": coco(
            "a.jpg", iscrowd=1, attributes={"occluded": False}
        ),
        "images/default/a.jpg": PICTURE,
    },
    "COCO of pictures that were halved": {
        "Boxes.JSON": coco(
            "a.jpg", size=(160, 80), objects=[(n, [2 * v for v in box]) for n, box in (CUP, BOWL)]
        ),
        "a.jpg": PICTURE,
    },
    "YOLO of Label Studio": yolo("images/a", rows=ROWS.replace("\n1 ", "\n7 "))
    | {
        "classes.txt": NAMES,
        "notes.json": {"categories": [{"id": 0, "name": "cup"}, {"id": 7, "name": "bowl"}]},
    },
    "YOLO of LabelImg": yolo("photos/a", "labels/a") | {"labels/classes.txt": NAMES},
    "YOLO with numbered names": ONE_YOLO | {"classes.txt": "\ufeff0: cup\r\n\r\n1: bowl \r\n"},
    "YOLO with key points": yolo("images/a", rows=ROWS.replace("\n", " 0.1 0.9 2 0 0 0\n"))
    | {"data.yaml": f"train: images\nval: images\nkpt_shape: [2, 3]\n{YAML}"},
    **{
        f"YOLO with {kind}": ONE_YOLO | {"labels/a.txt": rows}
        for kind, rows in {
            "polygons": "0 .1 .1 .3 .2 .2 .5\n1 .5 .25 1 .25 1.02 .75 .5 .75 3",
            "tracks": ROWS.replace("\n", " 12\n"),
            "Windows' marks": "\ufeff\r\n" + ROWS.replace("\n", " \r\n\r\n"),
            "titles and commas": "My labels\nclass,x_center,y_center,width,height\n"
            + ROWS.replace(" ", ","),
            "decimal commas": ROWS.replace(" ", ";").replace(".", ","),
            "NumPy's numbers": "0.0e+00\t2e-1\t0.3\t0.2\t0.4\n1.0, 0.75, 0.5, 0.5, 0.5",
        }.items()
    },
}
A = {"a.jpg": PICTURE}
IN_IMAGES = {"images/a.jpg": PICTURE}
REFUSED = [
    ("Pascal VOC", {"JPEGImages/a.jpg": PICTURE, "Annotations/a.xml": "<annotation><object>"}),
    ("Pascal VOC", {"cup/a.jpg": PICTURE, "cup/a.xml": '<annotation verified="yes">'}),
    ("CVAT XML", IN_IMAGES | {"annotations.xml": "<annotations><version>1.1</version>"}),
    ("LabelMe", {"train/a.jpg": PICTURE, "train/a.json": {"shapes": [{"label": "cup"}]}}),
    ("Label Studio JSON", A | {"p.json": [{"annotations": [{"lead_time": 2}]}]}),
    ("Create ML", A | {"p.json": [{"image": "a.jpg", "annotations": [{"coordinates": {}}]}]}),
    ("Datumaro", IN_IMAGES | {"annotations/train.json": {"categories": {"label": {}}}}),
    ("CSV", {"train/a.jpg": PICTURE, "train/_annotations.csv": "filename,class,xmin,ymin"}),
    ("YOLO Keras", {"train/a.jpg": PICTURE, "train/_annotations.txt": "a.jpg 1,2,30,40,0"}),
    ("unknown tool", {"day/a.jpg": PICTURE, "day/a.json": {"objects": [{"bbox": [1, 2, 3, 4]}]}}),
    ("KITTI", {"image_2/a.png": PICTURE, "label_2/a.txt": "Car 0.00 0 -1.58 587.01 173.33"}),
    ("have no labels", IN_IMAGES | {"masks/a.png": PICTURE}),
    ("have no labels", {"train/a.jpg": PICTURE, "test/b.jpg": PICTURE}),
    ("one class, or a folder of classes", {"x/cup/a.jpg": PICTURE, "x/bowl/b.jpg": PICTURE}),
    ("of its own", {"x/a.jpg": PICTURE, "x/x.json": coco("a.jpg"), "y/b.jpg": PICTURE}),
    ("masks or depth", {"photos/a.jpg": PICTURE, "masks/a.png": PICTURE}),
    ("MOT", {"s1/img1/a.jpg": PICTURE, "s2/img1/a.jpg": PICTURE, "s1/gt/gt.txt": "1,1,9,9,5,5"}),
    ("DOTA", IN_IMAGES | {"labelTxt/a.txt": "1 1 5 1 5 5 1 5 cup 0", "classes.txt": NAMES}),
    ("no train split", {"mine/cup/a.jpg": PICTURE, "test/cup/b.jpg": PICTURE}),
    ("empty line", ONE_YOLO | {"classes.txt": "cup\n\nbowl\nfork"}),
    ("several COCO files", A | {"x.json": coco("a.jpg"), "y.json": coco("a.jpg")}),
    ("both be the val split", {f"{s}/cup/a.jpg": PICTURE for s in ("train", "val", "valid")}),
    ("not valid JSON", A | {"x.json": '{"images": [{"file_name": "a'}),
    ("lists b.jpg, which is not there", A | {"x.json": coco("a.jpg", "b.jpg")}),
    ("lists x/a.jpg and y/a.jpg", A | {"x.json": coco("x/a.jpg", "y/a.jpg")}),
    ("as 40x80, but that is 80x40", A | {"x.json": coco("a.jpg", size=(40, 80))}),
    ("fractions", A | {"x.json": coco("a.jpg", bbox=[0.1, 0.1, 0.5, 0.5])}),
    ("x1, y1, x2, y2", A | {"x.json": coco(*["a.jpg"] * 3, bbox=[40, 10, 80, 30])}),
    ("bbox of annotation 0", A | {"x.json": coco("a.jpg", bbox=[1, 2, -3, 4])}),
    ("no class names", yolo("images/a")),
    ("labels but no pictures", {"labels/a.txt": ROWS, "classes.txt": NAMES}),
    ("a title or class 0", ONE_YOLO | {"classes.txt": f"Classes\n{NAMES}"}),
    ("different classes", ONE_YOLO | {"obj.names": "bowl\ncup"}),
    ("not UTF-8", ONE_YOLO | {"classes.txt": "café\nbowl".encode("cp1252")}),
    ("not UTF-8", ONE_YOLO | {"labels/a.txt": ROWS.encode("utf-16")}),
    ("3 as the number of classes", ONE_YOLO | {"data.yaml": f"nc: 3\n{YAML}"}),
    ("not valid YAML", ONE_YOLO | {"data.yaml": "names: [cup"}),
    ("is over 0.5 MB", ONE_YOLO | {"data.yaml": YAML + " " * 500_000}),
    ("holds no pictures", ONE_YOLO | {"data.yaml": f"train: photos\n{YAML}"}),
    ("Line 3 .*class 2 has no name", ONE_YOLO | {"labels/a.txt": f"{ROWS}2 .5 .5 .1 .1"}),
    ("Line 3 .*needs 5", ONE_YOLO | {"labels/a.txt": f"{ROWS}1 .5 .5"}),
    ("not fractions", ONE_YOLO | {"labels/a.txt": "0 16 12 16 16"}),
    ("not fractions", ONE_YOLO | {"labels/a.txt": f"{ROWS}0 nan .5 .1 .1"}),
    ("not a row of numbers", ONE_YOLO | {"labels/a.txt": f"class x1 y1 x2 y2\n{ROWS}"}),
    ("kpt_shape", ONE_YOLO | {"labels/a.txt": "0 .5 .5 .2 .2 .4 .4 2"}),
]


def boxes_of(items):
    """Return the names and rounded boxes of each picture, by its file's stem."""
    return {
        item.picture.stem: [(it.name, it.box and tuple(map(round, it.box))) for it in item.labels]
        for item in items
    }


@pytest.mark.parametrize("wrapper", ["", "unpacked"])
@pytest.mark.parametrize("layout", WITH_SPLITS)
def test_held_out_boxes_are_scored_and_not_imported(layout, wrapper, tmp_path, memory):
    write(tmp_path / "set" / wrapper, WITH_SPLITS[layout])
    dataset = load_dataset(tmp_path / "set")
    assert boxes_of(dataset.pool) == {"a": [CUP, BOWL]}
    assert boxes_of(dataset.test) == {"b": [CUP, BOWL]}
    notes = Notes()
    assert answers(tmp_path / "set", memory, notes) == [CUP, BOWL]
    assert "Give --split all" in notes.messages[-1]
    assert answers(tmp_path / "set", memory, split="all") == [CUP, BOWL] * 2


@pytest.mark.parametrize("layout", WITHOUT_SPLITS)
def test_other_forms_give_the_same_boxes(layout, tmp_path, memory):
    folder = write(tmp_path / "set", WITHOUT_SPLITS[layout])
    notes = Notes()
    assert answers(folder, memory, notes) == [CUP, BOWL]
    assert notes.messages == []


@pytest.mark.parametrize(
    ("layout", "part"),
    [
        ("YOLO of Roboflow", "data.yaml"),
        ("YOLO of Roboflow", "valid"),
        ("YOLO 1.1 of CVAT", "obj.data"),
        ("COCO of Roboflow", "valid"),
        ("COCO 2017", "annotations/instances_val2017.json"),
    ],
)
def test_a_file_or_one_split_may_be_given(layout, part, tmp_path, memory):
    folder = write(tmp_path / "set", WITH_SPLITS[layout])
    assert answers(folder / part, memory) == [CUP, BOWL]
    assert list(boxes_of(load_dataset(folder, test=folder / part).test)) == ["b"]


@pytest.mark.parametrize(
    "pattern", ["{}/{}", "{}_set/{}/day 1", "images/{}/{}", "{1}/{0}", "{0}/{0}/{1}", "fruit_{}/{}"]
)
def test_splits_of_class_folders_are_not_classes(pattern, tmp_path, memory):
    places = [(split, name) for split in ("Training", "val") for name in ("milk", "test tube")]
    files = {f"{pattern.format(*place)}/{'-'.join(place)}.jpg": PICTURE for place in places}
    folder = write(tmp_path / "set", files)
    assert list(boxes_of(load_dataset(folder).test)) == ["val-milk", "val-test tube"]
    assert answers(folder, memory) == [("milk", (0, 0, *SIZE)), ("test tube", (0, 0, *SIZE))]


def test_a_train_may_be_a_class_and_other_files_may_lie_about(tmp_path, memory):
    files = {"bus/a.jpg": PICTURE, "train/b.jpg": PICTURE, "bus/a.txt": "A red bus", "x.json": {}}
    files |= {"classes.txt": "bus\ntrain", "labels.json": {"box": 0}, "no_label/c.jpg": PICTURE}
    folder = write(tmp_path / "set", files | {"list.csv": "filename,label\nbus/a.jpg,bus"})
    (folder / "bus/up").symlink_to(folder / "bus")
    os.mkfifo(folder / "pipe.json")
    assert [name for name, _ in answers(folder, memory)] == ["bus", "train"]


@pytest.mark.parametrize(("cause", "files"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_what_is_not_understood_is_refused_by_name(cause, files, tmp_path):
    folder = write(tmp_path / "set", files)
    with pytest.raises(EvaluationError, match=cause):
        load_dataset(folder)
    with Memory() as opened:
        with pytest.raises(SourceError, match=cause) as refusal:
            opened.merge(folder)
        assert (opened.examples(), opened.runs()) == ([], [])
    assert "\n" not in str(refusal.value)


def test_an_archive_must_be_unpacked(tmp_path, memory):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("data.yaml", YAML)
    for read in (load_dataset, lambda path: answers(path, memory)):
        with pytest.raises(RobotTralError, match="npack it"):
            read(path)


@pytest.mark.parametrize("outside", ["../private", "{}/private", "images/../../private"])
def test_listed_paths_stay_inside_the_data_set(outside, tmp_path, memory):
    write(tmp_path, yolo("private/secret"))
    outside = outside.format(tmp_path)
    for number, files in enumerate(
        [
            {"x.json": coco(f"{outside}/secret.jpg")},
            {"data.yaml": f"train: {outside}\n{YAML}"},
            {"data.yaml": f"path: {outside}\ntrain: secret.jpg\n{YAML}"},
            {"train.txt": f"{outside}/secret.jpg"},
        ]
    ):
        with pytest.raises(SourceError, match=r"not there|no pictures here"):
            answers(write(tmp_path / str(number), ONE_YOLO | files), memory)


def test_what_is_passed_over_is_noted(tmp_path, memory):
    files = {"images/b.jpg": PICTURE, "labels/c.txt": ROWS, "images/d.jpg": b"cut off"}
    flat = {"labels/d.txt": ROWS, "labels/a.txt": f"{ROWS}0 .5 .5 0 .1"}
    folder = write(tmp_path / "set", ONE_YOLO | files | flat)
    notes = Notes()
    assert answers(folder, memory, notes) == [CUP, BOWL]
    for cause, note in zip(("b.jpg", "c.txt", "d.jpg", "no pixel"), notes.messages, strict=True):
        assert cause in note


def test_names_stay_as_they_are_written(tmp_path, memory):
    files = ONE_YOLO | {
        "data.yaml": "names: [007, on, crème]",
        "labels/a.txt": f"{ROWS}2 .5 .5 1 1",
    }
    assert [name for name, _ in answers(write(tmp_path / "set", files), memory)] == [
        "007",
        "on",
        "crème",
    ]


@pytest.mark.parametrize(
    ("fields", "box"),
    [
        ({"bbox": [], "segmentation": [[8, 4, 20, 4, 9, 9], [24, 20, 22, 18, 23, 17]]}, CUP[1]),
        ({"bbox": [20, 15, 30, 10], "attributes": {"rotation": 90}}, (30, 5, 40, 35)),
        ({"bbox": [-5, 30, 20, 20]}, (0, 30, 15, 40)),
    ],
)
def test_other_coco_shapes_become_their_boxes(fields, box, tmp_path, memory):
    folder = write(tmp_path / "set", A | {"x.json": coco("a.jpg", objects=[CUP], **fields)})
    assert answers(folder, memory) == [("cup", box)]


def phone_photo(box, orientation):
    """Return a picture that is stored with a white `box`, and where that is when it is upright."""
    stored = Image.new("RGB", SIZE)
    stored.paste("white", box)
    (exif := Image.Exif())[0x0112] = orientation
    stored.save(file := io.BytesIO(), "PNG", exif=exif)
    return file.getvalue(), read_picture(file.getvalue()).getbbox()


@settings(max_examples=40)
@given(st.integers(1, 8), st.integers(0, 60), st.integers(0, 25), st.booleans())
def test_boxes_follow_a_rotated_photo(tmp_path_factory, orientation, x, y, is_stored):
    stored = (x, y, x + 17, y + 9)
    files, content = {}, coco("a.png", "b.png", objects=[CUP])
    expected = {}
    # The second picture is sideways, so its listed size shows how the first was labelled too.
    for row, (stem, code) in enumerate([("a", orientation), ("b", 6)]):
        files[f"{stem}.png"], upright = phone_photo(stored, code)
        x1, y1, x2, y2 = stored if is_stored else upright
        content["annotations"][row]["bbox"] = [x1, y1, x2 - x1, y2 - y1]
        if code > 4 and not is_stored:
            content["images"][row] |= {"width": SIZE[1], "height": SIZE[0]}
        expected[stem] = [("cup", upright)]
    folder = write(tmp_path_factory.mktemp("set"), files | {"x.json": content})
    assert boxes_of(load_dataset(folder, test=folder).pool) == expected


def test_label_studio_and_yolo_label_the_upright_photo(tmp_path):
    photo, upright = phone_photo(CUP[1], 6)
    x1, y1, x2, y2 = fractions = np.divide(upright, SIZE[::-1] * 2)
    stretched = (fractions * (SIZE * 2)).tolist()
    polygon = coco("a.png", objects=[("cup", stretched)], segmentation=[stretched])
    forms = {
        "box": {"result.json": coco("a.png", objects=[("cup", upright)]) | LABEL_STUDIO},
        "polygon": {"result.json": polygon | LABEL_STUDIO},
        "yolo": {"a.txt": f"0 {x1} {y1} {x2} {y1} {x2} {y2}", "classes.txt": NAMES},
    }
    for name, files in forms.items():
        folder = write(tmp_path / name, files | {"a.png": photo})
        assert answers(folder, tmp_path / f"{name} memory") == [("cup", upright)]


def test_a_rotation_that_sizes_cannot_show_is_noted(tmp_path, memory):
    files = {"a.png": phone_photo(CUP[1], 3)[0], "x.json": coco("a.png")}
    notes = Notes()
    assert answers(write(tmp_path / "set", files), memory, notes) == [CUP, BOWL]
    assert "rotated by EXIF" in notes.messages[0]


@settings(max_examples=60)
@given(st.sampled_from([*WITH_SPLITS.values()]), st.data())
def test_a_damaged_label_file_is_read_or_refused(tmp_path_factory, files, data):
    folder = write(tmp_path_factory.mktemp("set"), files)
    file = folder / data.draw(st.sampled_from([n for n in files if files[n] is not PICTURE]))
    content = file.read_bytes()
    at = data.draw(st.integers(0, len(content)))
    junk = data.draw(st.sampled_from([b"", b"\0", b"\xff", b"[", b"-", b"9e999", b"\n", b":"]))
    file.write_bytes(content[:at] + junk + content[at + data.draw(st.integers(0, 9)) :])
    try:
        items = load_dataset(folder).pool
    except RobotTralError as error:
        assert "\n" not in str(error)
    else:
        assert all(np.isfinite(label.box).all() for item in items for label in item.labels)
