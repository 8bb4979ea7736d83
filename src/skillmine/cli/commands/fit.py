"""Fit a diagnosis model with your Q-matrix held fixed."""

from argparse import ArgumentParser, Namespace

import skillmine
from skillmine.cli.options import add_computing, add_output, computing
from skillmine.cli.reading import add_reading, reading
from skillmine.cli.reporting import add_reporting
from skillmine.cli.running import run_task

_SETTINGS = (
    "model",
    "rule",
    "prerequisites",
    "group",
    "reference",
    "weights",
    "priors",
    "monotone",
    "starts",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the students' answers")
    parser.add_argument("q", metavar="Q", help="which question needs which skills")
    parser.add_argument(
        "--model",
        type=str.lower,
        choices=("binary", "continuous"),
        default="binary",
        help="whether skills are mastered or not (the default), or levels",
    )
    parser.add_argument(
        "--rule",
        type=str.lower,
        choices=("auto", "dina", "dino", "additive", "rrum", "llm", "gdina"),
        default="auto",
        help="how a question's skills combine (default auto: the best rule for each question)",
    )
    parser.add_argument(
        "--prerequisites",
        metavar="FILE",
        help="skills that come before others, in the columns before and after; 'auto' finds them",
    )
    parser.add_argument(
        "--group", metavar="COLUMN", help="compare these groups, and test the questions for bias"
    )
    parser.add_argument(
        "--reference", metavar="NAME", help="the group to compare with (default: the largest)"
    )
    parser.add_argument("--weights", metavar="COLUMN", help="each student's sampling weight")
    parser.add_argument(
        "--no-priors",
        dest="priors",
        action="store_false",
        help="use plain maximum likelihood, even where students are few",
    )
    parser.add_argument(
        "--no-monotone",
        dest="monotone",
        action="store_false",
        help="let one more skill mean less success, as R's GDINA and CDM do",
    )
    parser.add_argument(
        "--starts",
        type=int,
        metavar="N",
        help="starting points to try (default 3, and up to 24 if those disagree)",
    )
    add_output(parser)
    add_reporting(parser)
    add_reading(parser)
    add_computing(parser)


def run(args: Namespace) -> None:
    options = {name: getattr(args, name) for name in _SETTINGS}
    run_task(
        lambda: skillmine.fit(args.file, args.q, **options, **computing(args), **reading(args)),
        args,
    )
