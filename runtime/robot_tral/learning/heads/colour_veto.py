"""The wrong colour rules an object out, however alike it is in every other way."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.perception.colours import colour_share
from robot_tral.tasks.scope import colour_in


@dataclass(frozen=True)
class VetoSettings:
    """Chosen on the pool splits, as they are, dimmed, and with their objects recoloured."""

    least_share: float = 0.04  # Of a "blue can" that has to be blue.
    share_sharpness: float = 4  # Logits for each factor e that it falls short.
    least_cosine: float = 0.52  # Between a particular object's colours and some example's.
    cosine_sharpness: float = 25  # Logits for each unit that it falls short.


VETO = VetoSettings()


def colour_ceiling(name: str, is_particular: bool, examples: Array, colours: Array) -> Array:
    """Return the highest (n,) log-odds that objects with these histograms may have for a class.

    `examples` are the histograms of the class's examples.
    """
    ceiling = np.full(len(colours), np.inf)
    examples = examples[examples.any(axis=1)]
    if word := colour_in(name):
        # The person knows best, so the bar stays well below all their examples.
        least = (colour_share(examples, word) / 3).min(initial=VETO.least_share)
        if least > VETO.least_share / 40:
            ceiling = VETO.share_sharpness * np.log(colour_share(colours, word) / least + 1e-3)
    if is_particular and len(examples):
        cosines = np.where(colours.any(axis=1), (colours @ examples.T).max(axis=1), np.inf)
        ceiling = np.minimum(ceiling, VETO.cosine_sharpness * (cosines - VETO.least_cosine))
    return ceiling
