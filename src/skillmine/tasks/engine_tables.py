"""The main engine's output as the labelled tables of a result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.findings import Role, Section, Verdict
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel
from skillmine.core.scales import MasteryScale
from skillmine.core.words import listed
from skillmine.items.keys import looks_miskeyed
from skillmine.models.binary import describe as binary
from skillmine.models.one_ability import scoring as one_ability
from skillmine.models.probit import describe as probit
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.posterior import Posterior
from skillmine.models.scorers import load_scorer, score_students
from skillmine.selection.candidates import MODELS, Candidate, Effort

MEASURES_NOTHING, MISKEYED = "measures nothing", "looks mis-keyed"


def model_tables(
    responses: Responses,
    answers: Answers,
    model: str,
    posterior: Posterior | None,
    skills: pd.Index,
    verdict: Verdict,
    curves: Candidate | None = None,
) -> dict[str, Any]:
    """Return the fields of a Result that describe one fitted model; None has no skills.

    With `curves`, that fit of one ability scores the students in the model's place.
    """
    if posterior is None:
        description = probit.describe_no_skills(answers)
    elif model == "binary":
        description = binary.describe(posterior, answers, Effort.of(answers).saved_draws)
    else:
        description = probit.describe(posterior, answers)
    if curves:
        description = description._replace(
            scorer="one_ability",
            parameters=one_ability.parameters(curves.runs, answers.scale),
            mastery_scale=MasteryScale.ABOVE_AVERAGE,
        )
    saved = SavedModel.of(
        responses, skills, model, description.scorer, verdict, description.parameters
    )
    progress.announce("Working out who has mastered what")
    mastery = score_students(load_scorer(saved), responses, predict=False).mastery

    q = posterior.q if posterior else np.zeros((answers.items, 0), dtype=np.int8)
    seen = responses.answers_per_item()
    flags = {
        "nobody answered": seen == 0,
        "everyone got the same mark": ~answers.varies,
        MISKEYED: looks_miskeyed(responses),
        MEASURES_NOTHING: (q.sum(axis=1) == 0) & (posterior is not None),
    }
    items = {
        "answers": seen,
        "success_rate": responses.success_rate(),
        "certainty": np.where(answers.varies, posterior.certainty if posterior else np.nan, np.nan),
        "rule": description.item_columns["rule"],
        "flag": np.select(list(flags.values()), list(flags), ""),
        **description.item_columns,
    }

    def by_item(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, responses.items, skills)

    return {
        "skills": len(skills),
        "q": by_item(q),
        "q_probability": by_item(posterior.probability if posterior else q),
        "mastery": pd.DataFrame(mastery.round(4), responses.students, skills),
        "mastery_scale": description.mastery_scale,
        "items": pd.DataFrame(items, responses.items),
        "skill_correlations": pd.DataFrame(
            description.correlations, skills.rename("skill"), skills
        ),
        "tables": {}
        if description.loadings is None
        else {"loadings": by_item(description.loadings)},
        "saved_model": saved,
        "responses": responses,
    }


def flag_warnings(items: pd.DataFrame) -> tuple[str, ...]:
    advice = {
        MISKEYED: "Stronger students do no better on {}. Check the answer key.",
        MEASURES_NOTHING: "No skill explains the answers to {}. Check the wording and the key.",
    }
    flagged = {flag: items.index[items["flag"] == flag] for flag in advice}
    return tuple(
        advice[flag].format(listed(names)) for flag, names in flagged.items() if len(names)
    )


def comparison_table(fits: Iterable[Candidate], chosen: Candidate, answers: int) -> pd.DataFrame:
    """Compare fits by their log-loss for each answer, with paired standard errors."""
    fits = sorted(fits, key=lambda fit: (fit.model in MODELS, fit.model, fit.skills))
    best = max(fits, key=lambda fit: fit.score)
    return pd.DataFrame(
        {
            "model": fit.model,
            "skills": fit.skills,
            "log_loss": -fit.score / answers,
            "behind_best": best.gain_over(fit).value / answers,
            "standard_error": best.gain_over(fit).standard_error / answers,
            "chosen": fit is chosen,
        }
        for fit in fits
    )


def comparison_section(comparison: pd.DataFrame, notes: tuple[str, ...] = ()) -> Section:
    shown = pd.DataFrame(
        {
            "explanation": comparison["model"],
            "skills": comparison["skills"],
            "error": comparison["log_loss"].map("{:.4f}".format),
            "behind the best": [
                f"{behind:.4f} ± {error:.4f}" if behind else "best"
                for behind, error in comparison[["behind_best", "standard_error"]].to_numpy()
            ],
            "": np.where(comparison["chosen"], "chosen", ""),
        }
    )
    explained = "Error is the log-loss in predicting each answer from all others; lower is better."
    return Section("Explanations compared", (explained, *notes), shown, Role.COMPARISON)
