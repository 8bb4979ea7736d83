import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from skillmine import InputError
from skillmine.report.figures import figure_bytes, new_figure
from skillmine.result import Result


@pytest.fixture
def ax():
    return new_figure(panel=(8, 6))[1][0]


@pytest.mark.parametrize(
    "plot", ["q", "responses", "evidence", "correlations", "mastery", "changes"]
)
def test_each_plot_draws_on_the_axes_given_whatever_the_names(hostile, ax, plot):
    result = Result(replace(hostile.findings, changes=pd.DataFrame(), given_q=1 - hostile.q))
    assert getattr(result, f"plot_{plot}")(ax) is ax
    assert ax.has_data()
    assert figure_bytes(ax.figure, dpi=40).startswith(b"\x89PNG")


def test_a_plot_makes_its_own_axes(made_up):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    result = made_up()
    ax = result.plot_correlations()
    np.testing.assert_allclose(ax.images[0].get_array(), result.skill_correlations)
    pyplot.close(ax.figure)


def test_a_learning_curve_is_chosen_by_skill(made_up, ax):
    curves = pd.DataFrame(
        {
            "skill": ["skill1", "skill1", "skill2", "skill2"],
            "opportunity": [1, 2, 1, 2],
            "students": 20,
            "observed": [0.1, 0.2, 0.5, 0.7],
            "fitted": 0.4,
        }
    )
    result = made_up(command="learn", tables={"learning-curves": curves})
    assert result.plot_learning(ax, skill="skill2").lines[0].get_ydata().tolist() == [0.5, 0.7]
    with pytest.raises(InputError, match="These do: skill1 and skill2"):
        result.plot_learning(ax, skill="other")


def test_a_plot_with_nothing_to_show_says_so(made_up, ax):
    with pytest.raises(InputError, match="no standing of the class"):
        made_up(verdict="no-structure").plot_mastery(ax)


def test_saving_does_not_load_matplotlib(made_up, tmp_path):
    program = (
        "import pickle, sys; pickle.load(sys.stdin.buffer).save('.'); "
        "print('matplotlib' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps(made_up()),
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    assert done.stdout.strip() == b"False"
