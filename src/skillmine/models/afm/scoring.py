"""Current mastery and predictions under a saved Additive Factors Model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores
from skillmine.core.scales import MasteryScale
from skillmine.models.afm import kernels
from skillmine.models.afm.fitting import Fit, Parameters, PriorSds
from skillmine.models.afm.log import Log, SkillMap


@dataclass(frozen=True, eq=False)
class AfmScorer:
    parameters: Parameters
    typical: Floats  # (skills,) the logit of a typical item, before any practice of the skill

    mastery_scale = MasteryScale.NEXT_ANSWER
    uses_every_attempt = True

    @classmethod
    def of(cls, fitted: Fit) -> Self:
        """A skill's typical item is the mean of those answered, with their other skills' parts."""
        parameters, design, at = fitted.parameters, fitted.design, fitted.design.blocks
        shared = fitted.coefficients.copy()
        shared[at.ability : at.easiness] = shared[at.aptitude :] = 0
        logit = design.by_entry(kernels.logits(design.rows, at, shared))
        skill, skills = design.rows.skill, design.skill_map.skills
        total = np.bincount(skill, logit, skills)
        total = total - parameters.rate * np.bincount(skill, design.rows.practice, skills)
        count = np.bincount(skill, minlength=skills)
        return cls(parameters, np.where(count, total / np.maximum(count, 1), parameters.intercept))

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        parameters = self.parameters
        design = Log.of(responses).under(parameters.skill_map)
        posteriors = parameters.filter_students(design)

        def chances(tags: np.ndarray, easiness: Floats) -> Floats:
            variance = float(parameters.prior_sds.aptitude) ** 2
            return kernels.next_answer_chances(
                design.rows, posteriors, tags, easiness, parameters.rate, variance
            )

        mastery = chances(np.arange(len(self.typical), dtype=np.int32)[:, None], self.typical)
        if not predict:
            return Scores(mastery, None)
        return Scores(mastery, chances(parameters.skill_map.tags, parameters.item_easiness()))

    def saved(self) -> dict[str, Any]:
        """Return the parameters that `load` reads."""
        parameters = self.parameters
        return {
            "tags": parameters.skill_map.tags,
            "intercept": parameters.intercept,
            "easiness": parameters.easiness,
            "rate": parameters.rate,
            "typical": self.typical,
            "difficulty": parameters.difficulty,
            "ability_sd": parameters.prior_sds.ability,
            "aptitude_sd": parameters.prior_sds.aptitude,
        }


def load(saved: SavedModel) -> AfmScorer:
    items, skills = len(saved.items), len(saved.skills)
    tags = saved.ints("tags", (items, None), -1, skills - 1)
    item, place = np.nonzero(tags >= 0)
    parameters = Parameters(
        SkillMap.of_links(item, tags[item, place], items, saved.skills),
        float(saved.floats("intercept", ())),
        saved.floats("easiness", (skills,)),
        saved.floats("rate", (skills,), 0),
        saved.floats("difficulty", (items,)),
        PriorSds(
            ability=float(saved.floats("ability_sd", (), 0, 100)),
            aptitude=float(saved.floats("aptitude_sd", (), 0, 100)),
        ),
    )
    return AfmScorer(parameters, saved.floats("typical", (skills,)))
