"""How many skills a test measures, by every method."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.random import Generator

from skillmine.core import progress
from skillmine.core.findings import Findings, Role, Section
from skillmine.core.parallel import Scheduler, seed_sequence, workers
from skillmine.core.responses import Responses
from skillmine.core.thresholds import CONVINCING
from skillmine.core.words import counted, listed
from skillmine.files.answers import read_responses
from skillmine.files.options import ReadOptions, Source
from skillmine.models.sampling.answers import Answers
from skillmine.papers import counting
from skillmine.papers.counting import READS, Count
from skillmine.papers.dense import LARGE, MOST_CELLS, MOST_ITEMS, DenseAnswers
from skillmine.papers.spectrum import parallel_analysis, singular_values
from skillmine.result import Result
from skillmine.selection.candidates import ITEMS_PER_SKILL, MODELS
from skillmine.selection.search import most_skills
from skillmine.simulation.design import require_whole
from skillmine.tasks.discover.run import discover_by_engine
from skillmine.tasks.discover.text import repeats_warning

_MOST_NMF_ITEMS = 250  # a longer test would need thousands of large factorisations
_FEWEST_ITEMS, _FEWEST_STUDENTS = 4, 10
_SMALL = 50_000  # cells


def count(
    data: Source,
    *,
    expert: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Count a test's skills by every method, and recommend one number.

    The recommendation is the main engine's. Beside it stand parallel analysis, the singular
    values and the wrapper of Beheshti et al. (2012), bi-cross-validation and NMF's stability.

    Parameters
    ----------
    data
        A file, a DataFrame or an array, as for `discover`. A blank is never a wrong answer.
    expert
        The number of skills that an expert expects, to test against the answers.
    seed, jobs, scheduler
        The same seed gives the same result on any number of cores, or on a Dask cluster.
    **reading
        How to read `data`; see `read`.

    Returns
    -------
    Result
        With `skills`, `verdict` and `comparison`. `statistics['methods']` maps each method to
        its count, or to None if the test is too large or small for it, and
        `tables['count-curves']` holds the curves.
    """
    if expert is not None:
        require_whole("expert", expert, 1, 10_000)
    responses = read_responses(data, **reading)
    testable = expert if expert and expert <= most_skills(Answers.of(responses)) else None
    with workers(jobs, scheduler):
        found = discover_by_engine(
            responses, model="auto", skills=None, seed=seed, also_try=testable
        )
        assert found.skills is not None and found.comparison is not None
        rng = np.random.default_rng(seed_sequence(seed))
        others, notes = _other_counts(responses, max(found.skills, testable or 0), rng)
    counts = {"engine": Count(found.skills, _evidence(found.comparison)), **others}
    numbers = {name: counts[name].skills if name in counts else None for name in READS}
    statistics: dict[str, Any] = {"methods": numbers}
    shown = {
        "method": list(READS),
        "skills": ["not run" if number is None else str(number) for number in numbers.values()],
        "what it reads": list(READS.values()),
    }
    sections = [Section("Each method's count", notes, pd.DataFrame(shown))]
    if expert:
        finding, sentence = _judged(expert, found, tested=testable is not None)
        statistics["expert"] = {"skills": expert, "finding": finding}
        sections.insert(0, Section("The expert's count", (sentence,)))
    curves = pd.concat({name: each.curve for name, each in counts.items()}, names=["method"])
    findings = Findings(
        command="count",
        headline=_headline(found, {name: each.skills for name, each in others.items()}),
        model=found.model,
        verdict=found.verdict,
        skills=found.skills,
        seed=seed,
        warnings=responses.warnings + repeats_warning(responses) + found.warnings,
        comparison=found.comparison,
        tables={"count-curves": curves.reset_index("method").reset_index(drop=True)},
        statistics=statistics,
        sections=(*sections, *(s for s in found.sections if s.role == Role.COMPARISON)),
        responses=responses,
    )
    return Result(findings)


def _other_counts(
    responses: Responses, expected: int, rng: Generator
) -> tuple[dict[str, Count], tuple[str, ...]]:
    """Run the methods that need a dense table, on a sample of students if that is too large."""
    if len(responses.items) > MOST_ITEMS:
        return {}, (f"Only the engine takes more than {MOST_ITEMS:,} items.",)
    room = MOST_CELLS // len(responses.items)
    answered = rng.permutation(np.flatnonzero(responses.answers_per_student()))
    answers = DenseAnswers.of(responses.of_students(answered[:room])).answers
    students, items = answers.shape
    if items < _FEWEST_ITEMS or students < _FEWEST_STUDENTS:
        return {}, (
            f"The other methods need {_FEWEST_STUDENTS} students and {_FEWEST_ITEMS} items whose "
            "answers vary.",
        )
    progress.announce("Comparing the answers with shuffled ones")
    eigenvalues = parallel_analysis(answers, rng)
    most = max(expected, eigenvalues.above_chance(), 4) + 4
    most = min(most, 2 * items // 3, students // 2)
    counts = counting.by_parallel_analysis(eigenvalues, most)
    counts |= counting.by_singular_values(singular_values(answers, rng), most)
    notes = [
        f"The drop and the NMF methods look at up to {most} skills. Of these only "
        "bi-cross-validation can find fewer than 2."
    ]
    if len(answered) > room:
        notes.append(f"All but the engine used a random {counted(room, 'student')}.")
    if items > _MOST_NMF_ITEMS:
        return counts, (*notes, f"The NMF methods take at most {_MOST_NMF_ITEMS} items here.")
    sample = answers[: LARGE // items]
    if len(sample) < students:
        notes.append(f"The NMF methods used a random {counted(len(sample), 'student')}.")
    repeats = 10 if sample.size <= _SMALL else 4
    counts |= counting.by_wrapper(sample, most, repeats, rng)
    counts |= counting.by_stability(sample[: _SMALL // items], most, repeats, rng)
    if len(sample) > _SMALL // items:
        notes.append(f"The restarts of NMF used a random {counted(_SMALL // items, 'student')}.")
    return counts, tuple(notes)


def _evidence(comparison: pd.DataFrame) -> pd.DataFrame:
    fits = comparison[comparison["skills"] > 0]
    curve = fits.rename(columns={"log_loss": "value"}).assign(series="log loss, " + fits["model"])
    return curve[["series", "skills", "value", "standard_error"]]


def _headline(found: Findings, others: dict[str, int]) -> str:
    assert found.skills is not None
    lead = {
        "no-structure": "Recommended: no skills. The answers show no link between questions.",
        "one-ability": "Recommended: 1 skill. One general ability explains the answers as well "
        "as separate skills do.",
    }.get(str(found.verdict), f"Recommended: {counted(found.skills, 'skill')}.")
    if found.verdict == "weak":
        lead += " Which question needs which is much in doubt."
    if not others:
        return lead
    differing = sorted(number for number in others.values() if number != found.skills)
    if not differing:
        return f"{lead} All {len(others) + 1} methods agree."
    numbers = [str(number) for number in dict.fromkeys(differing)]
    how_many = "all" if len(differing) == len(others) else len(differing)
    return (
        f"{lead} The methods disagree: {how_many} of the other {len(others)} "
        f"{'says' if len(differing) == 1 else 'say'} "
        f"{listed(numbers).replace(' and ', ' or ')}. The recommendation is the main engine's, "
        "because it allows for ability, difficulty and how skills combine."
    )


def _judged(expert: int, found: Findings, *, tested: bool) -> tuple[str, str]:
    """Return the finding on an expert's count, as a word and as a sentence."""
    assert found.skills is not None and found.comparison is not None
    skills = counted(expert, "skill")
    if expert == found.skills:
        return "supported", f"The answers support the expert's {skills}."
    if not tested:
        return "untestable", (
            f"These answers cannot show {skills}: each skill needs {ITEMS_PER_SKILL} questions "
            "whose answers vary, and there is a limit on the number of skills. "
            "'skillmine check' tests the expert's Q-matrix itself."
        )
    table = found.comparison
    rows = table[(table["skills"] == expert) & (table["model"].isin(MODELS) | (expert == 1))]
    nearest = rows.sort_values("behind_best").iloc[0]
    if nearest["behind_best"] <= CONVINCING * nearest["standard_error"]:
        return "possible", (
            f"The answers neither call for the expert's {skills} nor rule that out: it predicts "
            f"about as well as {found.skills}. More students could settle it."
        )
    errors = nearest["behind_best"] / nearest["standard_error"]
    behind = f"predict {errors:.1f} standard errors worse than the best"
    if expert < found.skills:
        return "too-few", f"The answers show more than the expert's {skills}: so few {behind}."
    return "too-many", (
        f"The answers do not support the expert's {skills}: that many {behind}. The skills may "
        "be real, but this test does not tell them all apart."
    )
