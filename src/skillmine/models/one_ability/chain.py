"""One general ability with flexible item curves: the rival that several skills must beat.

Guessing and careless slips bend an item's curve. A stiffer rival would lose to a second "skill"
that only imitates those bends, so each curve here has its own floor and ceiling.
"""

import math
from functools import partial

import numpy as np
from scipy.special import expit, logit

from skillmine.core.arrays import Floats, Ints
from skillmine.core.compiling import dot, helper, lean_kernel
from skillmine.core.parallel import in_shards
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain, Sweeper
from skillmine.models.sampling.layouts import ByItem

ABILITY = np.linspace(-3.3, 3.3, 32)
# Normal priors on a step's intercept, log slope, logit floor and logit gap below the ceiling
_CENTRES = np.array([0.0, 0.3, -2.5, -3.5])
_SDS = np.array([3.0, 0.7, 1.3, 1.3])
_BLOCK = 2048


class OneAbilityChain(Chain[Floats]):
    """A draw is the chance of passing each (item, step) at each ability."""

    def __init__(self, answers: Answers, rng: np.random.Generator):
        self.rng, self.skills, self.rows = rng, 1, answers.varies.astype(np.int64)
        self.curves = np.tile(_CENTRES, (*answers.scale.cuts.shape, 1))
        self.curves[..., 0] = 1.3 * logit(answers.pass_rates())

    def resume(self, answers: Answers) -> Sweeper:
        return Sweeper(partial(self._sweep, answers))

    def _sweep(self, answers: Answers, inverse_chance: Floats) -> None:
        chances = answers.scale.level_chances(pass_chances(self.curves)).astype(np.float32) + 1e-9
        uniforms = self.rng.random(answers.students)
        counts = draw_abilities(uniforms, answers.by_item, chances, inverse_chance)
        moves = 4 if answers.count < 3000 * answers.items else 16
        jumps = self.rng.standard_normal((moves, *self.curves.shape))
        jumps *= 3 / np.sqrt(counts.sum(axis=(1, 2)) + 30)[:, None, None] * [1.5, 1, 3, 4]
        bars = -self.rng.standard_exponential(jumps.shape[:-1])
        scratch = np.empty(4), np.empty(len(ABILITY))
        _draw_curves(jumps, bars, counts, answers.by_item.steps, self.curves, *scratch)

    def draw(self) -> Floats:
        return pass_chances(self.curves)


@helper
def _fill_curve(curve: Floats, chances: Floats) -> None:
    slope = math.exp(curve[1])
    floor, gap = 1 / (1 + math.exp(-curve[2])), 1 / (1 + math.exp(-curve[3]))
    odds_against = math.exp(-curve[0] - slope * ABILITY[0])
    factor = math.exp(-slope * (ABILITY[1] - ABILITY[0]))
    for point in range(len(ABILITY)):
        chances[point] = floor + (1 - floor) * (1 - gap) / (1 + odds_against)
        odds_against *= factor


@helper
def _add(total: Floats, more: Floats, size: int) -> None:
    for at in range(size):
        total[at] += more[at]


def pass_chances(curves: Floats) -> Floats:
    """Return the chance of passing each (item, step) at each ability."""
    intercept, log_slope, floor, gap = np.moveaxis(curves, -1, 0)[..., None]
    rise = expit(-floor) * expit(-gap) * expit(intercept + np.exp(log_slope) * ABILITY)
    return np.asarray(expit(floor) + rise)


def draw_abilities(
    uniforms: Floats, answers: ByItem, chances: Floats, inverse_chance: Floats
) -> Ints:
    """Draw each student's ability, and count the answers at each (item, level, ability)."""
    # A block of students' beliefs stays in the cache while every item adds to them.
    block = max(_BLOCK, 8 * len(chances) * len(uniforms) // max(len(answers.level), 1))
    model = answers, np.log(chances), 1 / chances

    def shard(first: int, last: int) -> Ints:
        counts = np.zeros(chances.shape, dtype=np.int32)
        belief, abilities = np.empty((block, len(ABILITY)), np.float32), np.empty(block, np.uint8)
        scratch = belief, abilities, np.empty(len(chances), np.int64)
        _draw_abilities(first, last, uniforms, *model, inverse_chance, counts, *scratch)
        return counts

    return np.asarray(np.sum(in_shards(shard, len(uniforms), len(answers.level)), 0, np.int32))


@lean_kernel
def _draw_abilities(
    first_student: int,
    last_student: int,
    uniforms: Floats,
    answers: ByItem,
    log_chances: Floats,
    inverses: Floats,
    inverse_chance: Floats,
    counts: Ints,
    belief: Floats,
    abilities: Ints,
    done: Ints,
) -> None:
    block, points = belief.shape  # as a constant, `points` would unroll the loops, not vectorise
    for item in range(len(counts)):
        at, end = answers.start[item], answers.start[item + 1]
        done[item] = at + np.searchsorted(answers.student[at:end], np.uint32(first_student))
    for first in range(first_student, last_student, block):
        last = min(first + block, last_student)
        for student in range(last - first):
            for point in range(points):
                belief[student, point] = 0
        for item in range(len(counts)):
            at, end = done[item], answers.start[item + 1]
            while at < end and answers.student[at] < last:
                who = np.uint32(answers.student[at] - first)
                _add(belief[who], log_chances[item, answers.level[at]], points)
                at += 1
        for student in range(last - first):
            abilities[student] = _draw_point(uniforms[first + student], belief[student])
        for item in range(len(counts)):
            at, end = done[item], answers.start[item + 1]
            while at < end and answers.student[at] < last:
                who, mark = np.uint32(answers.student[at] - first), answers.level[at]
                counts[item, mark, abilities[who]] += 1
                if len(inverse_chance):
                    inverse_chance[at] += dot(belief[who], inverses[item, mark], points)
                at += 1
            done[item] = at


@helper
def _draw_point(uniform: float, belief: Floats) -> int:
    """Turn a log-likelihood over ability into a posterior, in place, and draw from it."""
    top, total, drawn = -np.inf, 0.0, 0
    for point in range(len(belief)):
        belief[point] -= 0.5 * ABILITY[point] ** 2
        top = max(top, belief[point])
    for point in range(len(belief)):
        below = np.float32(belief[point] - top)
        belief[point] = math.exp(below) if below > -15 else 0.0
        total += belief[point]
    for point in range(len(belief)):
        belief[point] /= total
        uniform -= belief[point]
        drawn += uniform > 0
    return min(drawn, len(belief) - 1)


@lean_kernel
def _draw_curves(
    jumps: Floats,
    bars: Floats,
    counts: Ints,
    steps: Ints,
    curves: Floats,
    tried: Floats,
    chances: Floats,
) -> None:
    """Metropolis steps on each curve: a jump is taken if its log ratio clears its bar."""
    for item in range(len(curves)):
        for step in range(steps[item]):
            present = -np.inf
            for move in range(-1, len(jumps)):
                log_posterior = 0.0
                for part in range(4):
                    tried[part] = (
                        curves[item, step, part] + (move >= 0) * jumps[move, item, step, part]
                    )
                    log_posterior -= 0.5 * ((tried[part] - _CENTRES[part]) / _SDS[part]) ** 2
                _fill_curve(tried, chances)
                for point in range(len(ABILITY)):
                    for level in range(step, steps[item] + 1):
                        if counts[item, level, point]:
                            chance = chances[point] if level > step else 1 - chances[point]
                            log_posterior += counts[item, level, point] * math.log(chance)
                if log_posterior - present > bars[move, item, step]:
                    present = log_posterior
                    for part in range(4):
                        curves[item, step, part] = tried[part]
