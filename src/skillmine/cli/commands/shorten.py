"""Pick the questions of a saved model that best keep its diagnosis."""

from argparse import ArgumentParser, Namespace

import skillmine
from skillmine.cli.options import add_computing, add_output, computing
from skillmine.cli.running import run_task


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.json, or the folder that holds it")
    parser.add_argument("length", type=int, metavar="N", help="how many questions to keep")
    add_output(parser)
    add_computing(parser)


def run(args: Namespace) -> None:
    run_task(lambda: skillmine.shorten(args.model, args.length, **computing(args)), args)
