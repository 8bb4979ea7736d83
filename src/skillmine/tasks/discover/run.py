"""Find the skills in a test from its answers alone."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.findings import Findings
from skillmine.core.marks import MarkScale
from skillmine.core.parallel import Scheduler, seed_sequence, workers
from skillmine.core.responses import Responses, numbered
from skillmine.core.words import counted, listed
from skillmine.files.answers import read_responses
from skillmine.files.options import ReadOptions, Source
from skillmine.files.q_matrix import read_q
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.rows import MOST_SKILLS
from skillmine.report.naming import with_suggested_names
from skillmine.result import Result
from skillmine.selection.candidates import ITEMS_PER_SKILL, MODELS
from skillmine.selection.search import most_skills, search
from skillmine.selection.tied_items import one_answer_each, tied_groups
from skillmine.tasks.discover import text as wording
from skillmine.tasks.engine_tables import comparison_section, comparison_table, model_tables

PAPER_METHODS = ("nmf", "nmf-conjunctive", "barnes", "pca", "cluster")


def discover(
    data: Source,
    *,
    skills: int | None = None,
    model: str = "auto",
    compare: Source | None = None,
    loss: str | None = None,
    threshold: float | None = None,
    restarts: int | None = None,
    clustering: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Find how many skills a test measures, which item needs which, and who has mastered what.

    Parameters
    ----------
    data
        A file, a DataFrame or an array: student x item, or one answer a row. A blank is an item
        that the student did not see, never a wrong answer.
    skills
        The number of skills. By default, the fewest that predict the answers as well as any.
    model
        'binary' (mastered or not), 'continuous' (levels), 'topics' (general ability and one
        topic an item), or 'auto' for whichever predicts best. 'nmf', 'nmf-conjunctive',
        'barnes', 'pca' and 'cluster' are the methods of Desmarais (2011).
    compare
        A known Q-matrix or list of tags, to measure the result against and to suggest names.
    loss, threshold, restarts, clustering
        Settings of the methods of Desmarais (2011).
    seed, jobs, scheduler
        The same seed gives the same result on any number of cores, or on the Dask cluster
        whose address or client is `scheduler`.
    **reading
        How to read `data`; see `read`.

    Returns
    -------
    Result
        With `verdict`, `skills`, `q` and `q_probability` (item x skill), `mastery` (student x
        skill), `items`, `skill_correlations` and `comparison`.
    """
    if model not in ("auto", *MODELS, *PAPER_METHODS):
        choices = listed(("auto", *MODELS, *PAPER_METHODS), 20)
        raise InputError(f"There is no model {model!r}. The models are {choices}.")
    settings: dict[str, Any] = {
        "loss": loss,
        "threshold": threshold,
        "restarts": restarts,
        "clustering": clustering,
    }
    given = [name for name, value in settings.items() if value is not None]
    if given and model not in PAPER_METHODS:
        raise InputError(
            f"'{given[0]}' is a setting of the papers' methods ({listed(PAPER_METHODS)}), not of "
            f"the model '{model}'. Leave it out, or choose one of them."
        )
    responses = read_responses(data, **reading)
    known = None if compare is None else read_q(compare, responses)
    warnings = responses.warnings + wording.repeats_warning(responses)
    with workers(jobs, scheduler):
        if model in PAPER_METHODS:
            from skillmine.tasks.discover.paper_methods import discover_by_paper_method

            result = discover_by_paper_method(
                responses, model=model, skills=skills, seed=seed, **settings
            )
        else:
            result = discover_by_engine(responses, model=model, skills=skills, seed=seed)
        if known:
            from skillmine.tasks.discover.comparing import compared_with

            result = replace(compared_with(result, known.cells, seed), sources=known.sources)
            warnings += known.warnings
    warnings = tuple(dict.fromkeys(warnings + result.warnings))
    return Result(with_suggested_names(replace(result, warnings=warnings)))


def discover_by_engine(
    responses: Responses, *, model: str, skills: int | None, seed: int, also_try: int | None = None
) -> Findings:
    """Run the main engine. `also_try` is a count to put in the comparison whatever its merit."""
    rng = np.random.default_rng(seed_sequence(seed))
    tied = tied_groups(responses, rng)
    untied = one_answer_each(responses, tied, rng) if tied else responses
    answers = Answers.of(untied, MarkScale.of(responses))
    for count in (skills, also_try):
        _require_possible(count, answers)
    found = search(untied, answers, model, skills, seed_sequence(seed), also_try)
    verdict, chosen = wording.verdict_of(found), found.chosen
    model = chosen.model if found.posterior else "none"
    names = numbered("skill", chosen.skills)
    tables = model_tables(responses, answers, model, found.posterior, names, verdict, found.curves)
    comparison = comparison_table(found.tried, found.curves or chosen, answers.count)
    return Findings(
        command="discover",
        headline=wording.headline(found, verdict, asked=skills is not None),
        model=model,
        verdict=verdict,
        seed=seed,
        warnings=wording.doubts(found, verdict, tables["items"], tables["skill_correlations"])
        + wording.ties_warning([responses.items[group] for group in tied]),
        comparison=comparison,
        statistics={
            "students": answers.students,
            "items": answers.items,
            "answers": len(responses.share),
            "certainty": wording.mean_certainty(found),
            "settled": found.settled,
        },
        sections=(comparison_section(comparison, wording.comparison_notes(found)),),
        **tables,
    )


def _require_possible(skills: int | None, answers: Answers) -> None:
    if skills is None:
        return
    if isinstance(skills, bool) or not isinstance(skills, int | np.integer) or skills < 1:
        raise InputError(f"The number of skills must be a whole number from 1 up, not {skills!r}.")
    if skills > most_skills(answers):
        reason = (
            f"the limit is {MOST_SKILLS}"
            if most_skills(answers) == MOST_SKILLS
            else f"each skill needs {ITEMS_PER_SKILL} items, and the test has "
            f"{counted(int(answers.varies.sum()), 'item')} whose answers vary"
        )
        raise InputError(
            f"Cannot look for {skills} skills: {reason}. Ask for at most {most_skills(answers)}, "
            "or leave the number out."
        )
