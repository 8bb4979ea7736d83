"""Give mastery and predictions for new students from a saved model."""

from argparse import ArgumentParser, Namespace

import skillmine
from skillmine.cli.options import add_computing, add_output, computing
from skillmine.cli.reading import add_reading, reading
from skillmine.cli.running import run_task
from skillmine.core.notes import Option


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.json, or the folder that holds it")
    parser.add_argument("file", metavar="FILE", help="the new students' answers")
    parser.add_argument(
        "--no-predict",
        dest="predict",
        action="store_false",
        help="leave out predicted.csv, which has a cell for every student and question",
    )
    parser.add_argument(
        "--trace",
        action="store_true",
        help="write trace.csv: the prediction before each answer, and the mastery after it",
    )
    parser.add_argument(
        "--leave-out",
        action="store_true",
        help="in predicted.csv, predict each answer from the student's other answers alone",
    )
    add_output(parser)
    add_reading(parser)
    add_computing(parser)


def run(args: Namespace) -> None:
    options = computing(args) | reading(args)
    del options["seed"]  # accepted, as by every command that computes, but no score depends on it
    if (args.trace or args.leave_out) and args.out is None:
        raise skillmine.InputError(
            "The predictions go in a file. Give {cure}.", cure=Option("out", "FOLDER")
        )
    options |= {"predict": args.predict and args.out is not None, "out": args.out}
    options |= {"trace": args.trace, "leave_out": args.leave_out}
    run_task(lambda: skillmine.score(args.model, args.file, **options), args, saves_itself=True)
