"""Changes that a person's factors suggest: the operators of Learning Factors Analysis."""

import numpy as np

from skillmine.models.afm.changes import Change
from skillmine.models.afm.log import SkillMap


def factor_changes(skill_map: SkillMap, factors: SkillMap) -> list[Change]:
    """Split each skill by each factor, add the factor as a skill, and merge the skills within it.

    `factors` has a column for each value of each factor.
    """
    tag_item, tag_skill = skill_map.links()
    size = np.bincount(tag_skill, minlength=skill_map.skills)
    changes = []
    for factor, name in enumerate(factors.names):
        has = factors.needing([factor])
        items, within = np.flatnonzero(has), has[tag_item]
        inside = np.bincount(tag_skill[within], minlength=skill_map.skills)
        for skill in np.flatnonzero((inside > 0) & (inside < size)).tolist():
            part = tag_item[within & (tag_skill == skill)]
            new_name = f"{skill_map.names[skill]} - {name}"
            changes.append(Change("split", part, (skill,), None, new_name, name))
        whole = np.flatnonzero((inside > 0) & (inside == size))
        if len(whole) > 1:
            largest, *rest = whole[np.argsort(-size[whole], kind="stable")].tolist()
            merged = np.flatnonzero(skill_map.needing(rest))
            changes.append(Change("merge", merged, tuple(rest), largest, suggested_by=name))
        if 0 < len(items) < len(has) and not (size[whole] == len(items)).any():
            changes.append(Change("new skill", items, name=name, suggested_by=name))
    return changes
