"""A bundle whose CPU graphs alone are useless, so that a result shows which graphs made it."""

import hashlib
import json

import numpy as np

from robot_tral_export.graph import Graph, integers
from support import events


def blind_the_cpu(folder):
    """Replace each embedder's CPU graph by one that gives all pictures the same embedding."""
    path = folder / "manifest.json"
    manifest = json.loads(path.read_text())
    for name, model in manifest["models"].items():
        if model["pixels"] and name != "detector":
            with np.load(folder / model["files"]["reference"]["path"]) as reference:
                content = _constant_graph(reference["output_0"].shape[-1], model["pixels"]["size"])
            (folder / f"cpu/{name}.onnx").write_bytes(content)
            model["files"]["cpu_image"] = {
                "path": f"cpu/{name}.onnx",
                "size": len(content),
                "sha256": hashlib.sha256(content).hexdigest(),
            }
    path.unlink()  # It is a hard link to the shared bundle's.
    path.write_text(json.dumps(manifest))


def zero_shot_accuracy(crops, *options):
    lesson = ("--objects", "bowl,cereal,milk", "--strategies", "random", "--budgets", 1)
    (output,) = events("evaluate", crops, *lesson, "--seeds", 1, *options)
    means = {(row["strategy"], row["metric"]): row["mean"] for row in output["results"]}
    return means["zero-shot", "naming"]


def _constant_graph(width, side):
    graph = Graph()
    pixels = graph.cast(graph.input("pixels", np.uint8, ["batch", side, side, 3]), np.float32)
    means = graph.op("ReduceMean", graph.reshape(pixels, 0, -1), integers(1))
    embedding = graph.unit(graph.op("Add", means, np.ones(width, np.float32)))
    graph.output("embedding", embedding, ["batch", width])
    return graph.model().SerializeToString()
