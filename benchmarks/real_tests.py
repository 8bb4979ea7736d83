"""`discover` on real tests, with everything automatic, beside one ability and R's mirt."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import SHARED, cost_of, in_r, judged, measure, real, suite, table, versions

DATA, SEEDS = SHARED / "data", range(3)
# Recorded on the same hidden answers: one ability, and mirt's best of one to three dimensions
PEERS = {
    "fraction": (0.3930, 0.3629), "ecpe": (0.5065, 0.5053), "probability": (0.3881, 0.3839),
    "sat": (0.4299, 0.3919), "icar16": (0.5276, 0.5205), "sat12": (0.4844, 0.4844),
    "math4": (0.5640, 0.5229), "hci": (0.5703, 0.5678),
}  # fmt: skip
PSYCH = {"sat": 0.68, "icar16": 0.50, "math4": 0.67}  # recorded F1
MIRT_SECONDS = dict(zip(PEERS, (9, 23, 10, 22, 11, 29, 12, 17), strict=True))  # recorded
MOST_SECONDS = 40
MIRT = f"""
x <- read.csv(commandArgs(TRUE)[1])
used <- system.time(try(silent = TRUE, {{
  setTimeLimit(cpu = {MOST_SECONDS})
  for (k in 1:3) mirt(x, k, "2PL", verbose = FALSE)
}}))
cat(used[["user.self"]] + used[["sys.self"]])
"""


def found(work: Path) -> None:
    commands, findings, costs = versions(work), [], []
    for command in commands:  # compiles the kernels
        cost_of(*command, "discover", DATA / "probability" / "responses.csv")
    for name in PEERS:
        answers, out = DATA / name / "responses.csv", work / name
        ours, released = (
            cost_of(*command, "discover", answers, "--out", f"{out}{ending}").cpu_seconds
            for command, ending in zip(commands, ("", " released"), strict=True)
        )
        summary, size = measure.summary(out), "{:,} x {}".format(*pd.read_csv(answers).shape)
        keys = "verdict", "model", "skills", "solid_skills"
        share = f"{summary['share_beyond_one_ability']:.0%}"
        findings.append([name, size, *(summary[key] for key in keys), share])
        beside = ["", ""]
        if mirt := in_r("mirt", "RSCRIPT_CDM", MIRT, answers):
            peer = float(mirt[-1])
            stopped = ", stopped" if peer >= MOST_SECONDS else ""
            beside = [f"{peer:.0f}{stopped}", judged(ours / peer, "<=", 0.5, 2)[0]]
        before = [f"{released:.1f}", f"{ours / released:.2f}"]
        costs.append([name, f"{ours:.1f}", *beside, *before, MIRT_SECONDS[name]])
    print("What `discover` finds on seed 0, and the share of the prediction that takes skills.\n")
    headings = ["Test", "Students x items", "Verdict", "Model", "Skills", "Solid", "Share"]
    print(table(headings, findings))
    print(
        "CPU seconds of that whole command, with kernels cached. The target is half the time of "
        "mirt's exploratory 2PL in one, two and three dimensions, which is stopped at "
        f"{MOST_SECONDS} s. "
        "mirt's time varies greatly with its build and settings: the last column is recorded "
        "on a faster machine, and against it the target is not always met.\n"
    )
    headings = ["Test", "skillmine", "mirt", "Ratio", "First release", "Ratio", "mirt (recorded)"]
    print(table(headings, costs), flush=True)


def predicted(work: Path) -> None:
    print(
        "Log-loss on a hidden fifth of the answers; lower is better. The peers' figures are "
        "recorded on the same answers. mirt is at its best number of dimensions, chosen with "
        "hindsight, and GDINA at its best rule, with the experts' Q.\n"
    )
    rows = []
    for name, (_, *figure) in zip(real.LOG_LOSS, real.predict(work, SEEDS), strict=True):
        peers = *PEERS[name], measure.EXPERT_LOG_LOSS.get(name)
        rows.append([name, *judged(*figure, 4), *(f"{peer:.4f}" if peer else "" for peer in peers)])
    print(table(["Test", "skillmine", "Target", "One ability", "mirt", "GDINA"], rows), flush=True)


def groups(work: Path) -> None:
    print(
        "Known groups are those that a test's makers built in, scored by F1 over the ones of Q on "
        "seeds 0 to 2; R's psych, with parallel analysis and promax, is recorded at "
        f"{', '.join(f'{f1:.2f} on {name}' for name, f1 in PSYCH.items())}. A solid skill holds "
        "if its items go together in the other half of the students more than 95% of random sets "
        "do. Faint topics are the first paper's two simulated designs, in 18 runs, with 9 runs of "
        "one ability.\n"
    )
    tasks = real.known, real.solid, real.steady, real.faint
    rows = [[name, *judged(*figure, 2)] for task in tasks for name, *figure in task(work, SEEDS)]
    for name, target in (("sat", 0.75), ("icar16", 1)):
        command = "discover", DATA / name / "responses.csv", "--skills", 4, "--model", "topics"
        outs = [measure.run(work, *command, "--seed", seed) for seed in range(5)]
        right = np.mean([measure.rows_right(DATA / name / "q.csv", out / "q.csv") for out in outs])
        label = f"{name} with `--skills 4 --model topics`: items in their known topic"
        rows.append([label, *judged(right, ">=", target, 2)])
    timss = DATA / "timss07-g8-math-science"
    out = measure.run(work, "discover", timss / "responses.csv", "--skills", 2)
    truth, q = (pd.read_csv(path, index_col=0) for path in (timss / "q_subject.csv", out / "q.csv"))
    right = suite.score(truth.to_numpy(), q.loc[truth.index].to_numpy())["rows"]
    rows.append(["timss07-g8 with `--skills 2`: items in their subject alone", f"{right:.2f}", ""])
    print(table(["Figure", "skillmine", "Target"], rows))


if __name__ == "__main__":
    print("## Real tests\n")
    print(
        "Everything is automatic unless said. The method was developed on these tests, TIMSS "
        "included: its priors, its choice among models and its bar for a solid skill were all set "
        "while looking at them. Expect somewhat less on others.\n"
    )
    with TemporaryDirectory() as scratch:
        for part in (found, predicted, groups):
            part(Path(scratch))
