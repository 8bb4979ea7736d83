"""A Google Forms quiz: an answer, '[Score]' as '1.00 / 2', and '[Feedback]'."""

import re
from collections.abc import Sequence

import numpy as np

from skillmine.core.errors import InputError
from skillmine.files import headings
from skillmine.files.cells import read_out_of
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table

NAME = "Google Forms quiz"
_BRACKETED = r"(?s)(.+?) ?\[([^\[\]]+)\]"


def matches(header: Sequence[str]) -> bool:
    return bool(_words(header))


def read(table: Table, reading: Reading) -> Sittings:
    table = table.rewritten(
        lambda text: "" if re.fullmatch(r"-- ?/ ?[\d.,]+|[0.,]+ ?/ ?0", text) else text
    )
    found, words = common.columns_like(table.header, _BRACKETED), _words(table.header)
    scores = {column: each[1] for column, each in found.items() if each[2] == words[0]}
    feedback = [column for column, each in found.items() if each[2] in words[1:]]
    form = common.Form.of(table, scores, feedback, reading)
    points = common.points_for_answers(table, form.scores, form.answers, reading)
    out_of = read_out_of(table, form.scores)
    if (bare := np.isfinite(points) & np.isnan(out_of)).any() and np.nanmax(points[bare]) > 1000:
        raise InputError("A spreadsheet has turned scores into dates. Give the file as downloaded.")
    ids, names = common.typed_identity(table, [*form.details, *form.unmarked])
    return Sittings(
        table=table,
        ids=common.first_filled(common.emails_in(table, form.details), ids),
        names=names,
        items=form.items,
        wording=form.items,
        chosen=np.where(np.not_equal(form.answers, form.scores), table.codes[:, form.answers], 0),
        points=points,
        out_of=out_of,
        # In any language, the timestamp is the first column unless someone has moved it.
        time_columns=[headings.find(table.header, "timestamp"), *form.details[:1]],
    )


def _words(header: Sequence[str]) -> list[str]:
    """Return the words that follow a question in brackets, the one for the score first.

    They are translated, so where none is 'Score' it is the one that stands next to the question.
    """
    if not any(heading.endswith("]") for heading in header):
        return []
    known = set(header)
    found = {c: m for c, m in common.columns_like(header, _BRACKETED).items() if m[1] in known}
    words = list(dict.fromkeys(each[2] for each in found.values()))
    scores = [word for word in words if word.casefold() == "score"]
    scores += [
        each[2] for column, each in found.items() if column and header[column - 1] == each[1]
    ]
    return list(dict.fromkeys([*scores, *words])) if scores else []
