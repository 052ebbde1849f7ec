"""The real GPU: `pytest -m gpu`. It uses the bundle that `robot-tral export` made."""

from importlib.util import find_spec

import numpy as np
import pytest

from robot_tral import EngineError, Robot
from robot_tral.engines.hardware import first_gpu, is_jetson
from robot_tral.engines.loader import Engines
from robot_tral.engines.onnx_runtime import onnxruntime_packages
from robot_tral.engines.parity import LEAST_GPU_COSINE, reference_cosine
from robot_tral.folders import models_folder
from support import BREAKFAST, name_at

pytestmark = pytest.mark.gpu
OWN_BUNDLE = models_folder()


@pytest.fixture(scope="module", params=["tensorrt", "cuda"])
def engines(request):
    if request.param == "cuda" and "onnxruntime-gpu" not in onnxruntime_packages():
        pytest.skip("onnxruntime-gpu is not installed")
    if not is_jetson():  # On a Jetson, a GPU that cannot be used is a failure.
        if request.param == "tensorrt" and not find_spec("tensorrt"):
            pytest.skip("TensorRT is not installed")
        try:
            first_gpu()
        except EngineError:
            pytest.skip("there is no GPU")
    is_exported = (OWN_BUNDLE / "manifest.json").exists()
    return Engines(OWN_BUNDLE if is_exported else request.getfixturevalue("bundle"), request.param)


def test_each_engine_matches_torch(engines):
    cosines = {
        graph: reference_cosine(engines.load(*graph), engines.bundle, *graph)
        for graph in engines.bundle.graphs()
    }
    assert min(cosines.values()) >= LEAST_GPU_COSINE, cosines


def test_batches_of_any_size_agree(engines):
    engine = engines.load("clip", "image")
    pixels = np.tile(engines.bundle.arrays("clip", "reference")["pixels"], (3, 1, 1, 1))
    (together,) = engine.run(pixels=pixels)
    alone = np.concatenate([engine.run(pixels=picture[None])[0] for picture in pixels])
    assert np.sum(together * alone, axis=1).min() > 0.999


def test_teach_then_find(engines, table):
    with Robot(engines.bundle.folder, device=engines.device.name) as robot:
        teaching = robot.teach("cereal breakfast", source=table, budget=5)
        for question in teaching:
            teaching.answer(name_at(question.box))
        (result,) = robot.find(source=table)
    assert {name_at(found.box): found.name for found in result.objects} == {n: n for n in BREAKFAST}
