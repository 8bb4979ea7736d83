"""Rename the skills in a folder of results, its report and its saved model."""

from argparse import ArgumentParser, Namespace

import skillmine
from skillmine.cli.options import add_output
from skillmine.cli.reporting import add_reporting
from skillmine.core.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        'Example: skillmine rename results skill1=Fractions "skill2=Long division". '
        "Without --out, the folder's own files are rewritten."
    )
    parser.add_argument("results", metavar="DIR", help="the folder of results")
    parser.add_argument("names", nargs="*", metavar="OLD=NEW", help="a skill and its new name")
    parser.add_argument(
        "--suggested", action="store_true", help="take the suggested names for the other skills"
    )
    add_output(parser)
    add_reporting(parser)


def run(args: Namespace) -> None:
    from skillmine.core.words import printable
    from skillmine.tasks.rename import results_folder

    saved = skillmine.rename(args.results)
    skills = saved.findings.skill_names
    if not (args.names or args.suggested or args.anonymous):
        raise InputError(
            "Give new names as OLD=NEW. The skills are: {skills:20}.", skills=skills or ["none"]
        )
    renamed = skillmine.rename(saved, _pairs(args.names, skills), suggested=args.suggested)
    folder = args.out or results_folder(args.results)
    renamed.save(folder, anonymous=args.anonymous)
    for old, new in zip(skills, renamed.findings.skill_names, strict=True):
        if old != new:
            print(printable(f"{old} is now {new}"))
    print(f"Saved in {folder}")


def _pairs(arguments: list[str], skills: list[str]) -> dict[str, str]:
    names = {}
    for argument in arguments:
        if "=" not in argument:
            raise InputError(
                "{given!r} is not of the form OLD=NEW. Put quotes around a name with spaces.",
                given=argument,
            )
        # Either name may itself hold an equals sign.
        known = [skill for skill in skills if argument.startswith(f"{skill}=")]
        old = max(known, key=len, default=argument.partition("=")[0])
        if old in names:
            raise InputError("{old!r} is given two new names. Keep one.", old=old)
        names[old] = argument[len(old) + 1 :]
    return names
