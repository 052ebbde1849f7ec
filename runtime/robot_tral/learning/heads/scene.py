"""The default head for boxes: each class weighs its name against resemblance to its examples.

docs/scenes.md has the formulas.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array, sigmoid, softmax
from robot_tral.learning.classifier import Classifier, Earlier
from robot_tral.learning.heads.colour_veto import colour_ceiling
from robot_tral.learning.heads.solver import fit_logistic
from robot_tral.learning.points import Points, weighted_sum
from robot_tral.learning.projection import BoxProjection
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.windows import zoom_for


class Trust(NamedTuple):
    """A weight for each piece of evidence that a box is of a class."""

    constant: float
    name: float  # The log-odds by the name alone.
    correction: float  # What nearby answers add to the probability that was expected of them.
    resemblance: float  # The mean re-identification score with the class's examples.


@dataclass(frozen=True)
class SceneSettings:
    """Chosen on the pool splits. benchmarks/fit_scene_head.py fits the first three."""

    everyday: Trust = Trust(-0.92, 1, 9.57, 4.67)  # For a kind that the vocabulary has.
    described: Trust = Trust(-4.86, 0.54, 10.73, 12.55)  # For another kind, such as "blue can".
    particular: Trust = Trust(-5.67, 0.64, 12, 12.86)
    spread: Trust = Trust(0.4, 0.12, 1.2, 1)  # How far a class's own weights may stray from those.
    particular_name_cap: float = -1  # The most that words say for a particular object, in logits.
    noise: float = 0.04  # An answer's variance, where the kernel's is 1.
    name_discount: float = 0.5  # In logits, of the name's probability that answers correct.
    refusal_margin: float = 1.5  # In logits, added to what was expected of a refused look-alike.
    least_expected: float = -1.5  # In logits. A refusal counts as if this much was expected of it.
    alike_name: float = -1  # A look-alike has these log-odds by name,
    alike_resemblance: float = 0.35  # or this resemblance.
    new_view: float = 0.25  # The resemblance of a class's next view, until it has two examples.
    answers_each: int = 128  # The most examples, and the most refusals, that a class is fitted to.


SCENE = SceneSettings()
_fit_numbers = count()


class ClassFit(NamedTuple):
    """One class's fit. The first three arrays have an entry for each answer that it rests on."""

    rows: Array
    """Of the classifier's examples."""
    kernel_weights: Array
    held_out: Array
    """The probability of being of this class, by the other answers alone."""
    weights: Array
    """(3 + parts,): those of `Trust`, with resemblance part by part."""
    number: int
    """No other fit has the same."""


class SceneHead(Classifier):
    least_confidence = 0.6
    project: BoxProjection
    _plain_means: tuple[Array, ...]
    """The mean of each class's joint vectors, and that of the parts which they have."""
    _nearness: Array
    """(examples, objects): how nearly each class would accept each answer's box."""

    def predict(self, points: Points) -> Array:
        return self._probabilities(points, self.evidence(points))

    def evidence(self, points: Points) -> Array:
        """Return the (n, objects, 4) evidence that `Trust` lists."""
        kernel_rows = self.kernel_rows(points)

        def sums(columns: list[int]) -> Array:
            weights = self._kernel_weights[:, columns]
            used = np.flatnonzero(weights.any(axis=1))
            return weighted_sum(
                [kernel_rows[row] for row in used], weights[used], len(points.has)
            ).T

        corrections = points.corrections([fit.number for fit in self.fits], sums)
        by_name = np.minimum(points.by_name, self._name_caps)
        ones = np.ones_like(by_name)
        return np.stack([ones, by_name, corrections, self._resemblance(points)], axis=-1)

    def held_out(self) -> Array:
        probabilities = np.full(self.is_member.shape, np.nan)
        for column, fit in enumerate(self.fits):
            probabilities[fit.rows, column] = fit.held_out
        return probabilities

    def look_alikes(self, points: Points) -> Array:
        resembles = self._resemblance(points) > SCENE.alike_resemblance
        return np.asarray(resembles | (points.by_name > SCENE.alike_name))

    def usual_trust(self, column: int) -> Trust:
        """Return the weights that a class starts from once it has an example."""
        if self.labeller.is_particular[column]:
            return SCENE.particular
        return SCENE.described if self.texts.is_unfamiliar[column] else SCENE.everyday

    @property
    def attention(self) -> Attention:
        return Attention(self._prompts, (self._judge,))

    @cached_property
    def _prompts(self) -> Prompts:
        sizes = self.known.features["size"]
        smallest = min((np.median(sizes[own]) for own in self.is_member.T if own.any()), default=1)
        return Prompts(self.task.objects, zoom_for(smallest))

    def _cautious(self, points: Points) -> Array:
        """Return `predict`, but never enough for a report by cheap features alone."""
        probabilities = self.predict(points)
        is_cheap = ~points.features["is_embedded"]
        own = np.minimum(probabilities[is_cheap, :-1], ATTENTION.embedded)
        probabilities[is_cheap] = np.column_stack([own, 1 - own.sum(axis=1)])
        return probabilities

    def _probabilities(self, points: Points, evidence: Array) -> Array:
        logits = np.einsum("noe,oe->no", evidence, self._trust).astype(float)
        colours = np.ascontiguousarray(points.features["colours"])
        for column, (name, fit) in enumerate(zip(self.task.objects, self.fits, strict=True)):
            own = self.known.features["colours"][fit.rows[self.is_member[fit.rows, column]]]
            ceiling = colour_ceiling(name, bool(self.labeller.is_particular[column]), own, colours)
            logits[:, column] = -np.logaddexp(-logits[:, column], -ceiling)
        # "Sam's mug" does not compete with "mug": it takes its own share of it.
        narrower, wider = self.labeller.narrowings.T
        np.add.at(logits.T, narrower, np.logaddexp(logits.T[wider], 0))
        return softmax(np.column_stack([logits, np.zeros(len(logits))]))

    def _resemblance(self, points: Points) -> Array:
        return self.project.similarity(points.joint.dot(self._means), points.has, self._means_have)

    def _judge(self, features: Array) -> Array:
        evidence = self.evidence(points := self.project(features))
        # Cheap features may not tell an example from its refused look-alike, so both are embedded.
        evidence[:, self.is_taught, 2] = np.maximum(evidence[:, self.is_taught, 2], 0)
        return self._probabilities(points, evidence)

    def _fit(self, earlier: Earlier | None) -> None:
        """A class keeps its earlier fit if it rests on the same answers, as most do."""
        space = self.project.space
        is_capped = self.labeller.is_particular & self.is_taught
        self._name_caps = np.where(is_capped, SCENE.particular_name_cap, np.inf).astype(np.float32)
        kept_fits = self._compare_with_means(earlier)
        means, means_have = self._plain_means
        inverses: dict[bytes, Array] = {}
        self.fits: list[ClassFit] = []
        for column, fit in enumerate(kept_fits):
            if fit is None:
                rows = self._rows_for(column)
                if (key := rows.tobytes()) not in inverses:
                    inverses[key] = _noisy_inverse(self.project.kernel_among(self.known, rows))
                resemblance = self._held_out_resemblance(
                    column, rows, means[column], means_have[column]
                )
                fit = self._fit_class(column, rows, inverses[key], resemblance)
            self.fits.append(fit)

        self.basis = np.unique(np.concatenate([fit.rows for fit in self.fits]))
        self._kernel_weights = np.zeros((len(self.basis), len(self.fits)), np.float32)
        for column, fit in enumerate(self.fits):
            self._kernel_weights[np.searchsorted(self.basis, fit.rows), column] = fit.kernel_weights
        # Each class's weights for the parts fold into its mean, so that one product compares all.
        weights = np.array([fit.weights for fit in self.fits], np.float32)
        by_part = np.maximum(weights[:, 3:], 1e-3)
        self._trust = np.column_stack([weights[:, :3], by_part.sum(axis=1)])
        self._means = means * np.repeat(by_part / space.weights, space.widths, axis=1)
        self._means_have = means_have * by_part / space.weights

    def _compare_with_means(self, earlier: Earlier | None) -> list[ClassFit | None]:
        """Find each class's mean, and each answer's nearness to it. Return the fits that stand."""
        known, classes = self.known, len(self.task.objects)
        self._plain_means = tuple(
            np.zeros((classes, part.shape[1]), np.float32)
            for part in (known.joint.levels, known.has)
        )
        self._nearness = np.zeros(self.is_member.shape, np.float32)
        is_changed, shared, fits = np.ones(classes, bool), 0, []
        if earlier and isinstance(old := earlier.classifier, SceneHead):
            shared, fits = earlier.shared, old.fits
            is_changed = self.is_member[shared:].any(axis=0) | old.is_member[shared:].any(axis=0)
            self._plain_means = tuple(part.copy() for part in old._plain_means)
            self._nearness[:shared] = old._nearness[:shared]
        means, means_have = self._plain_means
        for column in np.flatnonzero(is_changed):
            own = np.flatnonzero(self.is_member[:, column])
            means[column] = known.joint.rows(own).sum(axis=0) / max(len(own), 1)
            means_have[column] = known.has[own].sum(axis=0) / max(len(own), 1)
        for rows, columns in ((slice(shared), is_changed), (slice(shared, None), slice(None))):
            points = known.take(rows)
            dots = points.joint.dot(means[columns])
            resemblance = self.project.similarity(dots, points.has, means_have[columns])
            by_name = points.by_name[:, columns]
            self._nearness[rows, columns] = SCENE.described.resemblance * resemblance + by_name
        return [
            None if changed else self._if_it_stands(fits[column], column, shared)
            for column, changed in enumerate(is_changed)
        ]

    def _if_it_stands(self, fit: ClassFit, column: int, shared: int) -> ClassFit | None:
        """Return the fit, unless it lost an answer, or one from row `shared` on would join it."""
        if (fit.rows >= shared).any():
            return None
        refusals = self._nearness[fit.rows[self.is_refused[fit.rows, column]], column]
        bar = refusals.min() if len(refusals) == SCENE.answers_each else -np.inf
        joins = self.is_refused[shared:, column] & (self._nearness[shared:, column] >= bar)
        return None if joins.any() else fit

    def _rows_for(self, column: int) -> Array:
        """Return a class's examples, and the refusals that it would most nearly accept."""
        own = self._by_id[self.is_member[self._by_id, column]]
        others = np.flatnonzero(self.is_refused[:, column])
        others = others[np.argsort(-self._nearness[others, column], kind="stable")]
        return np.sort(np.r_[own[: SCENE.answers_each], others[: SCENE.answers_each]])

    def _held_out_resemblance(self, column: int, rows: Array, mean: Array, has: Array) -> Array:
        """Return each answer's (rows, parts) scores with the class's examples but itself."""
        is_own = self.is_member[rows, column, None]
        total = np.float32(self.is_member[:, column].sum())
        vectors, rows_have = self.known.joint.rows(rows), self.known.has[rows]
        others = np.maximum(total - is_own, 1)
        rest = (total * mean - is_own * vectors) / others
        rest_have = (total * has - is_own * rows_have) / others
        return self.project.space.scores_by_part(vectors, rest, rows_have * rest_have)

    def _fit_class(self, column: int, rows: Array, inverse: Array, resemblance: Array) -> ClassFit:
        """Fit a Gaussian process to the surprise of each answer, and then the class's `Trust`."""
        is_own, by_name = self.is_member[rows, column], self.known.by_name[rows, column]
        usual, parts = self.usual_trust(column), self.project.space.weights
        start = np.r_[usual[:3], usual.resemblance * parts / parts.sum()]
        capped = np.minimum(by_name, self._name_caps[column])
        evidence = np.column_stack([np.ones(len(rows)), capped, np.zeros(len(rows)), resemblance])
        expected = by_name - SCENE.name_discount
        if is_own.any():  # A refusal has to undo its resemblance too.
            alike = evidence @ start + SCENE.refusal_margin
            expected = np.where(is_own, expected, np.logaddexp(expected, alike))
        else:
            expected = np.logaddexp(expected, SCENE.least_expected)
        residuals = is_own - sigmoid(expected)
        kernel_weights = inverse @ residuals
        evidence[:, 2] = residuals - kernel_weights / np.diag(inverse)  # Leave one out.

        weights = np.r_[0, 1, usual.correction, 0 * parts]
        is_fair = is_own.sum() > is_own  # A class's only example has nothing to resemble.
        if is_own.any():
            spread = np.r_[SCENE.spread[:3], np.full(len(parts), SCENE.spread.resemblance)]
            weights = fit_logistic(evidence[is_fair], is_own[is_fair], start, spread)
        reach = np.exp(self.project.sharpness * (SCENE.new_view - 1))
        evidence[~is_fair, 3:] = SCENE.new_view
        evidence[~is_fair, 2] += reach * residuals[~is_fair]
        return ClassFit(
            rows, kernel_weights, sigmoid(evidence @ weights), weights, next(_fit_numbers)
        )


def _noisy_inverse(kernel: Array) -> Array:
    """Return the inverse of the answers' covariance."""
    # Pairs that lack different parts, such as colour, can make the kernel slightly indefinite.
    values, vectors = np.linalg.eigh(kernel)
    return np.asarray(vectors / (np.maximum(values, 0) + SCENE.noise) @ vectors.T)
