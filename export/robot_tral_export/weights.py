"""Transformer weights in one layout, whichever library they came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from robot_tral.arrays import Array

Activation = Literal["gelu", "quick_gelu"]


@dataclass(frozen=True)
class Linear:
    """x @ weight + bias"""

    weight: Array
    bias: Array

    def then(self, matrix: Array) -> "Linear":
        """This layer followed by a product with `matrix`."""
        return Linear(self.weight @ matrix, self.bias @ matrix)

    def after(self, matrix: Array) -> "Linear":
        """A product with `matrix` followed by this layer."""
        return Linear(matrix @ self.weight, self.bias)

    def plus(self, constant: Array) -> "Linear":
        return Linear(self.weight, self.bias + constant)


@dataclass(frozen=True)
class Norm:
    gain: Array
    bias: Array
    epsilon: float

    def fold_into(self, linear: Linear) -> Linear:
        """The layer that does this norm's gain and bias as well as its own work."""
        return Linear(self.gain[:, None] * linear.weight, self.bias @ linear.weight + linear.bias)

    def plain(self) -> "Norm":
        """What is left of this norm after `fold_into`."""
        return Norm(np.ones_like(self.gain), np.zeros_like(self.bias), self.epsilon)


@dataclass(frozen=True)
class Block:
    attention_norm: Norm
    query: Linear
    key: Linear
    value: Linear
    attention_out: Linear
    mlp_norm: Norm
    expand: Linear
    contract: Linear
    shortcut: Linear | None = None
    """Takes the place of the residual connection, in a block that widens the stream."""


@dataclass(frozen=True)
class Transformer:
    blocks: list[Block]
    heads: int
    activation: Activation

    @property
    def width(self) -> int:
        return len(self.blocks[0].mlp_norm.gain)


@dataclass(frozen=True)
class VisionTower:
    size: int
    mean: Array
    std: Array
    patches: Array
    class_token: Array
    positions: Array
    first_norm: Norm
    transformer: Transformer
    last_norm: Norm


@dataclass(frozen=True)
class TextWeights:
    tokens: Array
    positions: Array
    transformer: Transformer
    last_norm: Norm
    projection: Array


class State:
    """A view of a module's state dict below a prefix."""

    def __init__(self, tensors: Mapping[str, torch.Tensor], prefix: str = "") -> None:
        self._tensors = tensors
        self._prefix = prefix

    def below(self, name: str) -> "State":
        return State(self._tensors, f"{self._prefix}{name}.")

    def names(self) -> set[str]:
        prefix = self._prefix
        return {name.removeprefix(prefix) for name in self._tensors if name.startswith(prefix)}

    def layers(self) -> list["State"]:
        count = len({name.partition(".")[0] for name in self.names()})
        return [self.below(str(index)) for index in range(count)]

    def array(self, name: str) -> Array:
        return np.asarray(self._tensors[self._prefix + name].numpy())

    def linear(self, name: str) -> Linear:
        return Linear(self.array(f"{name}.weight").T, self.array(f"{name}.bias"))

    def pointwise(self, name: str) -> Linear:
        """Return a 1x1 convolution as a linear layer."""
        return Linear(self.array(f"{name}.weight")[:, :, 0, 0].T, self.array(f"{name}.bias"))

    def norm(self, name: str, epsilon: float = 1e-5) -> Norm:
        return Norm(self.array(f"{name}.weight"), self.array(f"{name}.bias"), epsilon)
