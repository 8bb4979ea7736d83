"""Skills and learning curves from a tutor log."""

from collections.abc import Collection
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.errors import InputError
from skillmine.core.findings import Findings
from skillmine.core.parallel import Scheduler, seed_sequence, workers
from skillmine.core.q_matrix import QMatrix
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel
from skillmine.core.scales import MasteryScale
from skillmine.core.words import counted, listed
from skillmine.files.answers import read_responses
from skillmine.files.datashop_output import Template
from skillmine.files.factors import read_factors
from skillmine.files.options import ReadOptions, Source
from skillmine.files.q_matrix import read_q
from skillmine.models.afm.curves import learning_curves, skill_table
from skillmine.models.afm.fitting import Spreads, fit_with_spreads
from skillmine.models.afm.log import Log, SkillMap
from skillmine.models.afm.scoring import AfmScorer
from skillmine.models.afm.study import sampled, study
from skillmine.models.scorers import score_students
from skillmine.result import Result
from skillmine.tasks.learn import tables
from skillmine.tasks.learn import text as wording
from skillmine.tasks.learn.comparison import GIVEN, compare

SEARCHES = ("all", "factors", "none")
_MOST_FOLDS, _MOST_MASTERY_CELLS = 20, 200_000_000


def learn(
    data: Source,
    q: Source | None = None,
    *,
    factors: Source | None = None,
    search: str = "all",
    item_difficulty: bool = True,
    aptitude: bool = True,
    folds: int = 3,
    kc_template: Source | None = None,
    kc_name: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Improve a tutor's skill map, and say how each skill is learnt and who has mastered it.

    The model is the Additive Factors Model of Cen, Koedinger and Junker.

    Parameters
    ----------
    data
        A log with one answer a row, or a DataShop student-step export. Every attempt counts, in
        order of time, or of rows where there is no time. A blank is not an attempt.
    q
        The skill map to start from, or the name of one in the log. By default, the best of the
        log's own maps, or else one that is discovered from the answers.
    factors
        A table of item x factor to split, merge and add skills by, or the name of a map in the log.
    search
        'all' tries the changes that the log and the factors suggest, 'factors' only the latter,
        and 'none' keeps the map.
    item_difficulty, aptitude
        Whether the reported model has a difficulty for each item, and an aptitude of each student
        for each skill. With neither it is the classic model. The search always has both.
    folds
        Of the cross-validation that compares maps.
    kc_template, kc_name
        DataShop's KC-model export, and a name for the new model. `save` then writes a file that
        DataShop can import.
    seed, jobs, scheduler
        The same seed gives the same result on any number of cores, or on a Dask cluster.
    **reading
        How to read `data`; see `read`.

    Returns
    -------
    Result
        With `q` (item x skill), `changes`, `comparison`, `items`, `mastery` (student x skill: the
        chance of success on the next typical item), and in `tables` 'skills', 'learning-curves'
        and 'practice' (student x skill: attempts so far).
    """
    _check_options(search, factors, folds, kc_template, kc_name, reading.get("attempt", "all"))
    sample_rng, study_rng, folds_rng = map(np.random.default_rng, seed_sequence(seed).spawn(3))
    reading["attempt"] = "all"
    responses = read_responses(data, **reading)
    _require_enough(responses, folds)
    items = responses.items
    own = {name: SkillMap.of(each) for name, each in responses.skill_maps.items()}
    given = None if q is None or _names_map(q, own) else read_q(q, responses)
    hints = _factors(factors, responses)
    template = None if kc_template is None else Template.read(kc_template, items, kc_name)
    if given:
        starts = {GIVEN if GIVEN not in own else f"{GIVEN} Q": SkillMap.of(given.cells)}
    elif q is not None:
        starts = {q: own[q]}
    else:  # DataShop's Single-KC and Unique-step are baselines, not somebody's map
        starts = {name: m for name, m in own.items() if 1 < m.skills < len(items)}
    _require_room(responses, starts)
    spreads = Spreads(difficulty=0.5 * bool(item_difficulty), aptitude=0.5 * bool(aptitude))

    with workers(jobs, scheduler):
        log = Log.of(responses)
        sample = sampled(log, sample_rng)
        found = study(
            sample, starts, SkillMap.of(hints.cells) if hints else None, search, study_rng
        )
        progress.announce("Comparing the maps")
        compared = compare(sample, items, found, starts | own, spreads, folds, folds_rng)
        progress.announce("Fitting the recommended map")
        fitted = fit_with_spreads(log.under(found.recommended), spreads)
        scorer = AfmScorer.of(fitted)
        mastery = score_students(scorer, responses, predict=False).mastery

    final = found.recommended.frame(items)
    curves = learning_curves(fitted)
    skills = skill_table(fitted, curves)
    changes = tables.changes_table(found, items)
    verdict = wording.verdict_of(compared, found, skills, sample.students)
    inputs = [each for each in (given, hints, template) if each]
    findings = Findings(
        command="learn",
        headline=wording.headline(found, verdict, changes),
        model="afm",
        verdict=verdict,
        skills=final.shape[1],
        seed=seed,
        warnings=(
            *responses.warnings,
            *(warning for each in inputs for warning in each.warnings),
            *wording.doubts(found, fitted, skills, sample, search, responses.students),
        ),
        q=final,
        given_q=None if found.origin is None else found.start.frame(items),
        mastery=pd.DataFrame(mastery.round(4), responses.students, final.columns, copy=False),
        mastery_scale=MasteryScale.NEXT_ANSWER,
        items=tables.item_table(responses, fitted, sample),
        comparison=compared.table,
        changes=changes,
        tables={
            "skills": skills,
            "learning-curves": curves,
            "practice": tables.practice_table(responses, fitted),
        },
        statistics=tables.statistics(found, fitted, compared.table, sample),
        sections=wording.sections(found, changes, compared.table, skills, folds),
        attachments={"datashop-kc-model.txt": template.filled(final)} if template else {},
        responses=responses,
        saved_model=SavedModel.of(responses, final.columns, "afm", "afm", verdict, scorer.saved()),
        sources=tuple(path for each in inputs for path in each.sources),
    )
    return Result(findings)


def _names_map(source: Source, maps: Collection[str]) -> bool:
    """Tell the name of one of the log's own maps from a file."""
    if not isinstance(source, str) or not maps or Path(source).expanduser().is_file():
        return False
    if source not in maps and not Path(source).suffix:
        raise InputError(
            f"There is no file '{source}', and the log has no skill map of that name. "
            f"Its maps are {listed(maps, 20)}."
        )
    return source in maps


def _factors(source: Source | None, responses: Responses) -> QMatrix | None:
    if _names_map(source, responses.skill_maps):
        return QMatrix(cells=responses.skill_maps[str(source)])
    return None if source is None else read_factors(source, responses)


def _check_options(
    search: str, factors: Source, folds: int, template: Source, name: str | None, attempt: str
) -> None:
    if search not in SEARCHES:
        raise InputError(f"There is no search {search!r}. Choose from {listed(SEARCHES)}.")
    if search == "factors" and factors is None:
        raise InputError("A search by factors needs them. Give --factors FILE.")
    if search == "none" and factors is not None:
        raise InputError("The factors are for a search. Leave out --factors or --search none.")
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= _MOST_FOLDS:
        raise InputError(f"--folds must be a whole number from 2 to {_MOST_FOLDS}, not {folds!r}.")
    if name is not None and template is None:
        raise InputError(
            "--kc-name names the model in a file for DataShop. Give --kc-template too."
        )
    if attempt != "all":
        raise InputError("learn counts every attempt as practice. Leave --attempt out.")


def _require_enough(responses: Responses, folds: int) -> None:
    counts = {"student": responses.answers_per_student(), "item": responses.answers_per_item()}
    for noun, answers in counts.items():
        if (count := int((answers > 0).sum())) < folds:
            cure = f"Give --folds {count}, or a" if count > 1 else "Give a"
            raise InputError(
                f"The log has {counted(count, noun)} with answers, which is fewer than the "
                f"{folds} folds of the cross-validation. {cure} log with more {noun}s."
            )
    if responses.share.min() == responses.share.max():
        raise InputError(
            "Every answer in the log has the same mark, so nothing shows skill or learning. "
            "Check the column of marks with 'skillmine read'."
        )


def _require_room(responses: Responses, starts: dict[str, SkillMap]) -> None:
    skills = max((each.skills for each in starts.values()), default=1)
    if len(responses.students) * skills > _MOST_MASTERY_CELLS:
        raise InputError(
            f"Students times skills must be at most {_MOST_MASTERY_CELLS:,}. Learn from a sample "
            "of the students, then give the rest to 'skillmine score'."
        )
