"""Test a person's Q-matrix against the answers, and propose repairs."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.findings import Findings
from skillmine.core.parallel import Scheduler, seed_sequence, workers
from skillmine.core.responses import Responses
from skillmine.core.words import listed
from skillmine.files import q_matrix
from skillmine.files.answers import read_responses
from skillmine.files.options import ReadOptions, Source
from skillmine.models.sampling.answers import Answers
from skillmine.result import Result
from skillmine.selection.candidates import Candidate
from skillmine.selection.given_q import require_sampleable
from skillmine.selection.identifiability import Identifiability, identifiability
from skillmine.selection.repair.drafts import UNSAID, Draft, Proposal
from skillmine.selection.repair.review import SKILL_KINDS, Review, review
from skillmine.selection.search import search
from skillmine.tasks.check import text as wording
from skillmine.tasks.discover.text import repeats_warning
from skillmine.tasks.engine_tables import (
    MEASURES_NOTHING,
    comparison_section,
    comparison_table,
    model_tables,
)

_CHANGE_COLUMNS = {
    "change": str,
    "item": str,
    "skill": str,
    "probability": float,
    "gain": float,
    "standard_error": float,
    "applied": bool,
    "evidence": str,
}


def check(
    data: Source,
    q: Source,
    *,
    lock: Source | None = None,
    model: str = "auto",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Say how well a Q-matrix explains the answers, and propose changes with their evidence.

    Parameters
    ----------
    data : path, DataFrame or array
        Answers, student x item or as a log. A blank is not seen, rather than wrong.
    q : path, DataFrame or array
        Which item needs which skills: a 0/1 table either way round, or a list of item and skill
        names. Skills are proposed for an item that has none.
    lock : path or DataFrame, optional
        The cells that must not change: a table like `q` with 1 for each, or a list of names.
    model : {'auto', 'binary', 'continuous'}
        Whether skills are mastered or not, or levels. 'auto' takes levels unless mastery predicts
        clearly better.
    seed, jobs, scheduler
        As in `discover`.
    **reading
        How to read `data`, as in `read`.

    Returns
    -------
    Result
        `changes` (strongest first), the recommended `q` with `q_probability` (item x skill),
        `mastery` (student x skill) and `items` under it, and `comparison`.

    Notes
    -----
    Identifiability is judged by the conditions of Gu and Xu (2021).
    """
    if model not in ("auto", *SKILL_KINDS):
        raise InputError(
            f"A Q-matrix cannot be checked under the model {model!r}. The models are "
            f"{listed(('auto', *SKILL_KINDS))}."
        )
    root = seed_sequence(seed)
    with workers(jobs, scheduler):
        responses = read_responses(data, **reading)
        given = q_matrix.read_q(q, responses, lock)
        locked = given.cells > 1 if given.locks is None else given.locks
        answers = Answers.of(responses)
        draft = _first_draft(answers, given.cells, locked)
        found = review(answers, draft, model, np.random.default_rng(root))
        kind = found.recommended.fit.model
        # A fresh sequence makes this the very search that `discover --model` runs.
        discovered = search(responses, answers, kind, None, seed_sequence(seed)).chosen
        result = _result(responses, answers, given.cells, found, discovered)
    warnings = [*responses.warnings, *repeats_warning(responses), *given.warnings]
    lock_file = (Path(lock),) if isinstance(lock, str | PathLike) else ()
    findings = replace(
        result,
        seed=seed,
        warnings=(*warnings, *result.warnings),
        sources=given.sources + lock_file,
    )
    return Result(findings)


def _first_draft(answers: Answers, q: pd.DataFrame, locked: pd.DataFrame) -> Draft:
    cells = q.to_numpy(np.int8, copy=True)
    if (usable := int((cells.any(axis=1) & answers.varies).sum())) < 2:
        raise InputError(
            f"A check needs at least two questions that have a skill in Q and whose answers vary, "
            f"and found {usable}. Check "
            "that both files use the same names for the questions."
        )
    require_sampleable(q)
    # Answers that are all alike say nothing about an item's skills.
    held = locked.to_numpy(bool) | ~answers.varies[:, None]
    cells[~cells.any(axis=1, keepdims=True) & ~held] = UNSAID
    return Draft(cells, held, tuple(q.columns))


def _result(
    responses: Responses,
    answers: Answers,
    given: pd.DataFrame,
    found: Review,
    discovered: Candidate,
) -> Findings:
    fit, names = found.recommended.fit, pd.Index(found.recommended.draft.names, dtype=str)
    verdict = wording.verdict_of(found, answers)
    tables = model_tables(
        responses, answers, fit.model, found.recommended.posterior, names, verdict
    )
    # The saved model holds Q fixed; how sure each cell is comes from the run where it could move.
    tables["q_probability"].iloc[:] = found.revision.posterior.probability
    items = tables["items"]
    items["certainty"] = np.where(answers.varies, found.certainty(), np.nan)
    unexplained = ~found.revision.posterior.q.any(axis=1)
    items.loc[items["flag"].isin(["", MEASURES_NOTHING]), "flag"] = ""
    items.loc[(items["flag"] == "") & unexplained, "flag"] = MEASURES_NOTHING

    one_ability = found.rivals.one_ability(found.given)
    contenders = {
        "no structure": found.rivals.no_structure,
        "one general ability": one_ability,
        "your Q-matrix": found.given,
        "the recommended Q-matrix": fit,
        "the best discovered Q-matrix": discovered,
    }
    if not any(proposal.applied for proposal in found.proposals):
        del contenders["the recommended Q-matrix"]
    comparison = _comparison(contenders, answers.count)
    changes = _changes(found.proposals, responses.items)
    gains = {
        "over_one_ability": found.given.gain_over(one_ability),
        "behind_discovered": discovered.gain_over(found.given),
        "gain_from_changes": fit.gain_over(found.given),
    }
    identified = _identifiability(given, fit.model, items)
    after = _identifiability(tables["q"], fit.model, items)
    statistics: dict[str, Any] = {
        "students": answers.students,
        "items": answers.items,
        "answers": answers.count,
        **{name: gain._asdict() for name, gain in gains.items()},
        "discovered_skills": discovered.skills,
        "proposals": len(changes),
        "applied": int(changes["applied"].sum()),
        "identifiable": identified.answer,
        "recommended_identifiable": after.answer,
    }
    return Findings(
        command="check",
        headline=wording.headline(found, answers, gains["over_one_ability"]),
        model=fit.model,
        verdict=verdict,
        warnings=wording.doubts(found, answers, verdict, items, tables["q"]),
        comparison=comparison,
        changes=changes,
        statistics=statistics,
        sections=(
            wording.overall_section(found, gains, discovered, given, tables["q"]),
            *wording.proposals_section(found.proposals, tables["q"]),
            wording.identifiability_section(identified, after, fit.model),
            comparison_section(comparison),
        ),
        given_q=given,
        **tables,
    )


def _comparison(contenders: dict[str, Candidate], answers: int) -> pd.DataFrame:
    named = {name: replace(fit, model=name) for name, fit in contenders.items()}
    chosen = named.get("the recommended Q-matrix", named["your Q-matrix"])
    table = comparison_table(named.values(), chosen, answers)
    return table.set_index("model").loc[list(named)].reset_index()


def _changes(proposals: list[Proposal], items: pd.Index) -> pd.DataFrame:
    """A change to a whole skill lists the items that the new or merged skill would have."""
    rows = [
        (
            proposal.change,
            "; ".join(items[list(proposal.items)]),
            " + ".join(proposal.skills) if proposal.change == "merge" else proposal.skills[0],
            round(proposal.probability, 4),
            round(proposal.gain.value, 2),
            round(proposal.gain.standard_error, 2),
            proposal.applied,
            proposal.evidence,
        )
        for proposal in proposals
    ]
    return pd.DataFrame(rows, columns=list(_CHANGE_COLUMNS)).astype(_CHANGE_COLUMNS)


def _identifiability(q: pd.DataFrame, model: str, items: pd.DataFrame) -> Identifiability:
    rules = set(items["rule"]) - {"", "one skill"}
    conjunctive = model == "binary" and rules in (set(), {"needs all"}, {"needs any"})
    return identifiability(q[items["answers"] > 0], conjunctive=conjunctive)
