"""The given skills against one ability and against no structure, on answers held out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.findings import Verdict
from skillmine.core.rules import Rule
from skillmine.models.sampling.answers import Answers
from skillmine.selection.candidates import Candidate
from skillmine.selection.given_q import fit_fixed_q
from skillmine.selection.rivals import Rivals
from skillmine.selection.verdict import Evidence
from skillmine.tasks.engine_tables import comparison_table
from skillmine.tasks.fit.sampling import SAMPLER_RULES


@dataclass(frozen=True, eq=False)
class Contest:
    answers: Answers
    no_structure: Candidate
    one_ability: Candidate
    sampled: Candidate

    @classmethod
    def of(
        cls, answers: Answers, q: pd.DataFrame, rule: Rule | None, rng: np.random.Generator
    ) -> Self:
        rival_rng, sampler_rng = rng.spawn(2)
        rivals = Rivals(answers, rival_rng)
        progress.announce("Testing the skills on answers held out")
        bound = SAMPLER_RULES.get(rule) if rule else None
        sampled = fit_fixed_q(answers, "binary", q, sampler_rng, bound)
        return cls(answers, rivals.no_structure, rivals.one_ability(sampled), sampled)

    def evidence(self, students: int) -> Evidence:
        """Return the evidence for a verdict, as if the fit were sound and every skill solid."""
        skills, related = self.sampled.skills, (self.sampled, self.one_ability)
        return Evidence(
            students=students,
            structure=max(each.gain_over(self.no_structure).z for each in related),
            several=self.sampled.gain_over(self.one_ability).z if skills > 1 else 0,
            skills=skills,
            solid=skills,
        )

    def table(self, verdict: Verdict) -> pd.DataFrame:
        fits = self.no_structure, self.one_ability, self.sampled
        table = comparison_table(fits, self.sampled, self.answers.count)
        table.loc[table["chosen"], "model"] = "your Q-matrix"
        table["chosen"] = np.arange(3) == {"no-structure": 0, "one-ability": 1}.get(verdict, 2)
        return table
