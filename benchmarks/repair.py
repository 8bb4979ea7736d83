"""`check` and `learn` against their targets on damaged Q-matrices."""

from pathlib import Path
from tempfile import TemporaryDirectory

from accuracy import SEEDS
from harness import judged, measure, table

# Recorded on seeds 0 to 2: the best of eight validators in GDINA, CDM, cdmTools, Qval and NPCD
R_VALIDATORS = {
    "pairs": "0.90", "dina-high": "1.00", "dina-noisy": "0.81", "dino": "1.00", "gdina": "0.93",
    "mixed": "0.99", "classroom": "0.83", "booklets": "0.89", "mirt": "0.77",
    "ten-skills": "0.00, or unfinished",
}  # fmt: skip

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        figures = [*measure.check(Path(scratch), SEEDS, None)]
        figures += measure.learn(Path(scratch), SEEDS, None)
    print("## Repairing Q\n")
    print(
        "`check` starts from the true Q with 15% of its cells flipped, and `learn` from a map "
        "with about two thirds of its items right, over seeds 0 to 4. The R figure is the "
        "recorded best of eight validators on seeds 0 to 2.\n"
    )
    rows = [
        [name, *judged(*figure, 4), R_VALIDATORS.get(name.split(":")[0], "")]
        for name, *figure in figures
    ]
    print(table(["Figure", "skillmine", "Target", "R (recorded)"], rows))
