"""The search over models and numbers of skills."""

from dataclasses import dataclass

import numpy as np

from skillmine.core import progress
from skillmine.core.findings import Verdict
from skillmine.core.responses import Responses
from skillmine.core.thresholds import CONVINCING
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.posterior import Posterior
from skillmine.models.sampling.rows import MOST_SKILLS, WIDEST_FOUND_ROW
from skillmine.selection.candidates import ITEMS_PER_SKILL, MODELS, Candidate
from skillmine.selection.close_calls import Weighted, close_calls, hedged, unseen_skills
from skillmine.selection.fitter import HOPELESS, Fitter
from skillmine.selection.prerequisites import allowing_prerequisites
from skillmine.selection.rivals import Rivals

_FAR_BEHIND = 4.0  # standard errors; a model this far back is not tried at other counts
_SAMPLE_ANSWERS, _SAMPLE_SKILLS = 30_000, 5
_RUN_OFF = 3  # the most fits that run longer to decide a close choice


@dataclass(frozen=True, eq=False)
class Discovery:
    answers: Answers
    chosen: Candidate  # with no skills, where none were asked for and none were found
    posterior: Posterior | None
    curves: Candidate | None  # flexible curves over one ability, where they should score students
    tried: list[Candidate]  # the rivals too
    close_calls: list[Weighted]
    simpler: Verdict | None  # 'no-structure' or 'one-ability', if that explains as much
    settled: bool
    ruled_out: tuple[str, ...]  # models that fell far behind on a sample of a large test


def most_skills(answers: Answers) -> int:
    return min(max(int(answers.varies.sum()) // ITEMS_PER_SKILL, 1), MOST_SKILLS)


def search(
    responses: Responses,
    answers: Answers,
    model: str,
    skills: int | None,
    seed: np.random.SeedSequence,
    also_try: int | None = None,
) -> Discovery:
    """Find the best model and count, where `model` is 'auto' or `skills` is None."""
    models = MODELS if model == "auto" else (model,)
    fitter = Fitter(answers, np.random.default_rng(seed))
    rivals = Rivals(answers, fitter.rng)
    first = skills or min(max(fitter.factors.standing_out, 2), most_skills(answers))
    hopeful = _screen(responses, fitter, models, first)
    if skills is None:
        if not fitter.effort.sharp:
            fitter.glimpse(
                [(each, count) for each in hopeful for count in (first, first - 1) if count]
            )
        chosen = _run_off(fitter, [_walk(fitter, each, first) for each in hopeful], rivals)
    else:
        chosen = _best_at(fitter, hopeful, skills)
    simpler = rivals.verdict(_leader(fitter) if skills is None else chosen)
    if skills is None and simpler == "one-ability":
        chosen = _best_at(fitter, models, 1)
    posterior, settled, close = None, True, []
    if skills is None and simpler == "no-structure":
        chosen = rivals.no_structure
    else:
        if not simpler:
            close = close_calls(chosen, _usable(fitter), rivals.one_ability(chosen))
        elif skills is None:
            fits = list(fitter.fits.values())
            close = unseen_skills(fits, rivals.one_ability(_leader(fitter)), answers.count)
        chosen, posterior, settled = fitter.settle(chosen)
        posterior = allowing_prerequisites(hedged(posterior, close))
        simpler = simpler if skills is None else rivals.verdict(chosen)
    if also_try:
        _best_at(fitter, hopeful, also_try)
    bendable = (chosen.model, chosen.skills) == ("continuous", 1) and model == "auto"
    return Discovery(
        answers,
        chosen,
        posterior,
        rivals.flexible if bendable and rivals.flexible.score > chosen.score else None,
        [rivals.no_structure, rivals.one_ability(chosen), *fitter.fits.values()],
        close,
        simpler,
        settled,
        tuple(each for each in models if each not in hopeful and (each, first) not in fitter.fits),
    )


def _best_at(fitter: Fitter, models: tuple[str, ...], skills: int) -> Candidate:
    return max((fitter.fit(model, skills) for model in models), key=lambda fit: fit.score)


def _screen(
    responses: Responses, fitter: Fitter, models: tuple[str, ...], skills: int
) -> tuple[str, ...]:
    """Return the models that are not far behind at one count, on a sample if need be."""
    if len(models) == 1 or skills == 1:
        return models
    if fitter.answers.count > 3 * _SAMPLE_ANSWERS:
        fitter = Fitter(Answers.of(_sample(responses, fitter, skills)), fitter.rng.spawn(1)[0])
        skills = min(skills, _SAMPLE_SKILLS, most_skills(fitter.answers))
    if skills == 1:
        return models
    models = _not_behind(fitter.glimpse([(model, skills) for model in models]), HOPELESS)
    if len(models) == 1:
        return models
    return _not_behind([fitter.fit(model, skills) for model in models], _FAR_BEHIND)


def _not_behind(fits: list[Candidate], margin: float) -> tuple[str, ...]:
    best = max(fits, key=lambda fit: fit.score)
    return tuple(fit.model for fit in fits if not best.beats(fit, margin))


def _sample(responses: Responses, fitter: Fitter, skills: int) -> Responses:
    """Return the items of a few skills, and some of the students who answered most of them."""
    rows = fitter.factors.rows(skills, WIDEST_FOUND_ROW, fitter.rng, jitter=0)
    # Growing the set by the items that it gains keeps those with several skills in it.
    chosen = 0
    for _ in range(min(skills, _SAMPLE_SKILLS)):
        options = [chosen | 1 << k for k in range(skills) if not chosen >> k & 1]
        chosen = max(options, key=lambda mask: np.bitwise_count(rows[rows & ~mask == 0]).sum())
    sample = responses.on_items(responses.items[rows & ~chosen == 0])
    answered = sample.answers_per_student()
    order = np.argsort(-answered + fitter.rng.random(len(answered)))
    enough = np.searchsorted(np.cumsum(answered[order]), _SAMPLE_ANSWERS)
    return sample.of_students(order[: max(enough, 500)])


def _walk(fitter: Fitter, model: str, first: int) -> Candidate:
    """Try neighbouring counts until the preferred one has been compared with both of its."""
    fits, pruned = {first: fitter.fit(model, first)}, set()
    while True:
        usable = [fit for fit in fits.values() if fit.uses_every_skill()]
        skills = _simplest_as_good(usable).skills if usable else min(fits)
        counts = [
            k for k in (skills - 1, skills, skills + 1) if 1 <= k <= most_skills(fitter.answers)
        ]
        untried = [count for count in counts if count not in fits]
        leading = [
            count
            for count in counts[1:]
            if count > 2 and count not in pruned and not untried
            if fits[count].beats(fits[count - 1], CONVINCING)
        ]
        if untried and fitter.effort.sharp and 1 < untried[0] < skills:
            pruned.add(skills)
            fits[skills - 1] = fitter.pruned(fits[skills], fits[skills])
        elif untried:
            fits[untried[0]] = fitter.fit(model, untried[0], leader=fits[skills])
        elif leading:
            pruned.add(leading[0])
            fits[leading[0] - 1] = fitter.pruned(fits[leading[0]], fits[skills])
        else:
            return fits[skills]


def _run_off(fitter: Fitter, finalists: list[Candidate], rivals: Rivals) -> Candidate:
    """Choose among all fits, after a longer run for those that the choice hangs on."""
    if not _usable(fitter):
        return finalists[0]
    chosen, leader = _simplest_as_good(_usable(fitter)), _leader(fitter)
    close = [fit for fit in _usable(fitter) if not leader.beats(fit, CONVINCING + 1)]
    near_the_bar = [fit for fit in close if leader.beats(fit, CONVINCING - 1)]
    if rivals.is_close(leader) or any(fit.skills <= chosen.skills for fit in near_the_bar):
        progress.announce("Running the closest explanations for longer")
        fewest = sorted(close, key=lambda fit: (fit is not leader, fit.skills, -fit.score))
        for fit in fewest[:_RUN_OFF]:
            fitter.lengthened(fit)
    several = [fit for fit in _usable(fitter) if fit.skills > 1]
    return _simplest_as_good(several or _usable(fitter) or finalists)


def _usable(fitter: Fitter) -> list[Candidate]:
    return [fit for fit in fitter.fits.values() if fit.uses_every_skill()]


def _leader(fitter: Fitter) -> Candidate:
    return max(_usable(fitter) or fitter.fits.values(), key=lambda fit: fit.score)


def _simplest_as_good(fits: list[Candidate]) -> Candidate:
    """Return the fit with the fewest skills that the best does not convincingly beat."""
    best = max(fits, key=lambda fit: fit.score)
    as_good = [fit for fit in fits if not best.beats(fit, CONVINCING)]
    return min(as_good, key=lambda fit: (fit.skills, -fit.score))
