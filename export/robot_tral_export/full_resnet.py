"""The CLIP-Sim paper's classifier: a ResNet-18 with every layer trained. For evaluation only."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import timm
import torch
from PIL import Image
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from robot_tral.arrays import Array
from robot_tral.engines.manifest import PixelSpec
from robot_tral.evaluation.trained_head import Predictor, Trainer
from robot_tral.perception.embedder import to_pixels
from robot_tral_export.recipes import load_recipes

_EPOCHS = 6
_LEAST_STEPS = 20
_BATCH = 32
_LEARNING_RATE = 1e-3
_SIDE_RANGE = (64, 224)


def _train(pictures: Sequence[Image.Image], labels: Sequence[int], classes: int) -> Predictor:
    """From ImageNet weights, with AdamW on a one-cycle schedule and random mirroring."""
    torch.manual_seed(0)
    side = int(np.clip(np.median([min(picture.size) for picture in pictures]), *_SIDE_RANGE))
    spec = PixelSpec(side, "shortest", "bicubic")
    name = load_recipes(None)["resnet"].source.removeprefix("timm/")
    model = timm.create_model(name, pretrained=True, num_classes=classes).train()
    pixels, targets = to_pixels(pictures, spec), torch.tensor(labels)
    steps = max(math.ceil(_EPOCHS * len(labels) / _BATCH), _LEAST_STEPS)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps)
    for rows in torch.randint(len(labels), (steps, _BATCH)):
        batch = _normalised(pixels[rows.numpy()])
        batch = torch.where(torch.rand(_BATCH, 1, 1, 1) < 0.5, batch.flip(-1), batch)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), targets[rows]).backward()
        optimiser.step()
        schedule.step()
    return partial(_predict, model.eval(), spec)


@torch.no_grad()
def _predict(model: torch.nn.Module, spec: PixelSpec, pictures: Sequence[Image.Image]) -> Array:
    return np.asarray(model(_normalised(to_pixels(pictures, spec))).softmax(dim=1))


def _normalised(pixels: Array) -> torch.Tensor:
    mean, std = torch.tensor(IMAGENET_DEFAULT_MEAN), torch.tensor(IMAGENET_DEFAULT_STD)
    return ((torch.from_numpy(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)


FULL_RESNET = Trainer(_train)
