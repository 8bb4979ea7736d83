"""How the time and memory of `discover` and `score` grow with the answers and the items."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import cost_of, measure, table

from skillmine.core.parallel import workers
from skillmine.files.answers import read_responses
from skillmine.models.registry import SKILL_MODELS, skill_model
from skillmine.models.sampling.answers import Answers

SKILLS, ANSWERS_EACH = 5, 50


def write_log(path: Path, students: int, items: int = 100) -> Path:
    """Item j needs skill j mod 5, and each student answers 50 items."""
    rng = np.random.default_rng(0)
    student, stride = np.repeat(np.arange(students), ANSWERS_EACH), items // ANSWERS_EACH
    item = np.tile(np.arange(ANSWERS_EACH), students) * stride + rng.integers(
        stride, size=len(student)
    )
    mastery = rng.normal(size=(students, SKILLS)) + 0.6 * rng.normal(size=(students, 1)) > 0
    correct = rng.random(len(item)) < np.where(mastery[student, item % SKILLS], 0.85, 0.15)
    pd.DataFrame({"student": student, "item": item, "correct": correct.astype(int)}).to_csv(
        path, index=False
    )
    return path


def sweep_nanoseconds(answers: Answers, name: str) -> float:
    rng, model = np.random.default_rng(0), skill_model(name)
    rows = 1 << rng.integers(SKILLS, size=answers.items)
    chain = model.start(answers, rows, model.prior(answers.varies, SKILLS), rng)
    sweep = chain.resume(answers).sweep
    inverse_chance, sweeps = np.zeros(answers.count, dtype=np.float32), 8
    sweep(inverse_chance)
    started = time.process_time()
    for _ in range(sweeps):
        sweep(inverse_chance)
    return (time.process_time() - started) / sweeps / answers.count * 1e9


def growth(name: str, answers: int, *commands: list[object]) -> list[str]:
    small, large = (cost_of("skillmine", *command) for command in commands)
    return [
        name,
        f"{answers:,}",
        f"{small.cpu_seconds:.0f}, {large.cpu_seconds:.0f}",
        f"{large.cpu_seconds / small.cpu_seconds:.1f}",
        f"{small.megabytes:.0f}, {large.megabytes:.0f}",
        f"{large.megabytes / small.megabytes:.1f}",
    ]


def main(work: Path) -> None:
    logs = [write_log(work / f"{n}.csv", n) for n in (2_400, 24_000, 240_000)]
    rows = []
    for model in SKILL_MODELS:
        options = ["--skills", SKILLS, "--model", model, "--out", work / model]
        commands = [["discover", log, *options] for log in logs[:2]]
        rows.append(growth(f"discover, {model}", 120_000, *commands))
    commands = [["score", work / "binary", log, "--out", work / "scores"] for log in logs[1:]]
    rows.append(growth("score", 1_200_000, *commands))
    print("## Growth with the answers\n")
    print(
        "Whole commands on a long file of 100 items and 5 skills, and on ten times its students. "
        "A ratio of 10 is linear; larger tests get fewer sweeps, and start-up does not grow.\n"
    )
    print(table(["Command", "Answers at 1x", "CPU seconds", "Ratio", "Peak MB", "Ratio"], rows))

    with workers(1):
        sizes = (Answers.of(read_responses(log)) for log in logs[1:])
        costs = np.array([[sweep_nanoseconds(each, m) for m in SKILL_MODELS] for each in sizes])
    rows = [
        [model, *(f"{cost:.0f}" for cost in own), f"{max(own / costs[:, 0]):.1f}"]
        for model, own in zip(SKILL_MODELS, costs.T, strict=True)
    ]
    print(
        "One sweep of one chain, in nanoseconds for each answer. The target is at most 5 times "
        "the binary model's.\n"
    )
    print(table(["Model", "1.2 million answers", "12 million answers", "Worse ratio"], rows))

    items, out = 20_000, work / "wide"
    log = write_log(work / "wide.csv", 40_000, items)
    cost = cost_of(
        "skillmine", "discover", log, "--skills", SKILLS, "--model", "binary", "--out", out
    )
    q = measure.read_q(out / "q.csv")
    right = measure.suite.score(np.eye(SKILLS)[q.index % SKILLS], q.to_numpy())["rows"]
    print(
        f"With {items:,} items and two million answers, the binary model takes "
        f"{cost.cpu_seconds:.0f} CPU seconds and {cost.megabytes:,.0f} MB, and gets {right:.0%} of "
        f"items right. One dense items x items matrix would take {items**2 * 8 / 2**20:,.0f} MB."
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
