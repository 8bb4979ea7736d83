"""Sampling steps for probit models: a step is passed if intercept + loadings . levels + noise > 0.

`latent` holds, for each answer, the sum over its attempted steps of that quantity less the
intercept.
"""

import math

import numpy as np
from scipy.special import log_ndtr

from skillmine.core.arrays import Floats, Ints
from skillmine.core.compiling import dot, helper, kernel
from skillmine.models.sampling.answers import ByItem, ByStudent
from skillmine.models.sampling.rows import Pools

INTERCEPT_SPREAD = 2.0
_REACH, _PER_UNIT = 12, 128
_GRID = np.linspace(-_REACH, _REACH, 2 * _REACH * _PER_UNIT + 1)
_LOG_CDF = log_ndtr(_GRID)
_CDF = np.exp(_LOG_CDF)
_MILLS = np.exp(-0.5 * _GRID**2 - _LOG_CDF) / np.sqrt(2 * np.pi)  # density / cdf
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


@helper
def _look_up(table: Floats, x: float) -> float:
    place = (min(max(x, -_REACH), _REACH - 1e-9) + _REACH) * _PER_UNIT
    below = np.uint32(place)
    return table[below] + (place - below) * (table[below + np.uint32(1)] - table[below])


@helper
def _normal_above(rng: np.random.Generator, floor: float) -> float:
    """Draw a standard normal above `floor`; in the tail, by Robert's exponential proposal."""
    if floor < 0.4:
        while True:
            draw = rng.standard_normal()
            if floor > 0:
                draw = abs(draw)
            if draw > floor:
                return draw
    rate = (floor + math.sqrt(floor * floor + 4)) / 2
    while True:
        draw = floor - math.log(1 - rng.random()) / rate
        if not rng.random() > math.exp(-0.5 * (draw - rate) ** 2):
            return draw


@helper
def _draw_latent(
    rng: np.random.Generator, intercepts: Floats, item: int, steps: int, level: int, mean: float
) -> float:
    total = 0.0
    for step in range(min(level + 1, steps)):
        sign = 1.0 if level > step else -1.0
        total += mean + sign * _normal_above(rng, -sign * (intercepts[item, step] + mean))
    return total


@helper
def _answer_chance(
    intercepts: Floats, item: int, steps: int, level: int, mean: float, variance: float
) -> float:
    """Return the chance of an answer when loadings . levels is normal."""
    if steps == 1 or level == 0:
        z = (intercepts[item, 0] + mean) / math.sqrt(1 + variance)
        return _look_up(_CDF, z if level else -z)
    total = 0.0
    for node in range(len(_NODES)):
        chance = _NODE_WEIGHTS[node]
        for step in range(min(level + 1, steps)):
            z = intercepts[item, step] + mean + math.sqrt(variance) * _NODES[node]
            chance *= _look_up(_CDF, z if level > step else -z)
        total += chance
    return total


@helper
def _cholesky(matrix: Floats, size: int) -> None:
    """Replace the lower triangle of the leading size x size block by its Cholesky factor."""
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            if row == column:
                matrix[row, row] = math.sqrt(max(rest, 1e-12))
            else:
                matrix[row, column] = rest / matrix[column, column]


@helper
def _solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    for row in range(size):
        for column in range(row):
            vector[row] -= factor[row, column] * vector[column]
        vector[row] /= factor[row, row]


@helper
def _solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    for row in range(size - 1, -1, -1):
        vector[row] /= factor[row, row]
        for column in range(row):
            vector[column] -= factor[row, column] * vector[row]


@kernel
def _nonzero(loadings: Floats) -> tuple[Ints, Ints]:
    columns = np.zeros(loadings.shape, dtype=np.uint8)
    sizes = np.zeros(len(loadings), dtype=np.int64)
    for item in range(len(loadings)):
        for column in range(loadings.shape[1]):
            if loadings[item, column] != 0:
                columns[item, sizes[item]] = column
                sizes[item] += 1
    return columns, sizes


@kernel
def draw_latents(
    rng: np.random.Generator,
    answers: ByItem,
    intercepts: Floats,
    loadings: Floats,
    levels: Floats,
) -> Floats:
    latent = np.empty(len(answers.level), dtype=np.float32)
    columns, sizes = _nonzero(loadings)
    for item in range(len(loadings)):
        for at in range(answers.start[item], answers.start[item + 1]):
            mean = 0.0
            for slot in range(sizes[item]):
                column = columns[item, slot]
                mean += loadings[item, column] * levels[answers.student[at], column]
            level = np.int64(answers.level[at])
            latent[at] = _draw_latent(rng, intercepts, item, answers.steps[item], level, mean)
    return latent


@kernel
def draw_levels(
    rng: np.random.Generator,
    answers: ByStudent,
    steps: Ints,
    latent: Floats,
    intercepts: Floats,
    loadings: Floats,
    prior_precision: Floats,
    levels: Floats,
    inverse_chance: Floats,
) -> None:
    """Redraw each student's levels. `inverse_chance` has those levels integrated out."""
    size = levels.shape[1]
    columns, sizes = _nonzero(loadings)
    factor, covariance = np.empty((size, size)), np.empty((size, size))
    mean, noise = np.empty(size), np.empty(size)
    tries, variances = np.zeros(len(loadings), np.int64), np.zeros(len(loadings))
    last_first, last_answers = 0, -1
    for student in range(len(levels)):
        first, end = answers.start[student], answers.start[student + 1]
        # The precision depends only on which steps were attempted, so neighbours often share it.
        same = end - first == last_answers
        mean.fill(0)
        for at in range(first, end):
            item = answers.item[at]
            attempted = min(answers.level[at] + 1, steps[item])
            same = same and item == answers.item[at - first + last_first]
            same = same and attempted == tries[item]
            tries[item] = attempted
            for slot in range(sizes[item]):
                column = columns[item, slot]
                mean[column] += loadings[item, column] * latent[answers.position[at]]
        last_first, last_answers = first, end - first
        if not same:
            for row in range(size):
                for column in range(row + 1):
                    factor[row, column] = prior_precision[row, column]
            for at in range(first, end):
                item = answers.item[at]
                for slot in range(sizes[item]):
                    row = columns[item, slot]
                    for other in range(slot + 1):
                        column = columns[item, other]
                        factor[row, column] += (
                            tries[item] * loadings[item, row] * loadings[item, column]
                        )
            _cholesky(factor, size)
            if len(inverse_chance):
                for row in range(size):
                    for column in range(size):
                        covariance[row, column] = row == column
                    _solve_lower(factor, covariance[row], size)
                    _solve_upper(factor, covariance[row], size)
                for at in range(first, end):
                    item = answers.item[at]
                    variances[item] = 0
                    for slot in range(sizes[item]):
                        for other in range(sizes[item]):
                            row, column = columns[item, slot], columns[item, other]
                            variances[item] += (
                                loadings[item, row]
                                * covariance[row, column]
                                * loadings[item, column]
                            )
        _solve_lower(factor, mean, size)
        for column in range(size):
            noise[column] = mean[column] + rng.standard_normal()
        _solve_upper(factor, noise, size)
        for column in range(size):
            levels[student, column] = noise[column]
        if len(inverse_chance):
            _solve_upper(factor, mean, size)
            for at in range(first, end):
                item, position, fitted = np.int64(answers.item[at]), answers.position[at], 0.0
                for slot in range(sizes[item]):
                    fitted += loadings[item, columns[item, slot]] * mean[columns[item, slot]]
                # Take this answer's own latent value back out of the student's posterior.
                widen = 1 / (1 - tries[item] * variances[item])
                fitted = (fitted - variances[item] * latent[position]) * widen
                level, variance = np.int64(answers.level[at]), variances[item] * widen
                chance = _answer_chance(intercepts, item, steps[item], level, fitted, variance)
                inverse_chance[position] += 1 / max(chance, 1e-6)


@kernel
def draw_topics(
    rng: np.random.Generator,
    answers: ByItem,
    latent: Floats,
    intercepts: Floats,
    loadings: Floats,
    ability: Floats,
    choices: Pools,
    topics: Ints,
) -> None:
    """Redraw each item's topic with all topic levels and its own latent values integrated out.

    Either of those, held fixed, would remember the present topic and keep the item in it.
    General ability is the last column of `loadings`.
    """
    general = loadings.shape[1] - 1
    precision = np.ones((general, len(ability)), dtype=np.float32)
    pull = np.zeros((general, len(ability)), dtype=np.float32)
    for item in range(len(topics)):
        _count_item(answers, latent, loadings, ability, item, topics[item], 1.0, precision, pull)
    for item in range(len(topics)):
        loading, steps = loadings[item, topics[item]], answers.steps[item]
        _count_item(answers, latent, loadings, ability, item, topics[item], -1.0, precision, pull)
        loadings[item, topics[item]], best = 0, -np.inf
        for slot in range(choices.skills.shape[1]):
            topic = choices.skills[item, slot]
            weight, chance = -math.log(-math.log(rng.random() + 1e-300)), 1.0
            weight += choices.log_prior[item, slot]
            for at in range(answers.start[item], answers.start[item + 1] if loading else 0):
                student, level = answers.student[at], np.int64(answers.level[at])
                reach = loading / precision[topic, student]
                mean = loadings[item, general] * ability[student] + reach * pull[topic, student]
                chance *= _answer_chance(intercepts, item, steps, level, mean, reach * loading)
                if chance < 1e-150:
                    weight, chance = weight + math.log(chance), 1.0
            if weight + math.log(chance) > best:
                best, topics[item] = weight + math.log(chance), topic
        topic = topics[item]
        loadings[item, topic] = loading
        for at in range(answers.start[item], answers.start[item + 1]):
            student, level = answers.student[at], np.int64(answers.level[at])
            reach = loading / precision[topic, student]
            mean = loadings[item, general] * ability[student] + reach * pull[topic, student]
            if steps == 1 or level == 0:
                sign, spread = (1.0 if level else -1.0), math.sqrt(1 + reach * loading)
                floor = -sign * (intercepts[item, 0] + mean) / spread
                latent[at] = mean + sign * spread * _normal_above(rng, floor)
                continue
            for _ in range(200):
                drawn = mean + math.sqrt(reach * loading) * rng.standard_normal()
                if rng.random() < _answer_chance(intercepts, item, steps, level, drawn, 0.0):
                    break
            latent[at] = _draw_latent(rng, intercepts, item, steps, level, drawn)
        _count_item(answers, latent, loadings, ability, item, topic, 1.0, precision, pull)


@helper
def _count_item(
    answers: ByItem,
    latent: Floats,
    loadings: Floats,
    ability: Floats,
    item: int,
    topic: int,
    sign: float,
    precision: Floats,
    pull: Floats,
) -> None:
    """Add an item's evidence on its topic's levels, or with sign -1 take it away."""
    loading, general = loadings[item, topic], loadings[item, loadings.shape[1] - 1]
    for at in range(answers.start[item], answers.start[item + 1]):
        student, tries = answers.student[at], min(answers.level[at] + 1, answers.steps[item])
        precision[topic, student] += sign * tries * loading * loading
        pull[topic, student] += sign * loading * (latent[at] - tries * general * ability[student])


@helper
def _expand(
    design: Floats, size: int, trials: int, point: Floats, work: Floats, quadratic: Floats
) -> float:
    """Return the log-likelihood at `point`, and fill its second-order expansion there.

    Each column of `design` is one attempted step, negated if failed. The expansion is
    quadratic[size] . x - x . quadratic[:size] . x / 2, less a constant.
    """
    margin, curvature, weighted = work[0], work[1], work[2]
    for trial in range(trials):
        margin[trial] = 0
    for row in range(size):
        if point[row] != 0:
            values, coefficient = design[row], np.float32(point[row])
            for trial in range(trials):
                margin[trial] += coefficient * values[trial]
    log_likelihood = 0.0
    for trial in range(trials):
        z = max(np.float64(margin[trial]), -_REACH)
        mills = _look_up(_MILLS, z)
        log_likelihood += _look_up(_LOG_CDF, z)
        curvature[trial] = mills * (mills + z)
        margin[trial] = mills + curvature[trial] * z
    for row in range(size):
        values = design[row]
        quadratic[size, row] = dot(values, margin, trials)
        for trial in range(trials):
            weighted[trial] = curvature[trial] * values[trial]
        for column in range(row + 1):
            quadratic[row, column] = dot(weighted, design[column], trials)
    return log_likelihood


@helper
def _subset_posterior(
    quadratic: Floats,
    steps: int,
    pool: Ints,
    subset: int,
    prior: Floats,
    shared: bool,
    members: Ints,
    factor: Floats,
    mean: Floats,
) -> tuple[int, float, float]:
    """Fill the normal posterior of the intercepts and a subset's loadings under an expansion.

    Returns its size, its log evidence, and roughly the log chance that the loadings are positive.
    `prior[column]` is a loading's mean and spread; if `shared`, m loadings divide both by sqrt(m).
    """
    size = 0
    for row in range(steps + len(pool)):
        if row < steps or (subset >> (row - steps)) & 1:
            members[size] = row
            size += 1
    shrink = math.sqrt(max(size - steps, 1)) if shared else 1.0
    evidence, scale = 0.0, 1.0
    for row in range(size):
        centre, spread = 0.0, INTERCEPT_SPREAD
        if row >= steps:
            column = pool[members[row] - steps]
            centre, spread = prior[column, 0] / shrink, prior[column, 1] / shrink
            evidence -= _look_up(_LOG_CDF, centre / spread) + 0.5 * (centre / spread) ** 2
        for other in range(row + 1):
            factor[row, other] = quadratic[members[row], members[other]]
        factor[row, row] += 1 / spread**2
        mean[row] = quadratic[steps + len(pool), members[row]] + centre / spread**2
        scale *= spread
    _cholesky(factor, size)
    _solve_lower(factor, mean, size)
    for row in range(size):
        evidence += 0.5 * mean[row] ** 2
        scale *= factor[row, row]
    _solve_upper(factor, mean, size)
    positive = 0.0
    for row in range(steps, size):
        z = mean[row] * factor[row, row]
        positive += _look_up(_LOG_CDF, z) if z > -_REACH else -0.5 * z * z
    return size, evidence - math.log(scale), positive


@helper
def _expansion_at(quadratic: Floats, size: int, point: Floats) -> float:
    value = 0.0
    for row in range(size):
        value += point[row] * (quadratic[size, row] - 0.5 * quadratic[row, row] * point[row])
        for column in range(row):
            value -= point[row] * quadratic[row, column] * point[column]
    return value


@kernel
def draw_items(
    rng: np.random.Generator,
    answers: ByItem,
    levels: Floats,
    pools: Pools,
    prior: Floats,
    shared: bool,
    exact: bool,
    intercepts: Floats,
    loadings: Floats,
) -> None:
    """Redraw each item's row, loadings and intercepts together, given the students' levels.

    The proposal is the posterior under a second-order expansion of the likelihood, over all
    subsets of the pool. If `exact`, a Metropolis test corrects it; far from the mode that test
    would refuse good moves, so warming up leaves it out.
    """
    width, longest = pools.skills.shape[1], 0
    for item in range(len(loadings)):
        longest = max(
            longest, (answers.start[item + 1] - answers.start[item]) * answers.steps[item]
        )
    most = intercepts.shape[1] + width
    design, work = np.empty((most, longest), np.float32), np.empty((3, longest), np.float32)
    quadratic, factor = np.empty((most + 1, most)), np.empty((most, most))
    points, mean, members = np.empty((2, most)), np.empty(most), np.empty(most, np.int64)
    for item in range(len(loadings)):
        steps, pool, trials = answers.steps[item], pools.skills[item], 0
        size = steps + width
        for at in range(answers.start[item], answers.start[item + 1]):
            for step in range(min(answers.level[at] + 1, steps)):
                sign = 2.0 * (answers.level[at] > step) - 1.0
                for row in range(steps):
                    design[row, trials] = sign * (row == step)
                for slot in range(width):
                    design[steps + slot, trials] = sign * levels[answers.student[at], pool[slot]]
                trials += 1
        present = proposed = 0
        for row in range(size):
            points[0, row] = (
                intercepts[item, row] if row < steps else loadings[item, pool[row - steps]]
            )
            if row >= steps and points[0, row] > 0:
                present |= 1 << (row - steps)

        log_ratio = 0.0
        for back in range(2 if exact else 1):
            # Forwards this draws the proposal; backwards it finds the chance of returning.
            balance = _expand(design, size, trials, points[back], work, quadratic)
            log_total, lean = -np.inf, 0.0
            for subset in range(1 << width):
                if pools.log_prior[item, subset] == -np.inf:
                    continue
                _, evidence, positive = _subset_posterior(
                    quadratic, steps, pool, subset, prior, shared, members, factor, mean
                )
                weight = pools.log_prior[item, subset] + evidence + positive
                if back and subset == present:
                    lean = positive
                if weight > log_total - 20:
                    log_total = max(log_total, weight) + math.log1p(
                        math.exp(-abs(log_total - weight))
                    )
                    if not back and rng.random() < math.exp(weight - log_total):
                        proposed, lean = subset, positive
            if not back:
                drawn, _, _ = _subset_posterior(
                    quadratic, steps, pool, proposed, prior, shared, members, factor, mean
                )
                noise = np.empty(drawn)
                for row in range(drawn):
                    noise[row] = rng.standard_normal()
                _solve_upper(factor, noise, drawn)
                points[1].fill(0)
                for row in range(drawn):
                    value = mean[row] + noise[row]
                    if row >= steps and value <= 0:
                        log_ratio = -np.inf
                    if not exact:
                        value = min(max(value, 0.02 if row >= steps else -6.0), 6.0)
                    points[1, members[row]] = value
            balance += _expansion_at(quadratic, size, points[1 - back]) + lean - log_total
            log_ratio += balance if back else -balance
        if not exact or math.log(rng.random() + 1e-300) < log_ratio:
            for row in range(steps):
                intercepts[item, row] = points[1, row]
            for slot in range(width):
                loadings[item, pool[slot]] = points[1, steps + slot]


@kernel
def student_posteriors(
    answers: ByStudent,
    steps: Ints,
    intercepts: Floats,
    loadings: Floats,
    prior_covariance: Floats,
    readout: Floats,
    worth: Floats,
    skill_means: Floats,
    skill_variances: Floats,
    predicted: Floats,
) -> None:
    """Approximate each student's levels by expectation propagation, and report on them.

    Fills the mean and variance of `readout` . levels. Unless it is empty, `predicted` (student,
    item) gains each item's expected share of full marks.
    """
    size = loadings.shape[1]
    _, sizes = _nonzero(loadings)
    mean, along = np.empty(size), np.empty(size)
    sites = np.empty((len(loadings), intercepts.shape[1], 2))
    for student in range(len(skill_means)):
        covariance = prior_covariance.copy()
        mean.fill(0)
        for lap in range(4):
            for at in range(answers.start[student], answers.start[student + 1]):
                item = answers.item[at]
                for step in range(min(answers.level[at] + 1, steps[item]) if sizes[item] else 0):
                    precision = sites[item, step, 0] if lap else 0.0
                    pull = sites[item, step, 1] if lap else 0.0
                    fitted, variance = _along(loadings[item], mean, covariance, along)
                    widen = 1 / (1 - precision * variance)
                    rest_mean, rest_variance = (fitted - variance * pull) * widen, variance * widen
                    sign, spread = (
                        2.0 * (answers.level[at] > step) - 1,
                        math.sqrt(1 + rest_variance),
                    )
                    z = max(sign * (intercepts[item, step] + rest_mean) / spread, -_REACH)
                    mills = _look_up(_MILLS, z)
                    bend = min(mills * (mills + z), 1.0) / spread**2
                    sites[item, step, 0] = bend / (1 - bend * rest_variance)
                    sites[item, step, 1] = (sign * mills / spread + bend * rest_mean) / (
                        1 - bend * rest_variance
                    )
                    precision, pull = sites[item, step, 0] - precision, sites[item, step, 1] - pull
                    damp = 1 / (1 + precision * variance)
                    for row in range(size):
                        mean[row] += along[row] * (pull - precision * fitted) * damp
                        change = along[row] * precision * damp
                        for column in range(size):
                            covariance[row, column] -= change * along[column]
        for skill in range(len(readout)):
            fitted, variance = _along(readout[skill], mean, covariance, along)
            skill_means[student, skill], skill_variances[student, skill] = fitted, variance
        for each in range(predicted.shape[1]):
            fitted, variance = _along(loadings[each], mean, covariance, along)
            for level in range(steps[each] + 1):
                chance = _answer_chance(intercepts, each, steps[each], level, fitted, variance)
                predicted[student, each] += worth[each, level] * chance


@helper
def _along(weights: Floats, mean: Floats, covariance: Floats, along: Floats) -> tuple[float, float]:
    """Return the mean and variance of weights . levels, and fill covariance . weights."""
    along.fill(0)
    fitted = variance = 0.0
    for row in range(len(weights)):
        if weights[row] != 0:
            fitted += weights[row] * mean[row]
            for column in range(len(weights)):
                along[column] += weights[row] * covariance[row, column]
    for row in range(len(weights)):
        variance += weights[row] * along[row]
    return fitted, variance
