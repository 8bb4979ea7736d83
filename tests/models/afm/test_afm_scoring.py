from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import skillmine
from skillmine.files.model_json import read_model
from skillmine.models.afm.fitting import PriorSds, fit_empirical_bayes
from skillmine.models.afm.scoring import AfmScorer, load

SAVED = Path(__file__).parents[2] / "fixtures/format-1/afm.json"


def test_a_format_1_file_opens_and_scores_close_to_bayes_rule():
    answers = [("sum", 1), ("both", 0), ("sum", 1), ("warm-up", 1), ("both", 0), ("sum", 0)]
    log = pd.DataFrame(answers, columns=["item", "correct"]).assign(student="a")
    result = skillmine.score(SAVED, log)

    ability, *aptitude = np.random.default_rng(10).normal(0, [0.8, 0.6, 0.6], (200_000, 3)).T
    needs = {"sum": np.array([1, 0]), "both": np.array([1, 1]), "warm-up": np.array([0, 0])}
    easiness = {"sum": 0.7, "both": -0.7, "warm-up": 1.2}
    level, weight = np.column_stack(aptitude), np.ones(len(ability))
    for item, correct in answers:
        chance = expit(easiness[item] + ability + level @ needs[item])
        weight *= chance if correct else 1 - chance
        level += needs[item] * [0.1, 0.25]
    weight /= weight.sum()
    mastery = weight @ expit(ability[:, None] + level + [0.4, -0.5])
    predicted = [weight @ expit(easiness[i] + ability + level @ needs[i]) for i in needs]
    np.testing.assert_allclose(result.mastery.loc["a", ["add", "borrow"]], mastery, atol=0.01)
    np.testing.assert_allclose(result.predicted.loc["a", list(needs)], predicted, atol=0.01)


@pytest.mark.parametrize(
    "damage",
    [{"tags": [[0], [2], [1]]}, {"rate": [0.1, -0.1]}, {"difficulty": [0.0]}, {"ability_sd": -1}],
)
def test_a_damaged_file_is_refused(damage):
    saved = read_model(SAVED)
    with pytest.raises(skillmine.InputError, match=f"damaged: '{next(iter(damage))}'"):
        load(replace(saved, parameters={**saved.parameters, **damage}))


def test_mastery_is_calibrated_against_the_truth(large):
    drawn, design = large
    scorer = AfmScorer.of(fit_empirical_bayes(design, PriorSds()))
    mastery = scorer.score(drawn.responses, predict=False).mastery.ravel()
    truth = drawn.mastery.to_numpy().ravel()
    assert np.corrcoef(mastery, truth)[0, 1] > 0.85
    errors = pd.Series(mastery - truth).groupby(np.floor(5 * mastery)).mean()
    assert errors.abs().max() < 0.04
