"""Fit a diagnosis model with Q fixed."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from skillmine.core import thresholds
from skillmine.core.errors import InputError
from skillmine.core.findings import Findings
from skillmine.core.notes import Item, Note, Option, Skill
from skillmine.core.parallel import Scheduler, seed_sequence, workers
from skillmine.core.responses import Responses
from skillmine.core.rules import NAMED_RULES, Rule
from skillmine.core.saved_model import SavedModel
from skillmine.files.answers import read_responses
from skillmine.files.options import ReadOptions, Source
from skillmine.files.q_matrix import read_q
from skillmine.items.table import flag_notes
from skillmine.models.diagnosis import goodness
from skillmine.models.diagnosis.selection import MOST_SKILLS_IN_A_TABLE
from skillmine.models.diagnosis.shares import share_moments
from skillmine.models.sampling.answers import Answers
from skillmine.result import Result
from skillmine.selection.given_q import require_sampleable
from skillmine.selection.identifiability import identifiability
from skillmine.selection.verdict import judge
from skillmine.tasks.fit import tables as fit_tables
from skillmine.tasks.fit import text
from skillmine.tasks.fit.contest import Contest
from skillmine.tasks.fit.likelihood import can_list_profiles, fit_by_likelihood
from skillmine.tasks.fit.sampling import fit_by_sampling

_MOST_STARTS = 1000
# summary.json always has these keys, with null where a figure cannot be given.
_STATISTICS = (
    "log_likelihood",
    "parameters",
    "aic",
    "bic",
    "srmsr",
    "m2",
    "m2_df",
    "m2_p",
    "rmsea",
)


def fit(
    data: Source,
    q: Source,
    *,
    rule: str = "auto",
    monotone: bool = True,
    starts: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Fit a cognitive diagnosis model to the answers, taking the Q-matrix as given.

    Parameters
    ----------
    data : path, DataFrame or array
        Answers, student x item or as a log. A blank is not seen, rather than wrong. An item
        with part marks is a sequence of steps that share its skills.
    q : path, DataFrame or array
        Which item needs which skills: a 0/1 table, or a list of item and skill names.
    rule : {'auto', 'dina', 'dino', 'additive', 'gdina'}
        How an item's skills combine. 'auto' chooses for each item by BIC.
    monotone : bool
        Whether one more skill must never mean less success.
    starts : int, optional
        The number of starting points. By default 3, and up to 24 if those disagree.
    seed, jobs, scheduler
        As in `discover`.
    **reading
        How to read `data`, as in `read`.

    Returns
    -------
    Result
        `mastery` (student x skill), `items`, `skill_correlations`, `comparison`, the `tables`
        'skills', 'item-parameters', 'item-pairs' and 'profiles', and the fit `statistics`.

    Notes
    -----
    The models are those of de la Torre (2011), fitted by marginal maximum likelihood with a free
    proportion for every mastery profile. Where profiles are too many to list, the model is
    sampled instead, and a warning says so.
    """
    _check_options(rule, starts)
    contest_seed, start_seeds = seed_sequence(seed).spawn(2)
    with workers(jobs, scheduler):
        everything = read_responses(data, **reading)
        given = read_q(q, everything)
        responses, needs, left_out = _usable_part(everything, given.cells)
        require_sampleable(needs)
        _require_small_tables(needs, rule)
        answers = Answers.of(responses)
        by_likelihood = can_list_profiles(responses, answers.scale, needs.shape[1])

        contest = Contest.of(
            answers, needs, NAMED_RULES.get(rule), np.random.default_rng(contest_seed)
        )
        evidence = contest.evidence(responses.typical_students())

        if by_likelihood:
            # On unrelated answers every start finds a peak of its own, and none means anything.
            starts = starts or (1 if judge(evidence) == "no-structure" else None)
            fitted = fit_by_likelihood(
                responses,
                answers.scale,
                needs,
                start_seeds,
                rule=NAMED_RULES.get(rule),
                monotone=monotone,
                starts=starts,
            )
        else:
            fitted = fit_by_sampling(responses, answers, needs, contest.sampled)
        moments = share_moments(fitted.chance, answers.scale)
        pairs = goodness.pair_fit(responses, answers.scale, *moments, fitted.proportions)
        items = fit_tables.fitted_items(everything, needs, fitted, pairs)

    answered = responses.answers_per_student() > 0
    skills = fit_tables.skill_table(fitted, needs, answered)
    joining = set(items["rule"]) - {Rule.NONE, Rule.ONE_SKILL}
    identified = identifiability(
        needs, conjunctive=joining in (set(), {Rule.NEEDS_ALL}, {Rule.NEEDS_ANY})
    )
    unsure = skills.index[skills["accuracy"] < thresholds.SOUND_ACCURACY]
    faults = text.faults(needs, identified, fitted)
    evidence = replace(evidence, solid=len(skills) - len(unsure), sound=not faults)
    verdict = judge(evidence)
    if withheld := verdict == "no-structure" or fitted.overfitted:
        skills["accuracy"] = np.nan
    statistics: dict[str, Any] = {
        **dict.fromkeys(_STATISTICS),
        **fitted.statistics,
        "srmsr": pairs.srmsr,
        "accuracy": None if withheld else fitted.profile_accuracy,
        "identifiable": identified.answer,
        "monotone": monotone or not by_likelihood,
    }
    tables = {
        "skills": skills,
        "item-parameters": fitted.item_parameters,
        "item-pairs": fit_tables.linked_pairs(pairs, needs.index),
    }
    if by_likelihood:
        tables["profiles"] = fit_tables.profile_table(fitted, needs.columns)
    comparison = contest.table(verdict)

    warnings = [*everything.warnings, *given.warnings, *left_out, *fitted.warnings]
    if not by_likelihood and (starts or not monotone):
        warnings.append(text.SAMPLER_OPTIONS)
    if pairs.sampled:
        warnings.append(text.PAIRS_SAMPLED)
    findings = Findings(
        command="fit",
        headline=text.headline(evidence, rule, needs, unsure, faults),
        advice=text.advice(evidence, identified),
        model=rule,
        verdict=verdict,
        skills=needs.shape[1],
        seed=seed,
        warnings=(*warnings, *flag_notes(items)),
        q=given.cells[needs.columns],
        mastery=pd.DataFrame(fitted.mastery, responses.students, needs.columns),
        items=items,
        skill_correlations=fit_tables.skill_correlations(fitted, needs.columns),
        comparison=comparison,
        tables=tables,
        statistics=statistics,
        sections=text.sections(statistics, tables, items, comparison, identified),
        responses=everything,
        saved_model=SavedModel.of(
            responses, needs.columns, rule, fitted.scorer, verdict, fitted.parameters
        ),
        sources=given.sources,
    )
    return Result(findings)


def _check_options(rule: str, starts: int | None) -> None:
    if rule not in (rules := ("auto", *NAMED_RULES)):
        raise InputError(
            "There is no rule {rule!r}. The rules are {rules:10}.", rule=str(rule), rules=rules
        )
    if starts is not None and not (
        isinstance(starts, int | np.integer) and 0 < starts <= _MOST_STARTS
    ):
        raise InputError(
            "{cure} must be a whole number from 1 to {most}, not {starts}.",
            cure=Option("starts"),
            most=_MOST_STARTS,
            starts=repr(starts),
        )


def _require_small_tables(q: pd.DataFrame, rule: str) -> None:
    if rule == "gdina" and (wide := q.sum(axis=1) > MOST_SKILLS_IN_A_TABLE).any():
        raise InputError(
            "G-DINA takes at most {most} skills to a question, and Q gives more to {items}. "
            "Use {cures:or}.",
            most=MOST_SKILLS_IN_A_TABLE,
            items=Item.each(q.index[wide]),
            cures=[Option("rule", "auto"), Option("rule", "additive")],
        )


def _usable_part(
    responses: Responses, q: pd.DataFrame
) -> tuple[Responses, pd.DataFrame, list[Note]]:
    """Keep the items that have both answers and a skill, and the skills that those items need."""
    kept = q[(responses.answers_per_item() > 0) & q.any(axis=1)]
    if len(kept) < 2:
        raise InputError(
            "A fit needs at least two questions that have both answers and a skill in Q, and "
            "found {found}. Check that both files use the same names for the questions.",
            found=len(kept),
        )
    needed, warnings = kept.any(), []
    if unused := len(q) - len(kept):  # reading has named them already
        template = "Left out of the fit for having no skill or no answers: {items:#question}."
        warnings.append(Note("items-left-out", template, items=unused))
        responses = responses.on_items(kept.index)
    if not needed.all():
        template = "Left out because no answered question needs them: {skills}."
        warnings.append(Note("skills-left-out", template, skills=Skill.each(q.columns[~needed])))
    return responses, kept.loc[:, needed], warnings
