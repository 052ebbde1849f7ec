"""The `gpu/` image graphs in true half precision on the CPU, against FP32, on real pictures.

Usage: python benchmarks/half_precision.py PICTURE_FOLDER [COUNT]

ONNX Runtime computes FP16 graphs in FP32, which hides overflow. Here every operator's result is
rounded to FP16, and products also accumulate in FP16, 16 terms at a time: the worst that a tensor
core does.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from robot_tral import Progress
from robot_tral.engines.bundle import Bundle
from robot_tral.engines.parity import least_cosine
from robot_tral.engines.precision import widened
from robot_tral.folders import models_folder
from robot_tral.imaging import read_picture
from robot_tral.perception.embedder import to_pixels
from robot_tral.sources.pictures import list_pictures

TERMS = 16


def product(left, right):
    if left.dtype != torch.float16:
        return left @ right
    left, right, total = left.float(), right.float(), torch.zeros((), dtype=torch.float16)
    for at in range(0, left.shape[-1], TERMS):
        total = (left[..., at : at + TERMS] @ right[..., at : at + TERMS, :]).add_(total).half()
    return total


class MatMul(OpRun):
    def _run(self, left, right):
        return (product(torch.tensor(left), torch.tensor(right)).numpy(),)


class Conv(OpRun):
    def _run(self, x, weight, bias=None, pads=None, strides=None, **_):
        pad, stride = (pads or [0])[0], strides[0]
        columns = torch.nn.functional.unfold(torch.tensor(x), weight.shape[2:], 1, pad, stride)
        result = product(torch.tensor(weight).flatten(1), columns).numpy()
        side = round(result.shape[-1] ** 0.5)
        result = result if bias is None else result + bias[:, None]
        return (result.reshape(len(x), -1, side, side),)


class MaxPool(OpRun):
    def _run(self, x, kernel_shape=None, pads=None, strides=None, **_):
        return (torch.max_pool2d(torch.tensor(x), kernel_shape, strides, pads[:2]).numpy(),)


def compare(bundle, model, pictures):
    """The least cosine to FP32, and the largest FP16 value met. FP16 ends at 65,504."""
    graph = bundle.path(model, "gpu_image")
    half = ReferenceEvaluator(onnx.load(graph), new_ops=[MatMul, Conv, MaxPool])
    full, cosines, peaks = onnxruntime.InferenceSession(widened(graph)), [], []
    for picture in pictures:
        inputs = {"pixels": to_pixels([picture], bundle.pixels(model))}
        if model == "segmenter":
            inputs["boxes"] = bundle.arrays(model, "reference")["boxes"]
        with np.errstate(all="ignore"):  # A sigmoid saturates through an infinite exponential.
            values = half.run(None, inputs, intermediate=True)
        halves = (v for v in values.values() if v is not None and v.dtype == np.float16)
        peaks.append(max(torch.tensor(value).abs().max().item() for value in halves))
        outputs = [values[name] for name in half.output_names]
        cosines.append(least_cosine(outputs, full.run(None, inputs)))
    return min(cosines), max(peaks)


def main(folder, count=20):
    paths, bundle = list_pictures(Path(folder), Progress()), Bundle(models_folder())
    chosen = np.random.default_rng(0).choice(len(paths), int(count), replace=False)
    pictures = [read_picture(paths[row]) for row in chosen]
    for model in ("clip", "resnet", "detector", "segmenter"):
        cosine, peak = compare(bundle, model, pictures)
        print(f"{model}: least cosine {cosine:.5f}, largest value {peak:.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
