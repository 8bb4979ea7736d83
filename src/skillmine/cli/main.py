"""The `skillmine` command."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import Any, NoReturn

from skillmine.cli import commands
from skillmine.core.errors import InputError
from skillmine.core.notes import TerminalVoice, spoken_in

_BAD_INPUT, _INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_INPUT, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


class _CommandParser(_Parser):
    """Takes options between the other arguments too, as in 'rename DIR --out NEW a=b'."""

    _within = False  # intermixed parsing calls `parse_known_args` itself

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._within:
            return super().parse_known_args(args, namespace)
        self._within = True
        try:
            return self.parse_intermixed_args(args, namespace), []
        finally:
            self._within = False


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="skillmine",
        description="Find the skills that a test measures, from who answered which question right.",
        epilog="New here? Try 'skillmine demo'.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(
        title="commands", metavar="COMMAND", parser_class=_CommandParser
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}")
        subparser = subparsers.add_parser(
            module.name, help=command.__doc__, description=command.__doc__
        )
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    return parser


@spoken_in(TerminalVoice())
def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a name's letters
    parser = build_parser()
    args = parser.parse_args(arguments)
    try:
        if args.version:
            print(f"skillmine {import_module('skillmine').__version__}")
        elif "run" in args:
            args.run(args)
        else:
            parser.print_help()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader left early, as `head` does. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        print(f"skillmine: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("skillmine: stopped.", file=sys.stderr)
        return _INTERRUPTED
    return 0
