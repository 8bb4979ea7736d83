"""A tracing model in model.json. The scorer 'afm' saved only the AFM, and its typical items."""

from typing import Any

import numpy as np

from skillmine.core.saved_model import SavedModel, damaged
from skillmine.models.afm.fitting import Parameters, PriorSds
from skillmine.models.afm.log import SkillMap
from skillmine.models.tracing.histories import AFM_LOGIT, FEATURES
from skillmine.models.tracing.items import Items
from skillmine.models.tracing.network import Network
from skillmine.models.tracing.tracer import Tracer


def parameters(tracer: Tracer) -> dict[str, Any]:
    """Return what `load` reads."""
    assert tracer.network is not None
    afm = tracer.items.afm
    return {
        "tags": afm.skill_map.tags,
        "intercept": afm.intercept,
        "easiness": afm.easiness,
        "rate": afm.rate,
        "difficulty": afm.difficulty,
        "ability_sd": afm.prior_sds.ability,
        "aptitude_sd": afm.prior_sds.aptitude,
        "counts": tracer.items.counts,
        "timed": int(tracer.items.timed),
        **{name: each.astype(float).round(7) for name, each in tracer.network._asdict().items()},
        "mastery_weights": tracer.mastery_weights,
    }


def load(saved: SavedModel) -> Tracer:
    afm, items = _afm(saved), len(saved.items)
    if saved.scorer == "afm":
        typical = saved.floats("typical", afm.rate.shape)
        weights = np.eye(FEATURES + 1)[AFM_LOGIT]
        return Tracer(Items(afm, np.zeros((items, 4)), False, typical), None, weights)
    counts = saved.floats("counts", (items, 4), 0, 1e12)
    if (counts[:, 1::2] > counts[:, ::2]).any():
        raise damaged("'counts' has more marks than answers")
    units = len(saved.floats("output", (None,)))
    shapes = (FEATURES,), (FEATURES,), (FEATURES + 1, units), (units,), (FEATURES + 1,)
    network = (each.astype(np.float32) for each in map(saved.floats, Network._fields, shapes))
    return Tracer(
        Items(afm, counts, bool(saved.ints("timed", (), 0, 1))),
        Network(*network),
        saved.floats("mastery_weights", (FEATURES + 1,)),
    )


def _afm(saved: SavedModel) -> Parameters:
    items, skills = len(saved.items), len(saved.skills)
    tags = saved.ints("tags", (items, None), -1, skills - 1)
    item, place = np.nonzero(tags >= 0)
    return Parameters(
        SkillMap.of_links(item, tags[item, place], items, saved.skills),
        float(saved.floats("intercept", ())),
        saved.floats("easiness", (skills,)),
        saved.floats("rate", (skills,), 0),
        saved.floats("difficulty", (items,)),
        PriorSds(
            ability=float(saved.floats("ability_sd", (), 0, 100)),
            aptitude=float(saved.floats("aptitude_sd", (), 0, 100)),
        ),
    )
