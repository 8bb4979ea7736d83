"""Correcting the key of an export that its platform has already marked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skillmine.core.notes import Item, Note
from skillmine.core.responses import Responses
from skillmine.files.item_files import scored
from skillmine.files.reading import Reading


def regraded(responses: Responses, keys: Mapping[str, str]) -> Responses:
    """Mark these items again from the options chosen. Every other mark stays the platform's."""
    keys = {item: key for item, key in keys.items() if item in responses.options}
    if not keys or responses.option is None:
        return responses
    share, right = responses.share.copy(), dict(responses.key)
    for item, key in keys.items():
        options = np.array(responses.options[item], dtype=object)
        is_right = scored(np.arange(len(options)), options, np.zeros(1, int), [key], Reading()) == 1
        chose = (responses.item == responses.items.get_loc(item)) & (responses.option >= 0)
        share[chose], right[item] = is_right[responses.option[chose]], tuple(options[is_right])
    template = "Marked again by your key, so the marks differ from the platform's: {items}."
    note = Note("regraded", template, items=Item.each(keys))
    return replace(responses, share=share, key=right, warnings=(note, *responses.warnings))
