"""Our models against stock engines, interleaved in one run.

Usage: python benchmarks/speed.py DATA [clip] [photos] [detector]   (needs: pip install openvino)

DATA holds groceries/ and many-homes/. Each contender's time is its median over the rounds.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import open_clip
import openvino
import torch
import transformers
from PIL import Image

from racing import race
from robot_tral.arrays import unit
from robot_tral.boxes import iou
from robot_tral.engines.loader import Engines
from robot_tral.evaluation import metrics
from robot_tral.perception.embedder import to_pixels
from robot_tral.perception.owlvit import OwlVit
from robot_tral.perception.texts import Texts
from robot_tral.sources.pictures import read_frames
from stock_clip import preprocess
from teacher import ROBOT_TRAL, read_boxes, teach

DETECTOR = "google/owlvit-base-patch32"


def stock_export(model, folder):
    path, shapes = folder / "clip.onnx", ({0: "batch"},)
    torch.onnx.export(
        model.visual, (torch.zeros(2, 3, 224, 224),), path, dynamic_shapes=shapes, verbose=False
    )
    return path


def clip(data, model, stock):
    engines, session = Engines(), onnxruntime.InferenceSession(stock)
    engine, spec = engines.load("clip", "image"), engines.bundle.pixels("clip")
    compiled = openvino.compile_model(stock, "CPU", {"INFERENCE_PRECISION_HINT": "bf16"})
    precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()

    def ours(paths):
        pictures = [frame.picture for frame in read_frames(paths, spec.size, engines.threads)]
        return engine.run(pixels=to_pixels(pictures, spec, engines.threads))[0]

    def in_torch(paths):
        return unit(model.visual(torch.from_numpy(preprocess(paths))).numpy())

    embedders = {
        "ours": ours,
        "ONNX Runtime FP32": lambda paths: session.run(
            None, {session.get_inputs()[0].name: preprocess(paths)}
        ),
        f"OpenVINO, bf16 asked, {precision} run": lambda paths: compiled(preprocess(paths)),
        "open_clip on torch FP32": in_torch,
    }
    scenes = sorted(data.glob("many-homes/test/*.jpg"))[:32]
    for size in (1, 16):
        batches = [scenes[at : at + size] for at in range(0, len(scenes), size)]
        contenders = {name: lambda e=e, b=batches: list(map(e, b)) for name, e in embedders.items()}
        race(f"CLIP from JPEG files, batch {size}", contenders, len(scenes))

    paths = sorted(data.glob("groceries/test/*/*"))
    classes = sorted({path.parent.name for path in paths})
    prompts = open_clip.tokenize([f"a photo of {name}" for name in classes])
    names = model.encode_text(prompts, normalize=True).numpy()
    both = [
        np.concatenate([e(paths[at : at + 16]) for at in range(0, len(paths), 16)])
        for e in (ours, in_torch)
    ]
    cosines, truth = (
        np.sum(both[0] * both[1], axis=1),
        np.array([classes.index(p.parent.name) for p in paths]),
    )
    tasks = [
        [classes.index(name) for name in task]
        for task in json.loads((data / "groceries/tasks.json").read_text())
    ]
    accuracies = [np.mean([naming(e @ names.T, truth, task) for task in tasks]) for e in both]
    alone = np.concatenate([ours([path]) for path in paths[:16]])
    print(f"  cosine to torch: mean {cosines.mean():.4f}, least {cosines.min():.4f}")
    print("  naming by name alone: ours {:.1%}, torch {:.1%}".format(*accuracies))
    print(f"  alone against in a batch: {np.sum(alone * both[0][:16], axis=1).min():.6f}")


def naming(scores, truth, task):
    best = np.array(task)[scores[:, task].argmax(axis=1)]
    return np.mean([(best[truth == number] == number).mean() for number in task])


def photos(data, stock, folder):
    objects = json.loads((data / "groceries/tasks.json").read_text())[0]
    common = ("--whole-frame", "--memory", folder / "memory")
    lesson = ("--task", "t", "--objects", ",".join(objects), "--budget", 25)
    teach(
        lambda q: Path(q["frame"]).parent.name,
        *lesson,
        "--source",
        data / "groceries/test",
        *common,
    )
    scenes = sorted(data.glob("many-homes/*/*.jpg"))
    for size, count in (((640, 480), 1000), ((4032, 3024), 100)):
        (pictures := folder / "photos").mkdir()
        for number in range(count):
            with Image.open(scenes[number % len(scenes)]) as scene:
                region = (number // len(scenes) * 20, 0, *scene.size)
                scene.resize(size, box=region).save(pictures / f"{number}.jpg", quality=90)
        title = f"{count} photos of {size[0]}x{size[1]}"
        race_commands(title, pictures, count, stock, common, with_teaching=count == 1000)
        shutil.rmtree(pictures)
    (pictures := folder / "products").mkdir()
    for number, path in enumerate(sorted(data.glob("groceries/pool/*/*"))[::2]):
        shutil.copy(path, pictures / f"{number}{path.suffix}")
    race_commands(
        "groceries, of which a quarter are the task's", pictures, number + 1, stock, common
    )


def race_commands(title, pictures, count, stock, common, with_teaching=False):
    find = [ROBOT_TRAL, "find", "--json", "--source", pictures, *common]
    script = [sys.executable, Path(__file__).with_name("stock_clip.py"), stock, pictures]
    commands = {"ours": find, "a plain script, CLIP alone": script}
    if with_teaching:
        lesson = ["run", "--json", "--task", "t", "--budget", "0", "--source", pictures, *common]
        commands |= {"ours with --all": [*find, "--all"], "our `run`": [ROBOT_TRAL, *lesson]}
    run = partial(subprocess.run, check=True, capture_output=True)
    contenders = {name: partial(run, command) for name, command in commands.items()}
    race(f"find --whole-frame, {title}", contenders, count, 1)


def detector(data):
    (names,) = json.loads((data / "many-homes/tasks.json").read_text())
    pipeline = transformers.pipeline("zero-shot-object-detection", DETECTOR)
    processor, engines = transformers.OwlViTProcessor.from_pretrained(DETECTOR), Engines()
    detector = OwlVit(engines, Texts.from_bundle(engines, fetch=None))
    queries = engines.text_tower("detector").embed(names)

    def ours(path):
        found = detector.propose(Image.open(path).convert("RGB"))
        scale, bias = np.hsplit(found.state, 2)
        return found.boxes, found.embeddings @ queries.T * scale + bias

    def in_one_pass(path):
        picture = Image.open(path).convert("RGB")
        output = pipeline.model(**processor(text=[names], images=picture, return_tensors="pt"))
        centres, sides = np.split(output.pred_boxes[0].numpy(), 2, axis=1)
        corners = np.hstack([centres - sides / 2, centres + sides / 2]).clip(0, 1)
        return corners * np.tile(picture.size, 2), output.logits[0].numpy()

    paths = sorted(data.glob("many-homes/test/*.jpg"))
    contenders = {
        "ours": lambda: ours(paths[0]),
        f"the pipeline, {len(names)} names": lambda: pipeline(
            str(paths[0]), candidate_labels=names
        ),
        "its model, all names in one pass": lambda: in_one_pass(paths[0]),
    }
    race("The detector on a new scene", contenders, 1)
    labelled = read_boxes(data / "many-homes/test.json")
    scores = [
        ap50({path.name: detect(path) for path in paths}, labelled, names)
        for detect in (ours, in_one_pass)
    ]
    print("  AP50: ours {:.3f}, torch {:.3f}".format(*scores))


def ap50(outputs, labelled, names):
    precisions = []
    for column, name in enumerate(names):
        found = []
        for file, (boxes, logits) in outputs.items():
            kept = []
            for row in np.argsort(-logits[:, column])[:40]:
                if not (iou(boxes[[row]], boxes[kept]) > 0.5).any():
                    kept.append(row)
                    found.append((-logits[row, column], file, tuple(boxes[row])))
        own = {
            file: np.array([b for n, b in boxes if n == name]) for file, boxes in labelled.items()
        }
        is_right = metrics.match_boxes([entry[1:] for entry in sorted(found)], own)
        precisions.append(metrics.average_precision(is_right, sum(map(len, own.values()))))
    return np.mean(precisions)


@torch.no_grad()
def main(data, parts):
    model = open_clip.create_model("ViT-B-32-quickgelu", "openai").eval()
    with tempfile.TemporaryDirectory() as folder:
        stock = stock_export(model, Path(folder))
        if "clip" in parts:
            clip(data, model, stock)
        if "photos" in parts:
            photos(data, stock, Path(folder))
    if "detector" in parts:
        detector(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ("clip", "photos", "detector"))
