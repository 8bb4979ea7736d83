"""A discovered Q-matrix beside a known one."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from skillmine.core.alignment import aligned, items_right, matching_order
from skillmine.core.arrays import Floats
from skillmine.core.findings import Findings, Section
from skillmine.core.parallel import seed_sequence
from skillmine.core.responses import Responses
from skillmine.core.words import counted
from skillmine.papers.topic_effect import TopicEffect, topic_effect, why_no_topic_effect

_MOST_SHOWN_SKILLS = 10
_EFFECTS = {
    "topic_sd": "topic skill",
    "ability_sd": "general ability",
    "difficulty_sd": "item difficulty",
    "topic_over_ability": "topic / ability",
    "topic_over_difficulty": "topic / difficulty",
}


def compared_with(result: Findings, given_q: pd.DataFrame, seed: int) -> Findings:
    """Add the accuracy against a known Q and, where that gives topics, the topic effect."""
    assert result.q is not None and result.responses is not None
    shuffling, sampling = np.random.default_rng(seed_sequence(seed)).spawn(2)
    known = given_q[given_q.any(axis=1)]
    parts = [_agreement(known, result.q.loc[known.index], len(given_q), shuffling)]
    if not why_no_topic_effect(known):
        parts.append(_topic_effect(result.responses, known, sampling))
    result = replace(result, given_q=given_q)
    for name, statistics, table, section in reversed(parts):
        result = replace(
            result,
            statistics={**result.statistics, **statistics},
            tables={**result.tables, name: table},
            sections=(section, *result.sections),
        )
    return result


def chance_accuracy(known: Floats, found: Floats, rng: Generator) -> Floats:
    """Return the accuracy of `found` under each of many shuffles of its items."""
    shuffles = int(np.clip(20_000_000 // max(known.size, found.size), 19, 999))
    return np.array([items_right(known, rng.permutation(found)).mean() for _ in range(shuffles)])


def contingency(known: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Count items by known and found skill, ordered for the largest diagonal."""
    width = max(known.shape[1], found.shape[1])
    first, second = (
        np.pad(q.to_numpy(float), ((0, 0), (0, width - q.shape[1]))) for q in (known, found)
    )
    order = matching_order(first, second)
    # Known skills that were left without a partner go last, which keeps the diagonal straight.
    rows = np.argsort(order[: known.shape[1]] >= found.shape[1], kind="stable")
    columns = order[order < found.shape[1]]
    counts = (first[:, rows].T @ second[:, columns]).astype(int)
    return pd.DataFrame(
        counts, known.columns[rows].rename("known"), found.columns[columns].rename(None)
    )


def topic_effect_section(effect: TopicEffect) -> Section:
    rows = effect.table.loc[list(_EFFECTS)]
    shown = {
        "standard deviation": list(_EFFECTS.values()),
        "estimate": rows["estimate"].map("{:.2f}".format),
        "95% interval": [f"{row.low:.2f} to {row.high:.2f}" for row in rows.itertuples()],
    }
    line = (
        "How much each part matters in P = Phi(ability - difficulty + topic skill), with the "
        f"topics given and {counted(effect.students, 'student')}."
    )
    return Section("The topic effect", (line,), pd.DataFrame(shown))


_Part = tuple[str, dict[str, Any], pd.DataFrame, Section]


def _agreement(known: pd.DataFrame, found: pd.DataFrame, items: int, rng: Generator) -> _Part:
    right = items_right(known, found)
    by_chance = chance_accuracy(known.to_numpy(float), found.to_numpy(float), rng)
    truth, ordered = aligned(known, found)
    statistics = {
        "accuracy": float(right.mean()),
        "chance_accuracy": float(by_chance.mean()),
        "accuracy_p_value": float((1 + (by_chance >= right.mean()).sum()) / (1 + len(by_chance))),
        "cell_accuracy": float((truth == ordered).mean()),
    }
    lines = [
        f"{right.sum():,} of {counted(len(right), 'question')} have exactly the known skills, an "
        f"accuracy of {right.mean():.3f}. Shuffled questions reach {by_chance.mean():.3f} "
        f"(p = {statistics['accuracy_p_value']:.3f})."
    ]
    if len(known) < items:
        lines.append(f"Left out, with no known skill: {counted(items - len(known), 'question')}.")
    table, shown = contingency(known, found), None
    if table.size > 0 and max(table.shape) <= _MOST_SHOWN_SKILLS:
        several = max(known.sum(axis=1).max(), found.sum(axis=1).max()) > 1
        lines.append(
            "The table counts questions by known skill (rows) and found skill (columns)."
            + " A question with several skills counts in several cells." * bool(several)
        )
        shown = table.reset_index(allow_duplicates=True)
    return (
        "contingency",
        statistics,
        table,
        Section("Compared with the known skills", tuple(lines), shown),
    )


def _topic_effect(responses: Responses, topics: pd.DataFrame, rng: Generator) -> _Part:
    effect = topic_effect(responses, topics, rng)
    statistics = {"topic_effect": effect.table.to_dict("index")}
    return "topic-effect", statistics, effect.table, topic_effect_section(effect)
