"""Scores and predictions under the weights that one of the papers' methods found."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.notes import Option
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.beliefs import Belief, Cohort, alike
from skillmine.models.factorisation import projection, states

NMF_MODELS = ("nmf", "nmf-conjunctive")
MEANINGS = {
    "nmf": MasteryScale.WEIGHT,
    "nmf-conjunctive": MasteryScale.WEIGHT,
    "barnes": MasteryScale.BEST_FITS,
    "pca": MasteryScale.PERCENTILE,
    "cluster": MasteryScale.PERCENTILE,
}
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class FactorScorer:
    model: str
    weights: Floats  # item x skill; all 0 for an item that was left out
    means: Floats  # (items,) predicted where nothing better is known
    loss: str = ""  # NMF
    sds: Floats | None = None  # pca and cluster: (items,)
    rates: Floats | None = None  # barnes: (2, items) success without and with the skills

    uses_every_attempt = False

    @property
    def mastery_scale(self) -> MasteryScale:
        return MEANINGS[self.model]

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        used, skills = self.weights.any(axis=1), self.weights.shape[1]
        width = max(len(self.means), 1 << skills if self.model == "barnes" else skills**2)
        mastery, predicted = [], []
        for group in responses.in_batches(max(1, _CELLS_AT_ONCE // width)):
            answers = np.where(used, group.matrix().astype(float), np.nan)
            levels, fitted = self._explain(answers)
            known = ~np.isnan(answers).all(axis=1, keepdims=True)
            mastery.append(np.where(known, levels, 0.5))
            if predict:
                predicted.append(np.where(known & used, fitted, self.means).clip(0.01, 0.99))
        return Scores(np.concatenate(mastery), np.concatenate(predicted) if predict else None)

    def believe(self, answers: Responses) -> Belief:
        mastery, predicted, *_ = self.score(answers, predict=True)
        assert predicted is not None

        def information(items: Ints) -> Floats:
            """With no posterior, favour an even chance on the skills that were least asked."""
            q, chance = self.q, predicted[0, items]
            doubt = (1.0 + q[answers.item].sum(axis=0)) ** -2
            return chance * (1 - chance) * (q[items] @ doubt) / q[items].sum(axis=1).clip(1)

        return Belief(mastery[0], predicted[0].__getitem__, information)

    def simulate(self, students: int, rng: Generator) -> Cohort:
        raise InputError(
            "A model of '{model}' does not say how students vary. Make one without {cure}.",
            model=self.model,
            cure=Option("model"),
        )

    @property
    def q(self) -> Bools:
        return np.asarray(self.weights > self.weights.max(axis=1, keepdims=True).clip(0) / 2)

    def with_item(self, needs: Bools) -> Self:
        like = alike(self.q, needs)

        def with_typical(by_item: Floats) -> Floats:
            return np.concatenate([by_item, by_item[..., like].mean(-1, keepdims=True)], axis=-1)

        weight = self.weights[like].max(axis=1).mean() / needs.sum()
        return replace(
            self,
            weights=np.vstack([self.weights, weight * needs]),
            means=with_typical(self.means),
            sds=None if self.sds is None else with_typical(self.sds),
            rates=None if self.rates is None else with_typical(self.rates),
        )

    def _explain(self, answers: Floats) -> tuple[Floats, Floats]:
        if self.model in NMF_MODELS:
            flip = self.model == "nmf-conjunctive"
            data = projection.Masked.of(1 - answers if flip else answers)
            skills = projection.skills_given(data, self.weights, self.loss)
            # A weight of 1 alone accounts for the whole of the skill's heaviest item.
            levels, fitted = (skills * self.weights.max(axis=0)).clip(0, 1), skills @ self.weights.T
            return (1 - levels, 1 - fitted) if flip else (levels, fitted)
        if self.rates is not None:
            q = self.weights > 0
            nearest = states.nearest_states(answers, q)
            passes = nearest @ states.ideal_answers(q)
            levels = (nearest @ states.every_state(q.shape[1])).clip(0, 1)
            return levels, self.rates[0] * (1 - passes) + self.rates[1] * passes
        assert self.sds is not None
        # Regression scores, which shrink towards the middle for a student with few answers.
        noise = np.sqrt((1 - (self.weights**2).sum(axis=1)).clip(0.2))
        data = projection.Masked.of((answers - self.means) / (self.sds * noise))
        scaled = self.weights / noise[:, None]
        precision = projection.grams(scaled.T, data.seen).T + np.eye(scaled.shape[1])
        scores = np.linalg.solve(precision, (data.values @ scaled)[..., None])[..., 0]
        return ndtr(scores), self.means + self.sds * (scores @ self.weights.T)


def load(saved: SavedModel) -> FactorScorer:
    items, skills = len(saved.items), len(saved.skills)
    if saved.model not in MEANINGS or not skills:
        raise damaged(f"'{saved.model}' with {skills} skills is not one of the papers' methods")
    means = saved.floats("means", (items,), 0, 1)
    if saved.model in NMF_MODELS:
        if (loss := saved.parameters.get("loss")) not in projection.LOSSES:
            raise damaged("'loss' must be kl or frobenius")
        return FactorScorer(saved.model, saved.floats("weights", (items, skills), 0), means, loss)
    weights = saved.floats("weights", (items, skills))
    if saved.model != "barnes":
        sds = saved.floats("spreads", (items,), 0, 1).clip(1e-6)
        return FactorScorer(saved.model, weights, means, sds=sds)
    if skills > states.MOST_SKILLS:
        raise damaged(f"'barnes' has at most {states.MOST_SKILLS} skills")
    return FactorScorer(saved.model, weights, means, rates=saved.floats("rates", (2, items), 0, 1))
