"""What a posterior over binary skills says about each item, and what to save of it."""

from typing import Any

import numpy as np

from skillmine.core.arrays import Floats, Ints
from skillmine.core.marks import MarkScale
from skillmine.core.scales import MasteryScale
from skillmine.models.binary.chain import BinaryChain
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.posterior import Description, Posterior, reordered
from skillmine.models.sampling.rows import to_cells, to_masks

_RULE_NAMES = np.array(["needs all", "needs any", "adds up", "mixed"])


def describe(posterior: Posterior, answers: Answers, draws: int) -> Description:
    snapshots, orders = zip(*posterior.snapshots(), strict=True)
    rows, rules, slopes, intercepts = (
        np.array([snapshot[name] for snapshot in snapshots])
        for name in ("rows", "rules", "slopes", "intercepts")
    )
    sizes = np.bitwise_count(rows).astype(int)
    pooled_rows = np.array([reordered(*draw) for draw in zip(rows, orders, strict=True)])
    # An item's rates and rule are read from the draws that gave it its reported row.
    weights = (pooled_rows == to_masks(posterior.q)) + 1e-6
    ends = np.array([end_shares(answers.scale, snapshot) for snapshot in snapshots])
    votes = [(weights * (rules == rule)).sum(axis=0) for rule in range(len(_RULE_NAMES))]
    size = posterior.q.sum(axis=1)
    rule = np.select(
        [size == 0, size == 1], ["", "one skill"], _RULE_NAMES[np.argmax(votes, axis=0)]
    )
    guess, full = (
        np.where(size > 0, np.average(values, axis=0, weights=weights), np.nan)
        for values in (ends[..., 0], ends[..., 1])
    )
    kept = np.unique(np.linspace(0, len(rows) - 1, draws).astype(int))
    widest = max(1, int(sizes[kept].max()))
    parameters = {
        "cuts": answers.scale.cuts,
        "worth": answers.scale.worth,
        "order": np.array(orders)[kept],
        "needs": _skill_lists(rows[kept], posterior.q.shape[1], widest),
        "rates": np.array([snapshots[draw]["rates"][..., : 1 << widest].round(4) for draw in kept]),
        "slopes": slopes[kept].round(4),
        "intercepts": intercepts[kept].round(4),
    }
    return Description(
        "binary",
        parameters,
        {"rule": rule, "guess": guess, "slip": 1 - full},
        None,
        _correlations(posterior),
        MasteryScale.MASTERED,
    )


def end_shares(scale: MarkScale, snapshot: dict[str, Any]) -> Floats:
    """Return each item's expected share with none of its skills, and with all of them.

    It takes one draw, since all draws' shares together are large where items are many.
    """
    sizes = np.bitwise_count(snapshot["rows"]).astype(int)
    groups = np.column_stack([np.zeros_like(sizes), (1 << sizes) - 1])
    return np.take_along_axis(scale.expected_shares(snapshot["rates"]), groups, axis=1)


def _skill_lists(rows: Ints, skills: int, widest: int) -> Ints:
    """List each row's skills in ascending order, padded with -1."""
    cells = to_cells(rows, skills)
    first = np.argsort(-cells, axis=-1, kind="stable")[..., :widest]
    return np.where(np.take_along_axis(cells, first, axis=-1), first, -1)


def _correlations(posterior: Posterior) -> np.ndarray:
    held = []
    for run, order in zip(posterior.runs, posterior.orders, strict=True):
        assert isinstance(run.chain, BinaryChain)
        held.append(to_cells(run.chain.profiles[:20_000], len(order))[:, order])
    covariance = np.atleast_2d(np.cov(np.concatenate(held).T)) + 1e-9 * np.eye(len(order))
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
