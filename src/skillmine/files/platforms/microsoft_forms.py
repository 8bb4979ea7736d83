"""A Microsoft Forms quiz: an answer, then 'Points - ' and its text. Full marks are not given."""

import re
from collections.abc import Sequence

import numpy as np

from skillmine.files import headings
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table

NAME = "Microsoft Forms quiz"
_OWN = "id|starttime|completiontime|email|name"  # the first five columns, as downloaded


def matches(header: Sequence[str]) -> bool:
    return len(header) > 5 and "id" in map(str.casefold, header) and bool(_words(header))


def read(table: Table, reading: Reading) -> Sittings:
    header, words = table.header, _words(table.header)
    found = _prefixed(header)
    scores = {column: each[2] for column, each in found.items() if each[1] == words[0]}
    feedback = [column for column, each in found.items() if each[1] in words[1:]]
    form = common.Form.of(table, scores, feedback, reading)
    own = [c for c in form.details if headings.means(header[c], _OWN)]
    own = form.details[:5] if own[:1] == [0] and len(own) < 5 else own  # in another language
    # 'ID' numbers the responses, and the address is 'anonymous' on an open form.
    asked = [column for column in form.details if column not in own]
    ids, names = common.typed_identity(table, [*asked, *form.unmarked])
    return Sittings(
        table=table,
        ids=common.first_filled(common.emails_in(table, form.details), ids),
        names=common.first_filled(common.names_in(table, own), names),
        items=form.items,
        wording=form.items,
        chosen=np.where(np.not_equal(form.answers, form.scores), table.codes[:, form.answers], 0),
        points=common.points_for_answers(table, form.scores, form.answers, reading),
        time_columns=[headings.find(header, "id")],
    )


def _prefixed(header: Sequence[str]) -> dict[int, re.Match[str]]:
    """Split headings into a word and a question, even where tidying has removed the dash."""
    bare = common.columns_like(header, r"(?s)(points|feedback)\W+(.+)")
    found = common.columns_like(header, "(?s)(.+?) - (.+)")
    found |= {c: each for c, each in bare.items() if c not in found and each[2] in header}
    return dict(sorted(found.items()))


def _words(header: Sequence[str]) -> list[str]:
    """Return the words that stand before a question, the one for its points first.

    They are translated, so where none is 'Points' it is the one that stands next to the question.
    """
    found, known = _prefixed(header), set(header)
    points = [each[1] for each in found.values() if each[1].casefold() == "points"]
    points += [
        each[1] for column, each in found.items() if column and header[column - 1] == each[2]
    ]
    words = [each[1] for each in found.values() if each[2] in known]
    return list(dict.fromkeys([*points, *words])) if points else []
