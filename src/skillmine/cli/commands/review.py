"""Review a quiz: what was missed, doubtful keys, what to reteach and to whom. Suits one class."""

from argparse import ArgumentParser, Namespace

import skillmine
from skillmine.cli.options import add_computing, add_output, computing
from skillmine.cli.reading import add_reading, reading
from skillmine.cli.reporting import add_reporting
from skillmine.cli.running import run_task
from skillmine.core.thresholds import STANDARD


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="the students' answers; to see growth, several quizzes from first to last",
    )
    parser.add_argument("--topics", metavar="Q", help="which question is on which topic")
    parser.add_argument(
        "--standard",
        type=float,
        default=STANDARD,
        metavar="SHARE",
        help=f"the share of a topic's marks that a student should reach (default {STANDARD})",
    )
    parser.add_argument(
        "--group", metavar="COLUMN", help="test each question for bias between these groups"
    )
    parser.add_argument(
        "--reference",
        metavar="GROUP",
        help="the group to compare the others with (default the largest)",
    )
    add_output(parser)
    add_reporting(parser)
    add_reading(parser)
    add_computing(parser)


def run(args: Namespace) -> None:
    options = {name: getattr(args, name) for name in ("topics", "standard", "group", "reference")}
    run_task(
        lambda: skillmine.review(args.files, **options, **computing(args), **reading(args)), args
    )
