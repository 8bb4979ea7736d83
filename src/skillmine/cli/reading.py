"""The options that say how answers are read."""

from argparse import ArgumentError, ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from skillmine.files.options import OPTIONS


def add_reading(parser: ArgumentParser) -> None:
    """Add the reading options, but for those whose flag the command has already taken."""
    group, added = parser.add_argument_group("reading the answers"), []
    for name, about in OPTIONS.items():
        settings: dict[str, Any] = (
            {"action": "store_true", "default": None}
            if about.parse is bool
            else {
                "choices": [each for each in about.choices if each != "all"]
            }  # learn gives that itself
            if about.choices
            else {"type": about.parse, "metavar": about.value}
        )
        with suppress(ArgumentError):
            group.add_argument(f"--{name.replace('_', '-')}", help=about.text, **settings)
            added.append(name)
    parser.set_defaults(reading_options=added)


def reading(args: Namespace) -> dict[str, Any]:
    """Return the reading options that the user gave, as keyword arguments."""
    options = {name: getattr(args, name) for name in args.reading_options}
    return {name: value for name, value in options.items() if value is not None}
