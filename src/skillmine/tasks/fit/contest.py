"""The given skills against one ability and against no structure, on answers held out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.findings import Verdict
from skillmine.core.responses import Responses
from skillmine.core.rules import Rule
from skillmine.models.binary.model import RULES, BinaryModel
from skillmine.models.sampling.answers import Answers
from skillmine.selection.baselines import Baselines
from skillmine.selection.fits import Fit
from skillmine.selection.given_q import fit_fixed_q
from skillmine.selection.verdict import Evidence
from skillmine.tasks.shared.comparison import Contender, comparison_table


@dataclass(frozen=True, eq=False)
class Contest:
    answers: Answers
    baselines: Baselines
    sampled: Fit

    @classmethod
    def of(
        cls,
        responses: Responses,
        answers: Answers,
        q: pd.DataFrame,
        rule: Rule | None,
        rng: np.random.Generator,
    ) -> Self:
        baselines = Baselines.of(responses, answers, rng)
        progress.announce("Testing the skills on answers held out")
        model = BinaryModel(rule if rule in RULES else None)
        return cls(answers, baselines, fit_fixed_q(answers, model, q, rng))

    def evidence(self) -> Evidence:
        """Return the evidence for a verdict, as if the fit were sound and every skill solid."""
        skills, evidence = self.sampled.skills, self.baselines.evidence(self.sampled.scores)
        if skills == 1:
            evidence = replace(evidence, several=0.0, excess=0.0)
        return replace(evidence, skills=skills, solid=skills)

    def table(self, verdict: Verdict) -> pd.DataFrame:
        simpler = {
            "no-structure": self.baselines.no_structure,
            "one-ability": self.baselines.one_ability,
        }
        own = Contender("your Q-matrix", self.sampled.skills, self.sampled.scores)
        return comparison_table(
            self.baselines, [own], simpler.get(verdict, own.scores), self.answers.count
        )
