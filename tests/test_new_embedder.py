"""An embedder is one file in export/ and one entry in recipes.json."""

import json
import os
import shutil

import numpy as np
import pytest

from robot_tral.engines.bundle import Bundle
from robot_tral.engines.loader import Engines
from robot_tral.engines.tensorrt.job import profile_for
from support import ROOT, events, linked_copy, refusal, robot_tral

LOADER = """
import numpy as np
import torch

from robot_tral.arrays import unit
from robot_tral.engines.manifest import PixelSpec
from robot_tral_export.original import Original, OriginalImage
from robot_tral_export.traced import traced_graph


class Tiny(torch.nn.Conv2d):
    def forward(self, pixels):
        x = super().forward(pixels).flatten(2)[:, None]
        mask = torch.ones(6, 6, dtype=torch.bool).tril()
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, mask).flatten(1)


def load_tiny(source):
    torch.manual_seed(0)
    model = Tiny(3, 6, 16, 16).eval()

    @torch.no_grad()
    def see(pictures):
        pixels = torch.tensor(np.stack([picture.resize((32, 32)) for picture in pictures]))
        return [unit(model(pixels.permute(0, 3, 1, 2) / 255).numpy())]

    def graph(device):
        return traced_graph(model, 32, (0, 0, 0), (1, 1, 1), device)

    return Original(OriginalImage(PixelSpec(32, "squash", "bicubic"), graph, see), None)
"""
RECIPE = {
    "loader": "robot_tral_export.tiny:load_tiny",
    "source": "random weights",
    "licence": "MIT",
    "least_cosine": {"cpu_image": 0.99, "gpu_image": 0.99},
}


@pytest.fixture(scope="module")
def extended(bundle, tmp_path_factory):
    """The bundle after an export from a copy of the source that has the two additions."""
    tree = tmp_path_factory.mktemp("tree")
    for package in ("export/robot_tral_export", "models/robot_tral_models"):
        shutil.copytree(ROOT / package, tree / package.partition("/")[2])
    (tree / "robot_tral_export/tiny.py").write_text(LOADER)
    recipes = tree / "robot_tral_models/recipes.json"
    recipes.write_text(json.dumps({"tiny": RECIPE} | json.loads(recipes.read_text())))
    folder = linked_copy(bundle, tree / "bundle")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tree), prepend=os.pathsep)
        (done,) = events("export", "--models", folder, "--device", "cpu")
    assert done["converted"] == ["tiny"]
    return folder


def test_the_bundle_lists_and_runs_it(extended):
    engines = Engines(extended)
    bundle = engines.bundle
    assert bundle.embedders()[:3] == ["clip", "resnet", "tiny"]
    assert bundle.manifest.models["tiny"].width == bundle.width("tiny") == 24
    assert ("tiny", "image") in bundle.graphs()
    assert profile_for(bundle, "tiny", "image")["pixels"][0] == (1, 32, 32, 3)
    (embeddings,) = engines.load("tiny", "image").run(pixels=np.zeros((3, 32, 32, 3), np.uint8))
    assert embeddings.shape == (3, 24)


def test_doctor_runs_it(extended):
    assert "tiny in " in robot_tral("doctor", "--models", extended, "--source", "demo").stdout


def test_an_install_without_its_recipe_keeps_it(extended, tmp_path):
    copy = linked_copy(extended, tmp_path / "copy")
    assert "up to date" in robot_tral("export", "--models", copy).stdout
    Bundle(copy).path("tiny", "gpu_image").unlink()
    assert "Files of tiny" in refusal("export", "--models", copy)


def test_a_manifest_without_widths_needs_no_new_export(bundle, tmp_path):
    path = linked_copy(bundle, tmp_path / "copy") / "manifest.json"
    manifest = json.loads(path.read_text())
    for model in manifest["models"].values():
        model.pop("width", None)
    path.unlink()
    path.write_text(json.dumps(manifest))
    assert events("export", "--models", path.parent)[0]["converted"] == []
    widths = [Bundle(path.parent).width(name) for name in ("clip", "resnet", "detector")]
    assert widths == [512, 512, 512]
