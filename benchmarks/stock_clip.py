"""What anyone would write: Pillow, and a stock FP32 export of CLIP on ONNX Runtime.

Usage: python benchmarks/stock_clip.py GRAPH PICTURE_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

MEAN = np.float32([0.48145466, 0.4578275, 0.40821073])
STD = np.float32([0.26862954, 0.26130258, 0.27577711])
BATCH = 16


def preprocess(paths):
    pictures = [ImageOps.fit(Image.open(path).convert("RGB"), (224, 224)) for path in paths]
    return np.ascontiguousarray(((np.float32(pictures) / 255 - MEAN) / STD).transpose(0, 3, 1, 2))


def main(graph, folder):
    session, paths = onnxruntime.InferenceSession(graph), sorted(Path(folder).iterdir())
    classes = np.random.default_rng(0).normal(size=(512, 6))
    for start in range(0, len(paths), BATCH):
        batch = paths[start : start + BATCH]
        (embeddings,) = session.run(None, {session.get_inputs()[0].name: preprocess(batch)})
        for path, best in zip(batch, (embeddings @ classes).argmax(axis=1), strict=True):
            print(path, best)


if __name__ == "__main__":
    main(*sys.argv[1:])
