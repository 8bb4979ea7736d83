"""`fit` by maximum likelihood, where every mastery profile can be listed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.arrays import Floats
from skillmine.core.marks import MarkScale
from skillmine.core.notes import Item, Note, Option
from skillmine.core.responses import Responses
from skillmine.core.rules import Rule
from skillmine.models.diagnosis import goodness
from skillmine.models.diagnosis.estimation import SAME_OPTIMUM, Estimate, Model, estimate
from skillmine.models.diagnosis.patterns import Patterns
from skillmine.models.diagnosis.rules import Layout, profiles
from skillmine.models.diagnosis.scoring import MOST_CHANCES, MOST_SKILLS, Diagnosis
from skillmine.models.diagnosis.selection import estimate_with_best_rules
from skillmine.models.diagnosis.shares import share_moments, share_slopes
from skillmine.models.diagnosis.standard_errors import standard_errors
from skillmine.tasks.fit.tables import Fitted, item_parameters

# One EM step costs students x profiles exponentials and answers x profiles additions.
_MOST_POSTERIORS, _MOST_ADDITIONS = 2**25, 2**30


def can_list_profiles(responses: Responses, scale: MarkScale, skills: int) -> bool:
    return (
        skills <= MOST_SKILLS
        and int(scale.steps.sum()) << skills <= MOST_CHANCES
        and len(responses.students) << skills <= _MOST_POSTERIORS
        and len(responses.share) << skills <= _MOST_ADDITIONS
    )


def fit_by_likelihood(
    responses: Responses,
    scale: MarkScale,
    q: pd.DataFrame,
    seeds: np.random.SeedSequence,
    *,
    rule: Rule | None,
    monotone: bool,
    starts: int | None,
) -> Fitted:
    needs, patterns = q.to_numpy(bool), Patterns.of(responses, scale)
    if rule is None:
        fit = estimate_with_best_rules(
            needs, scale.steps, patterns, seeds, monotone=monotone, starts=starts
        )
    else:
        model = Model(Layout(needs, [rule] * len(q), scale.steps), monotone)
        fit = estimate(model, patterns, seeds, starts=starts)

    progress.announce("Working out standard errors")
    diagnosis, layout = Diagnosis.of(fit, scale), fit.model.layout
    scores, accuracy = diagnosis.classify(patterns)
    errors = standard_errors(fit, patterns)
    falling = np.isin(
        np.arange(len(q)), layout.item_of_step[layout.falling_steps(fit.point.rates, 0.01)]
    )
    progress.announce("Measuring how well the model fits")
    overfitted = bool(patterns.students < layout.parameters_per_item().sum())
    m2 = None if overfitted else goodness.m2(fit, responses, scale)
    return Fitted(
        rules=layout.rules,
        mastery=scores.mastery,
        profiles=profiles(q.shape[1]),
        proportions=diagnosis.proportions,
        chance=diagnosis.chance(),
        profile_accuracy=float(accuracy),
        guess_and_slip=_guess_and_slip(fit, scale, errors),
        item_parameters=item_parameters(q, layout, fit.point.rates, errors),
        falling=falling,
        few_students=_few(fit, patterns.students),
        overfitted=overfitted,
        statistics={
            "estimation": "maximum likelihood",
            "log_likelihood": fit.log_likelihood,
            "parameters": fit.model.parameter_count,
            "aic": 2 * (fit.model.parameter_count - fit.log_likelihood),
            "bic": fit.bic(patterns.students),
            **(
                {
                    "m2": m2.value,
                    "m2_df": m2.degrees_of_freedom,
                    "m2_p": m2.p_value,
                    "rmsea": m2.rmsea,
                }
                if m2
                else {}
            ),
            "converged": fit.converged,
            "start_log_likelihoods": list(fit.starts),
        },
        warnings=tuple(_warnings(fit, patterns.students, q.index[falling])),
        scorer="diagnosis",
        parameters=diagnosis.parameters(),
    )


def _guess_and_slip(fit: Estimate, scale: MarkScale, errors: Floats) -> Floats:
    """Return item x (guess, slip, their errors), in shares of full marks."""
    layout = fit.model.layout
    ends = np.column_stack([layout.first, layout.first + layout.widths - 1])
    mean = share_moments(fit.point.rates[ends], scale)[0]
    # The delta method, taking an item's steps as independent: each counts different answers.
    variance = (share_slopes(fit.point.rates[ends], scale) * errors[ends]) ** 2
    error = np.sqrt(np.add.reduceat(variance, scale.steps.cumsum() - scale.steps))
    return np.column_stack([mean[:, 0], 1 - mean[:, 1], error])


def _few(fit: Estimate, students: int) -> bool:
    free = int(fit.model.layout.parameters_per_item().sum()) + len(fit.model.class_sizes)
    return students < 2 * free


def _warnings(fit: Estimate, students: int, falling: pd.Index) -> Iterator[Note]:
    if not fit.converged:
        yield Note(
            "not-converged",
            "The likelihood was still rising when the fit stopped, so the estimates are rough. "
            "A simpler rule or fewer skills may help.",
        )
    if len(fit.starts) > 1 and fit.starts[0] - fit.starts[1] > SAME_OPTIMUM:
        yield Note(
            "one-best-start",
            "Only one of {starts} starts reached the best likelihood, so a better fit may exist. "
            "Try more with {cure}.",
            starts=len(fit.starts),
            cure=Option("starts"),
        )
    if _few(fit, students):
        yield Note(
            "many-parameters",
            "{parameters} parameters are many for {students:#student}. The mastery probabilities "
            "are likely to be too confident, and the standard errors too small.",
            parameters=fit.model.parameter_count,
            students=students,
        )
    if len(falling):
        yield Note(
            "falling",
            "On {items}, one more skill means less success for some students. Check that the "
            "skills still mean what their names say.",
            items=Item.each(falling),
        )
