"""The default head for boxes: each class weighs its name against resemblance to its examples.

docs/method.md has the formulas.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array, sigmoid, softmax
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.heads.solver import fit_logistic
from robot_tral.learning.points import Points, weighted_sum
from robot_tral.learning.projection import BoxProjection
from robot_tral.perception.attention import Attention
from robot_tral.perception.colours import colour_share
from robot_tral.perception.detector import Prompts
from robot_tral.perception.windows import zoom_for
from robot_tral.tasks.scope import colour_in


class Trust(NamedTuple):
    """A weight for each piece of evidence that a box is of a class."""

    constant: float
    name: float  # The log-odds by the name alone.
    correction: float  # What nearby answers add to the name's probability.
    resemblance: float  # The mean re-identification score with the class's examples.


@dataclass(frozen=True)
class SceneSettings:
    """The three rows are fitted on the pool splits, by benchmarks/fit_scene_head.py."""

    everyday: Trust = Trust(-0.8, 1, 10.7, 3.6)  # For a kind that the vocabulary has.
    described: Trust = Trust(-2.5, 0.8, 10.5, 8)  # For another kind, such as "blue can".
    particular: Trust = Trust(-3.6, 0.74, 10.3, 11.3)
    spread: Trust = Trust(0.2, 0.1, 0.7, 0.5)  # How far a class's own weights may stray from those.
    noise: float = 0.04  # An answer's variance, where the kernel's is 1.
    name_discount: float = 0.5  # In logits, of the name's probability that answers correct.
    answers_each: int = 128  # The most examples, and the most other answers, that a class fits to.
    least_colour: float = 0.06  # The share of a "blue can" that has to be blue.
    colour_sharpness: float = 4  # Logits for each factor e that it falls short.


SCENE = SceneSettings()


class _ClassFit(NamedTuple):
    rows: Array
    """The answers that it was fitted to."""
    kernel_weights: Array
    weights: Array
    """(3 + parts,): those of `Trust`, with resemblance part by part."""
    held_out: Array
    """(rows,): each answer's probability of being of this class, by the other answers."""


class SceneHead(Classifier):
    least_confidence = 0.6
    project: BoxProjection

    def predict(self, points: Points) -> Array:
        logits = np.einsum("noe,oe->no", self.evidence(points), self._trust).astype(float)
        for column, (word, least) in self._colours.items():
            ratio = colour_share(points.features["colours"], word) / least
            ceiling = SCENE.colour_sharpness * np.log(ratio + 1e-3)
            logits[:, column] = -np.logaddexp(-logits[:, column], -ceiling)
        # "Sam's mug" does not compete with "mug": it takes its own share of it.
        narrower, wider = np.nonzero(self.labeller.within & ~np.eye(logits.shape[1], dtype=bool))
        np.add.at(logits.T, narrower, np.logaddexp(logits.T[wider], 0))
        return softmax(np.column_stack([logits, np.zeros(len(logits))]))

    def evidence(self, points: Points) -> Array:
        """Return the (n, objects, 4) evidence that `Trust` lists."""
        corrections = weighted_sum(self.kernel_rows(points), self._kernel_weights, len(points.has))
        dots = points.joint.dot(self._means)
        resemblance = self.project.similarity(dots, points.has, self._means_have)
        parts = (np.ones_like(dots), points.by_name, corrections, resemblance)
        return np.stack(parts, axis=-1)

    @cached_property
    def attention(self) -> Attention:
        sizes = self.known.features["size"]
        usual = [np.median(sizes[own]) for own in self.is_member.T if own.any()]
        return Attention(
            Prompts(self.task.objects, zoom_for(min(usual, default=1))), (self._judge,)
        )

    def _judge(self, features: Array) -> Array:
        return np.asarray(1 - self.predict(self.project(features))[:, -1])

    def _fit(self) -> None:
        known, space = self.known, self.project.space
        self.is_member = self.is_example[:, :-1] @ self.labeller.within
        """(examples, objects): also true of "mug" for an example of "Sam's mug"."""
        is_refused = ~(self.allowed[:, :-1] @ self.labeller.within)
        shares = (self.is_member / np.maximum(self.is_member.sum(axis=0), 1)).astype(np.float32)
        means, means_have = shares.T @ known.joint.rows(), shares.T @ known.has
        # Refusals that a class would nearly accept teach it most.
        nearness = self.project.similarity(known.joint.dot(means), known.has, means_have)
        nearness = SCENE.everyday.correction * nearness + known.by_name
        inverses: dict[bytes, Array] = {}
        self.fits: list[_ClassFit] = []
        for column in range(len(self.task.objects)):
            own = self._by_id[self.is_member[self._by_id, column]]
            others = np.flatnonzero(is_refused[:, column])
            others = others[np.argsort(-nearness[others, column], kind="stable")]
            rows = np.sort(np.r_[own[: SCENE.answers_each], others[: SCENE.answers_each]])
            if (key := rows.tobytes()) not in inverses:
                inverses[key] = _noisy_inverse(self.project.kernel_among(known, rows))
            self.fits.append(self._fit_class(column, rows, inverses[key], means[column]))

        self.basis = np.unique(np.concatenate([fit.rows for fit in self.fits]))
        self._kernel_weights = np.zeros((len(self.basis), len(self.fits)), np.float32)
        for column, fit in enumerate(self.fits):
            self._kernel_weights[np.searchsorted(self.basis, fit.rows), column] = fit.kernel_weights
        weights = np.array([fit.weights for fit in self.fits], np.float32)
        by_part = np.maximum(weights[:, 3:], 1e-3)
        self._trust = np.column_stack([weights[:, :3], by_part.sum(axis=1)])
        self._means = means * np.repeat(by_part / space.weights, space.widths, axis=1)
        self._means_have = means_have * by_part / space.weights
        self._colours = self._colours_demanded()

    def _fit_class(self, column: int, rows: Array, inverse: Array, mean: Array) -> _ClassFit:
        known, space = self.known, self.project.space
        is_member, by_name = self.is_member[rows, column], known.by_name[rows, column]
        residuals = is_member - sigmoid(by_name - SCENE.name_discount)
        kernel_weights = inverse @ residuals

        # The evidence that each answer would have had without itself, in closed form.
        members = self.is_member[:, column]
        others = (members.sum() - is_member)[:, None]
        vectors, has = known.joint.rows(rows), known.has[rows]
        rest = (members.sum() * mean - is_member[:, None] * vectors) / np.maximum(others, 1)
        rest_have = (known.has[members].sum(axis=0) - is_member[:, None] * has) / np.maximum(
            others, 1
        )
        corrections = residuals - kernel_weights / np.diag(inverse)
        resemblance = space.scores_by_part(vectors, rest, has * rest_have)
        evidence = np.column_stack([np.ones(len(rows)), by_name, corrections, resemblance])

        usual = self.usual_trust(column)
        by_name_alone = np.r_[0, 1, usual.correction, 0 * space.weights]
        start = np.r_[usual[:3], usual.resemblance * space.weights / space.weights.sum()]
        spread = np.r_[SCENE.spread[:3], np.full(len(space.weights), SCENE.spread.resemblance)]
        is_fair = others[:, 0] > 0  # A class's only example has nothing to resemble.
        weights = by_name_alone
        if members.any():
            weights = fit_logistic(evidence[is_fair], is_member[is_fair], start, spread)
        held_out = sigmoid(np.where(is_fair, evidence @ weights, by_name))
        return _ClassFit(rows, kernel_weights, weights, held_out)

    def usual_trust(self, column: int) -> Trust:
        """Return the weights that a class starts from once it has an example."""
        if self.labeller.is_particular[column]:
            return SCENE.particular
        return SCENE.described if self.texts.is_unfamiliar[column] else SCENE.everyday

    def _colours_demanded(self) -> dict[int, tuple[str, float]]:
        """Return, by column, a name's colour word and the share of an object that it must fit."""
        demanded = {}
        for column, word in enumerate(map(colour_in, self.task.objects)):
            if word:  # The person knows best, so the bar is below all their examples.
                own = colour_share(self.known.features["colours"][self.is_member[:, column]], word)
                if (least := float((own / 3).min(initial=SCENE.least_colour))) > 1e-3:
                    demanded[column] = word, least
        return demanded


def _noisy_inverse(kernel: Array) -> Array:
    """Return the inverse of the answers' covariance."""
    # Pairs that lack different parts, such as colour, can make the kernel slightly indefinite.
    values, vectors = np.linalg.eigh(kernel)
    return np.asarray(vectors / (np.maximum(values, 0) + SCENE.noise) @ vectors.T)
