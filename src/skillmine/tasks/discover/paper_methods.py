"""`discover` by NMF, or by one of the methods that the source papers compare it with."""

from typing import Any

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.errors import InputError
from skillmine.core.findings import Findings, Section, Verdict
from skillmine.core.parallel import seed_sequence
from skillmine.core.responses import Responses, numbered
from skillmine.core.saved_model import SavedModel
from skillmine.core.thresholds import SURE
from skillmine.core.words import counted, listed
from skillmine.items.keys import looks_miskeyed
from skillmine.models.factorisation import scoring, states
from skillmine.models.factorisation.projection import LOSSES
from skillmine.models.factorisation.scoring import NMF_MODELS
from skillmine.models.scorers import score_students
from skillmine.papers import barnes, nmf
from skillmine.papers.clustering import CLUSTERINGS
from skillmine.papers.dense import LARGE, DenseAnswers, standardised, why_too_large
from skillmine.papers.methods import Fit, Method, resampled, restarted, saved_parameters
from skillmine.papers.spectrum import parallel_analysis
from skillmine.papers.stability import consensus, cophenetic_correlation
from skillmine.simulation.design import require_between, require_whole
from skillmine.tasks.engine_tables import MISKEYED, flag_warnings

_MOST_SKILLS, _MOST_RESTARTS = 60, 1_000
_STEADY = 0.85  # the share of items that keep their skills in a typical resample
_TITLES = {
    "nmf": "NMF",
    "nmf-conjunctive": "NMF of the failures",
    "barnes": "Barnes's hill climbing",
    "pca": "Principal component analysis",
    "cluster": "Clustering",
}
_SERVES = {
    "loss": NMF_MODELS,
    "threshold": (*NMF_MODELS, "pca"),
    "restarts": (*NMF_MODELS, "barnes", "cluster"),
    "clustering": ("cluster",),
}


def discover_by_paper_method(
    responses: Responses,
    *,
    model: str,
    skills: int | None,
    seed: int,
    loss: str | None = None,
    threshold: float | None = None,
    restarts: int | None = None,
    clustering: str | None = None,
) -> Findings:
    """Keep the best of several starts, and resample the students to see how much of it holds."""
    settings = _checked(
        model, loss=loss, threshold=threshold, restarts=restarts, clustering=clustering
    )
    table = _table(responses, model)
    if skills is not None:
        _require_possible(model, skills, table)
    chance, starts, samples = np.random.default_rng(seed_sequence(seed)).spawn(3)
    progress.announce("Counting dimensions by parallel analysis")
    dimensions = parallel_analysis(table.answers, chance, cautious=True).above_chance()
    method = Method(model, int(skills or min(max(dimensions, 1), _MOST_SKILLS)), **settings)
    _require_possible(model, method.skills, table)

    large = table.answers.size > LARGE
    restarts = (restarts or (3 if large else 10)) if method.has_random_start else 1
    progress.announce(f"{_TITLES[model]} with {counted(method.skills, 'skill')}")
    fits = restarted(method, table.answers, starts.spawn(restarts))
    best = min(fits, key=lambda fit: fit.loss)
    progress.announce("Refitting to resamples of the students")
    refits = resampled(method, table.answers, best, samples.spawn(5 if large else 20))
    q = method.q(best.weights)
    certainty = (refits == q).all(axis=2).mean(axis=0)
    verdict = _verdict(method, dimensions, float(certainty.mean()), table)

    names, used = numbered("skill", method.skills), responses.items[table.used]
    means = np.nan_to_num(responses.success_rate(), nan=0.5)
    parameters = saved_parameters(method, table, best.weights, means)
    saved = SavedModel.of(responses, names, model, "factorisation", verdict, parameters)
    mastery = score_students(scoring.load(saved), responses, predict=False).mastery
    levels = standardised(mastery[responses.answers_per_student() > 0])

    def by_item(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(table.on_all_items(values), responses.items, names)

    tables = {"weights": by_item(best.weights)}
    statistics: dict[str, Any] = {
        "students": len(responses.students),
        "items": len(responses.items),
        "answers": len(responses.share),
        "certainty": float(certainty.mean()),
        "loss": float(best.loss),
        "restart_losses": [float(fit.loss) for fit in fits],
        "converged": best.converged,
    }
    if len(fits) > 1:
        agreement = consensus(fits)
        tables["consensus"] = pd.DataFrame(agreement, used, used.rename(None))
        statistics["cophenetic_correlation"] = cophenetic_correlation(agreement)
    items = _item_table(responses, table, pd.Series(certainty, used))
    return Findings(
        command="discover",
        headline=_headline(method, verdict, int((certainty >= SURE).sum()), len(items)),
        model=model,
        verdict=verdict,
        skills=method.skills,
        seed=seed,
        warnings=(
            *_doubts(method, best, table, dimensions, asked=skills is not None),
            *(flag_warnings(items) if dimensions else ()),
        ),
        q=by_item(q.astype(np.int8)),
        q_probability=by_item(refits.mean(axis=0)),
        mastery=pd.DataFrame(mastery.round(4), responses.students, names),
        mastery_scale=scoring.MEANINGS[model],
        items=items,
        skill_correlations=pd.DataFrame(levels.T @ levels, names.rename("skill"), names),
        tables=tables,
        statistics=statistics,
        sections=(_stability(statistics, len(refits)),),
        responses=responses,
        saved_model=saved,
    )


def _checked(model: str, **settings: Any) -> dict[str, Any]:
    """Return the settings given that belong to `Method`."""
    given = {name: value for name, value in settings.items() if value is not None}
    for name, value in given.items():
        if model not in _SERVES[name]:
            raise InputError(
                f"'{name}' is a setting of {listed(_SERVES[name])}, not of '{model}'. Leave it out."
            )
        choices = {"loss": LOSSES, "clustering": CLUSTERINGS}.get(name)
        if choices and value not in choices:
            raise InputError(f"There is no {name} {value!r}. Choose from {listed(choices)}.")
    if "threshold" in given:
        require_between("threshold", given["threshold"], 0.01, 1)
    if "restarts" in given:
        require_whole("restarts", given.pop("restarts"), 1, _MOST_RESTARTS)
        if given.get("clustering") == "hierarchical":
            raise InputError("Hierarchical clustering has no random start. Leave 'restarts' out.")
    return given


def _table(responses: Responses, model: str) -> DenseAnswers:
    if reason := why_too_large(responses):
        raise InputError(
            f"The model '{model}' needs the whole table of students by items in memory: {reason}. "
            "Use the default model, which holds only the answers given, or a sample of the file."
        )
    table = DenseAnswers.of(responses)
    if table.used.sum() < 2:
        raise InputError(
            f"The model '{model}' needs two items whose answers vary between students, and this "
            f"test has {table.used.sum()}. Check how the file was read, with 'skillmine read'."
        )
    return table


def _require_possible(model: str, skills: int, table: DenseAnswers) -> None:
    require_whole("skills", skills, 1, states.MOST_SKILLS if model == "barnes" else _MOST_SKILLS)
    students, items = table.answers.shape
    if skills > min(students, items):
        raise InputError(
            f"'skills' is {skills}, but the rank of {counted(students, 'student')} by "
            f"{counted(items, 'item')} whose answers vary is at most {min(students, items)}. "
            "Ask for fewer skills."
        )
    if model != "barnes":
        return
    most_students = min(barnes.MOST_DISTANCES, barnes.MOST_COMPARISONS // items) >> skills
    if students > most_students:
        raise InputError(
            f"'barnes' compares each of {students:,} students with {1 << skills:,} sets of skills. "
            f"With {skills} skills and {items:,} items the limit is {most_students:,} students. "
            "Use the default model, fewer skills or a sample of the file."
        )


def _verdict(method: Method, dimensions: int, certainty: float, table: DenseAnswers) -> Verdict:
    if dimensions < 2:
        return "one-ability" if dimensions else "no-structure"
    steady = certainty >= _STEADY and np.median((~np.isnan(table.answers)).sum(axis=0)) >= 50
    return "clear" if steady and dimensions == method.skills else "weak"


def _headline(method: Method, verdict: Verdict, sure: int, items: int) -> str:
    found = f"{_TITLES[method.model]} sorts the questions into {counted(method.skills, 'skill')}"
    if verdict == "no-structure":
        return (
            f"{found}, as it would any table. Parallel analysis finds no link between doing well "
            "on one question and on another, so this gives no ground for ranking students."
        )
    if verdict == "one-ability":
        return (
            f"{found}, and parallel analysis finds only one general ability in these answers. The "
            "default model is a more sensitive test for separate skills."
        )
    return (
        f"{found}. {sure:,} of {counted(items, 'question')} keep their skills in at least "
        f"{SURE:.0%} of resamples of the students."
        + " Treat the grouping as a lead to check, not as a finding."
        * (verdict == "weak")
    )


def _doubts(
    method: Method, best: Fit, table: DenseAnswers, dimensions: int, *, asked: bool
) -> list[str]:
    lines, (students, items) = [], table.answers.shape
    if not asked:
        lines.append(
            "This method cannot count skills, so the number comes from parallel analysis. "
            "'skillmine count' compares other ways to count them."
        )
    elif dimensions > 1 and dimensions != method.skills:
        lines.append(
            f"Parallel analysis finds {dimensions} skills, not the {method.skills} asked for. "
            "'skillmine count' compares other ways to count them."
        )
    bound = students * items / (students + items)
    if method.model in NMF_MODELS and method.skills >= bound:
        lines.append(
            f"The rank {method.skills} breaks r < nm/(n+m), which is {bound:.1f} here: the factors "
            "hold as many numbers as the answers do, so they can fit noise. Ask for fewer skills."
        )
    if not best.converged:
        lines.append(f"The loss was still falling after {nmf.MOST_ITERATIONS:,} iterations.")
    if empty := int((~method.q(best.weights).any(axis=0)).sum()):
        lines.append(f"No question was given to {counted(empty, 'skill')}. Ask for fewer.")
    if method.threshold is None and method.model != "barnes" and method.skills > 1:
        cure = "--threshold" if method.model in _SERVES["threshold"] else "the default model"
        lines.append(f"Each question gets one skill, even if it needs several; {cure} allows more.")
    return lines


def _item_table(responses: Responses, table: DenseAnswers, certainty: pd.Series) -> pd.DataFrame:
    seen = responses.answers_per_item()
    flags = {
        "nobody answered": seen == 0,
        "everyone got the same mark": ~table.used,
        MISKEYED: looks_miskeyed(responses),
    }
    columns = {
        "answers": seen,
        "success_rate": responses.success_rate(),
        "certainty": certainty.reindex(responses.items),
        "flag": np.select(list(flags.values()), list(flags), ""),
    }
    return pd.DataFrame(columns, responses.items)


def _stability(statistics: dict[str, Any], resamples: int) -> Section:
    lines = [
        f"Certainty here is the share of {resamples} resamples of the students that give a "
        "question the same skills. It shows how steady this method is, and a method can be "
        "steadily wrong."
    ]
    if len(losses := statistics["restart_losses"]) > 1:
        lines.append(
            f"This is the best of {len(losses)} starts, whose losses run from {min(losses):,.1f} "
            f"to {max(losses):,.1f}. The cophenetic correlation of their consensus matrix is "
            f"{statistics['cophenetic_correlation']:.3f}; 1 means that all agree."
        )
    return Section("Stability", tuple(lines))
