"""Fit a diagnosis model with Q fixed."""

from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.errors import InputError
from skillmine.core.findings import Findings, Verdict
from skillmine.core.parallel import Scheduler, seed_sequence, workers
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel
from skillmine.core.words import counted, listed
from skillmine.files.answers import read_responses
from skillmine.files.options import ReadOptions, Source
from skillmine.files.q_matrix import read_q
from skillmine.items.keys import looks_miskeyed
from skillmine.models.diagnosis import goodness
from skillmine.models.diagnosis.rules import RULES, Rule
from skillmine.models.diagnosis.selection import MOST_SKILLS_IN_A_TABLE
from skillmine.models.diagnosis.shares import share_moments
from skillmine.models.sampling.answers import Answers
from skillmine.result import Result
from skillmine.selection.given_q import fit_fixed_q, require_sampleable
from skillmine.selection.identifiability import identifiability
from skillmine.selection.rivals import Rivals
from skillmine.tasks.engine_tables import comparison_table, flag_warnings
from skillmine.tasks.fit import tables as fit_tables
from skillmine.tasks.fit import text as fit_summary
from skillmine.tasks.fit.likelihood import can_list_profiles, fit_by_likelihood
from skillmine.tasks.fit.sampling import SAMPLER_RULES, fit_by_sampling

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
    rule: Rule | Literal["auto"] = "auto",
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
    rival_seed, sampler_seed, start_seeds = seed_sequence(seed).spawn(3)
    with workers(jobs, scheduler):
        everything = read_responses(data, **reading)
        given = read_q(q, everything)
        responses, needs, left_out = _usable_part(everything, given.cells)
        require_sampleable(needs)
        _require_small_tables(needs, rule)
        answers = Answers.of(responses)
        by_likelihood = can_list_profiles(responses, answers.scale, needs.shape[1])

        # The rivals are judged on answers held out, so the skills enter that contest the same way.
        rivals = Rivals(answers, np.random.default_rng(rival_seed))
        progress.announce("Testing the skills on answers held out")
        bound = None if rule == "auto" else SAMPLER_RULES[rule]
        rng = np.random.default_rng(sampler_seed)
        sampled = fit_fixed_q(answers, "binary", needs, rng, bound)
        simpler = rivals.verdict(sampled)
        contenders = rivals.no_structure, rivals.one_ability(sampled), sampled

        if by_likelihood:
            # On unrelated answers every start finds a peak of its own, and none means anything.
            starts = starts or (1 if simpler == "no-structure" else None)
            fitted = fit_by_likelihood(
                responses,
                answers.scale,
                needs,
                start_seeds,
                rule=rule,
                monotone=monotone,
                starts=starts,
            )
        else:
            fitted = fit_by_sampling(responses, answers, needs, sampled)
        moments = share_moments(fitted.chance, answers.scale)
        pairs = goodness.pair_fit(responses, answers.scale, *moments, fitted.proportions)
        items = fit_tables.item_table(everything, needs, fitted, pairs, looks_miskeyed(everything))

    answered = responses.answers_per_student() > 0
    students = int(answered.sum())
    skills = fit_tables.skill_table(fitted, needs, answered)
    joining = {each for each, size in zip(fitted.rules, needs.sum(axis=1), strict=True) if size > 1}
    conjunctive = rule in ("dina", "dino") or joining in (set(), {"dina"}, {"dino"})
    identified = identifiability(needs, conjunctive=conjunctive)
    weaknesses = fit_summary.weaknesses(needs, students, skills, identified, fitted)
    verdict: Verdict = simpler or ("weak" if weaknesses else "clear")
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
    comparison = comparison_table(contenders, sampled, answers.count)
    comparison.loc[comparison["chosen"], "model"] = "your Q-matrix"
    comparison["chosen"] = np.arange(3) == {"no-structure": 0, "one-ability": 1}.get(verdict, 2)

    warnings = [*everything.warnings, *given.warnings, *left_out, *fitted.warnings]
    warnings += flag_warnings(items)
    if not by_likelihood and (starts or not monotone):
        warnings.append("The sampler is always monotone, and does not take a number of starts.")
    if pairs.sampled:
        warnings.append("SRMSR and item fit come from a sample, since this test is very large.")
    findings = Findings(
        command="fit",
        headline=fit_summary.headline(verdict, rule, needs, students, weaknesses),
        model=rule,
        verdict=verdict,
        skills=needs.shape[1],
        seed=seed,
        warnings=tuple(warnings),
        q=given.cells[needs.columns],
        mastery=pd.DataFrame(fitted.mastery, responses.students, needs.columns),
        items=items,
        skill_correlations=fit_tables.skill_correlations(fitted, needs.columns),
        comparison=comparison,
        tables=tables,
        statistics=statistics,
        sections=fit_summary.sections(statistics, tables, items, comparison, identified),
        responses=everything,
        saved_model=SavedModel.of(
            responses, needs.columns, rule, fitted.scorer, verdict, fitted.parameters
        ),
        sources=given.sources,
    )
    return Result(findings)


def _check_options(rule: str, starts: int | None) -> None:
    if rule not in ("auto", *RULES):
        raise InputError(f"There is no rule {rule!r}. The rules are {listed(['auto', *RULES])}.")
    if starts is not None and not (
        isinstance(starts, int | np.integer) and 0 < starts <= _MOST_STARTS
    ):
        raise InputError(
            f"Starts must be a whole number from 1 to {_MOST_STARTS:,}, not {starts!r}."
        )


def _require_small_tables(q: pd.DataFrame, rule: str) -> None:
    if rule == "gdina" and (wide := q.sum(axis=1) > MOST_SKILLS_IN_A_TABLE).any():
        raise InputError(
            f"G-DINA takes at most {MOST_SKILLS_IN_A_TABLE} skills to a question, and Q gives more "
            f"to {listed(q.index[wide])}. Use the rule 'auto' or 'additive'."
        )


def _usable_part(
    responses: Responses, q: pd.DataFrame
) -> tuple[Responses, pd.DataFrame, list[str]]:
    """Keep the items that have both answers and a skill, and the skills that those items need."""
    kept = q[(responses.answers_per_item() > 0) & q.any(axis=1)]
    if len(kept) < 2:
        raise InputError(
            "A fit needs at least two questions that have both answers and a skill in Q, and "
            f"found {len(kept)}. Check that both files use the same names for the questions."
        )
    needed, warnings = kept.any(), []
    if len(kept) < len(q):
        # Reading has named them already.
        unused = counted(len(q) - len(kept), "question")
        warnings.append(f"Left out of the fit for having no skill or no answers: {unused}.")
        responses = responses.on_items(kept.index)
    if not needed.all():
        warnings.append(
            f"Left out because no answered question needs them: {listed(q.columns[~needed])}."
        )
    return responses, kept.loc[:, needed], warnings
