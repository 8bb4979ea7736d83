"""Fitting one model with one number of skills, from a glimpse to a settled posterior."""

from collections import Counter

import numpy as np

from skillmine.core import progress
from skillmine.core.arrays import Ints
from skillmine.core.parallel import parallel_map
from skillmine.core.words import counted, listed
from skillmine.models.binary.chain import BinaryChain, started_on_combinations
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain, Run, Stretch, run_chain
from skillmine.models.sampling.posterior import Posterior, reordered
from skillmine.models.sampling.rows import WIDEST_FOUND_ROW, RowPrior, to_cells
from skillmine.selection.candidates import Candidate, Effort, new_chain, run_all
from skillmine.selection.starts import Factors

HOPELESS = 7.0  # standard errors behind, which a longer run does not make up
_UNSETTLED = 0.25  # the mean gap between chains' chances for an item's row
_COMBINATION_SKILLS, _COMBINATION_ANSWERS = range(3, 9), 200_000  # where a random start can work

Start = tuple[Chain, bool]  # and whether it begins on combinations of skills


class Fitter:
    """Fits models to one set of answers, and remembers each model and count's best fit."""

    def __init__(self, answers: Answers, rng: np.random.Generator):
        self.answers, self.rng, self.effort = answers, rng, Effort.of(answers)
        progress.announce("Looking for the main factors")
        self.factors = Factors.of(answers, rng)
        self.fits: dict[tuple[str, int], Candidate] = {}
        self._started: Counter[tuple[str, int]] = Counter()
        self._finished: set[tuple[str, int]] = set()

    def glimpse(self, wanted: list[tuple[str, int]]) -> list[Candidate]:
        """Judge each model and count by two short trials, all side by side."""
        wanted = [_plainly(*each) for each in wanted]
        if new := [each for each in dict.fromkeys(wanted) if each not in self.fits]:
            models, counts = (listed(dict.fromkeys(each)) for each in zip(*new, strict=True))
            progress.announce(f"Trying a model ({models}) and a number of skills ({counts})")
            runs = self._run_trials([start for each in new for start in self._starts(*each, 2)])
            for number, (model, _) in enumerate(new):
                self._keep(Candidate.of(model, runs[2 * number : 2 * number + 2]))
        return [self.fits[each] for each in wanted]

    def fit(self, model: str, skills: int, leader: Candidate | None = None) -> Candidate:
        """Try several starts and continue the best, unless they are far behind `leader`."""
        [fit] = self.glimpse([(model, skills)])
        model = fit.model
        if (model, skills) in self._finished or (leader and leader.beats(fit, HOPELESS)):
            return fit
        self._finished.add((model, skills))
        trials = list(fit.runs)
        if skills > 1:
            trials += self._try_starts(model, skills, self.effort.starts - 2)
        if len(Candidate.of(model, trials).runs) == 1 and not self.effort.sharp:
            trials += self._try_starts(model, skills, 2)
        return self._continue(model, trials)

    def pruned(self, richer: Candidate, leader: Candidate) -> Candidate:
        """Refit with one skill fewer, starting from `richer` without a little-used skill.

        A spare skill can lead a chain past a trap that stops the chains without it.
        """
        model, skills, rows = richer.model, richer.skills - 1, richer.runs[0].chain.rows
        by_use = np.argsort(to_cells(rows, richer.skills).sum(axis=0), kind="stable")
        chains = [
            self._chain(model, skills, reordered(rows, np.delete(by_use, dropped)))
            for dropped in range(2)
        ]
        trials = self._run_trials([(chain, False) for chain in chains])
        fit, present = Candidate.of(model, trials), self.fits.get((model, skills))
        if present and not fit.beats(present, 1):
            return present
        if leader.beats(fit, HOPELESS):
            return self._keep(fit)
        self._finished.add((model, skills))
        return self._continue(model, trials + list(present.runs if present else ()))

    def lengthened(self, fit: Candidate) -> Candidate:
        """Score a fit again on a longer run, for a close decision."""
        chains = [run.chain for run in fit.runs]
        runs = run_all(self.answers, chains, 0, 2 * self.effort.comparing)
        return self._keep(Candidate.of(fit.model, runs))

    def settle(self, fit: Candidate) -> tuple[Candidate, Posterior, bool]:
        """Add fresh chains to the chosen fit, and run all of them until they agree."""
        progress.announce(f"Sampling the {fit.model} model with {counted(fit.skills, 'skill')}")
        sweeps, runs = self.effort.final, list(fit.runs)
        for lap in range(3):
            if (missing := self.effort.chains - len(runs)) > 0:
                runs += _best(self._try_starts(fit.model, fit.skills, 2 * missing), missing)
            runs = run_all(self.answers, [run.chain for run in runs], sweeps // 4, sweeps)
            fit = Candidate.of(fit.model, runs)
            # An optimum that only one chain reached may not be the best there is.
            alone = len(fit.runs) == 1
            posterior = Posterior.of(_best(runs, 2) if alone else list(fit.runs))
            settled = not fit.is_climbing() and posterior.disagreement.mean() < _UNSETTLED
            # Chains that rest in different places, and stay there, will not meet by running on.
            if not alone and (settled or (lap and not fit.is_climbing())):
                break
            progress.announce("Sampling for longer, since the chains have not settled")
            sweeps, runs = sweeps if alone else 2 * sweeps, list(fit.runs)
        return self._keep(fit), posterior, bool(settled)

    def _keep(self, fit: Candidate) -> Candidate:
        self.fits[fit.model, fit.skills] = fit
        return fit

    def _continue(self, model: str, trials: list[Run]) -> Candidate:
        chains = [run.chain for run in _best(trials, 2)]
        runs = run_all(self.answers, chains, self.effort.trial // 2, self.effort.comparing)
        return self._keep(Candidate.of(model, runs))

    def _chain(self, model: str, skills: int, rows: Ints) -> Chain:
        prior = RowPrior.open(self.answers.varies, skills, _widest(model))
        return new_chain(self.answers, model, rows, prior, self.rng.spawn(1)[0])

    def _try_starts(self, model: str, skills: int, number: int) -> list[Run]:
        return self._run_trials(self._starts(model, skills, number))

    def _starts(self, model: str, skills: int, number: int) -> list[Start]:
        """Return more starts. They take turns in kind, and stray further as they go."""
        starts = range(self._started[model, skills], self._started[model, skills] + number)
        self._started[model, skills] += number
        may_combine = (
            model == "binary"
            and skills in _COMBINATION_SKILLS
            and self.answers.count < _COMBINATION_ANSWERS
        )
        rows = [
            self.factors.rows(skills, _widest(model), self.rng, min(n / 2, 1.5)) for n in starts
        ]
        return [
            (self._chain(model, skills, each), may_combine and start % 2 == 1)
            for each, start in zip(rows, starts, strict=True)
        ]

    def _run_trials(self, starts: list[Start]) -> list[Run]:
        kept = 2 * (self.effort.trial // 6)
        warm_up = self.effort.trial - kept
        pieces = [(Stretch(chain, warm_up, kept), combining) for chain, combining in starts]
        return parallel_map(_trial, self.answers, pieces)


def _plainly(model: str, skills: int) -> tuple[str, int]:
    """A lone topic is general ability."""
    return ("continuous", 1) if (model, skills) == ("topics", 1) else (model, skills)


def _trial(answers: Answers, start: tuple[Stretch, bool]) -> Run:
    stretch, combining = start
    if combining:
        assert isinstance(stretch.chain, BinaryChain)
        stretch = stretch._replace(chain=started_on_combinations(answers, stretch.chain))
    return run_chain(answers, stretch)


def _best(runs: list[Run], wanted: int) -> list[Run]:
    return sorted(runs, key=lambda run: -run.score)[:wanted]


def _widest(model: str) -> int:
    return 1 if model == "topics" else WIDEST_FOUND_ROW
