"""NMF beside scikit-learn, RcppML and R's NMF, and how each of the papers' methods scales."""

import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import SHARED, in_r, suite, timed
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

from skillmine import InputError, discover
from skillmine.core.alignment import items_right
from skillmine.files.answers import read_responses
from skillmine.models.factorisation.projection import LOSSES
from skillmine.papers import nmf
from skillmine.papers.clustering import CLUSTERINGS
from skillmine.papers.methods import Method
from skillmine.papers.stability import rank_survey
from skillmine.simulation.classes import draw_class
from skillmine.simulation.design import Design
from skillmine.tasks.discover.run import PAPER_METHODS

STARTS, CLASSES = 5, 10
SIZES = (2_000, 50), (20_000, 50), (2_000, 500)  # students, items
METHODS = {
    "`nmf`": Method("nmf", 5),
    "`nmf`, frobenius": Method("nmf", 5, "frobenius"),
    "`nmf-conjunctive`": Method("nmf-conjunctive", 5),
    "`barnes`": Method("barnes", 5),
    "`pca`": Method("pca", 5),
    **{f"`cluster`, {name}": Method("cluster", 5, clustering=name) for name in CLUSTERINGS},
}

READ = """
tables <- lapply(commandArgs(TRUE), function(file) t(as.matrix(read.csv(file, header = FALSE))))
cpu <- function(code) sum(system.time(code)[-3], na.rm = TRUE)
"""
RCPPML = f"""
setRcppMLthreads(1)
v <- tables[[1]] + 0
for (seed in 1:{STARTS}) {{
  spent <- cpu(fit <- nmf(v, 10, seed = seed, verbose = FALSE))
  cat(spent, format(sum((v - fit$w %*% (fit$d * fit$h))^2) / 2, digits = 12), "")
}}
"""
SURVEY = """
cat(cpu(nmfEstimateRank(tables[[1]], 2:8, nrun = 10, seed = 1, .options = "-p")))
"""
# R's NMF refuses a row or column of zeros. Such an item goes to the first topic.
TOPICS = """
for (v in tables) {
  kept <- rowSums(v) > 0
  topic <- rep(1, nrow(v))
  topic[kept] <- max.col(basis(nmf(v[kept, colSums(v) > 0], 4, "brunet")), "first")
  cat(topic - 1, "")
}
"""


def on_tables_in_r(package, variable, code, tables):
    """Return the numbers that the code prints, or None if the package is absent."""
    with TemporaryDirectory() as scratch:
        files = [Path(scratch) / f"{at}.csv" for at in range(len(tables))]
        for file, table in zip(files, tables, strict=True):
            np.savetxt(file, table, "%d", ",")
        printed = in_r(package, variable, READ + code, *files)
    return printed and np.array(printed, dtype=float)


def time_to_reach(answers, start, loss, target):
    """Return our CPU time to a loss, or None if 2,000 iterations from this start stay above it."""
    data, factors = nmf.Masked.of(answers), start
    for iterations in range(5, nmf.MOST_ITERATIONS + 1, 5):
        factors = nmf.factorise(data, factors[:2], loss, most_iterations=5)
        if factors.loss <= target * (1 + 1e-9):
            again = timed(nmf.factorise, data, start, loss, tolerance=0, most_iterations=iterations)
            return timed(nmf.Masked.of, answers)[0] + again[0]
    return None


def by_scikit_learn(answers, start, loss):
    options = {"solver": "mu", "beta_loss": "kullback-leibler"} if loss == "kl" else {}
    model = NMF(10, init="custom", max_iter=nmf.MOST_ITERATIONS, **options)
    spent, _ = timed(model.fit_transform, answers, W=start[1].copy(), H=start[0].T.copy())
    return spent, model.reconstruction_err_**2 / 2


def race(name, answers, starts, loss, peer_runs):
    pairs = [
        (spent, time_to_reach(answers, start, loss, reached))
        for start, (spent, reached) in zip(starts, peer_runs, strict=True)
    ]
    level = [pair for pair in pairs if pair[1] is not None]
    note = f"{len(level)} of {len(pairs)} starts reached the peer's loss"
    if not level:
        return f"| {name} | | | | {note} |"
    peer, ours = np.mean(level, axis=0)
    return f"| {name} | {peer:.2f} | {ours:.2f} | {peer / ours:.1f} | {note} |"


def speed():
    print("| Task and peer | Peer, s | Ours, s | Times as fast | Note |\n|---|---|---|---|---|")
    answers, rng = suite.simulate("ten-skills", 0)[0].astype(float), np.random.default_rng(0)
    starts = [nmf.random_start(nmf.Masked.of(answers), 10, rng) for _ in range(STARTS)]
    for loss in LOSSES:
        runs = [by_scikit_learn(answers, start, loss) for start in starts]
        print(race(f"`ten-skills`, {loss}: scikit-learn", answers, starts, loss, runs))
    name = "`ten-skills`, frobenius: RcppML"
    if (runs := on_tables_in_r("RcppML", "RSCRIPT_CDM", RCPPML, [answers])) is None:
        print(f"| {name} | | | | skipped: RSCRIPT_CDM has no RcppML |")
    else:
        print(race(name, answers, starts, "frobenius", runs.reshape(-1, 2)))

    pairs = suite.simulate("pairs", 0)[0].astype(float)
    pairs = pairs[pairs.any(axis=1)]
    name = "`pairs`, ranks 2 to 8, 10 runs each: R's `nmfEstimateRank`"
    if (peer := on_tables_in_r("NMF", "RSCRIPT_NMF", SURVEY, [pairs])) is None:
        print(f"| {name} | | | | skipped: RSCRIPT_NMF has no NMF |")
    else:
        ours = timed(rank_survey, pairs, range(2, 9), 10, rng)[0]
        note = "each stops by its own rule; R also surveys other measures"
        print(f"| {name} | {peer[0]:.1f} | {ours:.2f} | {peer[0] / ours:.0f} | {note} |")


def accuracy():
    rng, q = np.random.default_rng(0), np.eye(4).repeat(10, axis=0)
    cases = {
        f"Topic sd {sd}": (
            paper,
            [draw_class(Design.of("topics", topic_sd=sd), rng).responses for _ in range(CLASSES)],
        )
        for sd, paper in ((0.25, 0.60), (0.5, 0.93), (1, 1))
    }
    cases["SAT"] = 0.825, [read_responses(SHARED / "data/sat/responses.csv")] * CLASSES
    tables = [each.matrix().astype(float) for _, tests in cases.values() for each in tests]
    if (theirs := on_tables_in_r("NMF", "RSCRIPT_NMF", TOPICS, tables)) is None:
        print("\nThe comparison of accuracy is skipped: RSCRIPT_NMF has no NMF.")
        return
    ours = [Method("nmf", 4).fit(table, rng).weights.argmax(axis=1) for table in tables]
    means = [
        np.reshape([items_right(q, np.eye(4)[topics]) for topics in found], (len(cases), -1)).mean(
            1
        )
        for found in (theirs.astype(int).reshape(-1, 40), ours)
    ]
    print(
        f"\nItems in the right topic on the data of Desmarais (2011), over {CLASSES} runs from one "
        "start each. The paper used R's NMF.\n\n"
        "| Data | Paper | R's NMF | Ours |\n|---|---|---|---|"
    )
    for (name, (paper, _)), peer, own in zip(cases.items(), *means, strict=True):
        print(f"| {name} | {paper} | {peer:.2f} | {own:.2f} |")


def cost(work):
    """Return CPU seconds and peak megabytes, from separate runs because tracing is slow."""
    spent = timed(work)[0]
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([spent, peak / 1e6])


def scaling():
    rng = np.random.default_rng(0)
    designs = [Design.of("mixed", students=n, items=m, skills=5) for n, m in SIZES]
    tables = [draw_class(design, rng).responses.matrix().astype(float) for design in designs]
    print(
        "\n### The papers' methods at 1 and 10 times the answers\n\n"
        f"One fit of 5 skills to {SIZES[0][0]:,} students by {SIZES[0][1]} items, then how many "
        "times the cost grows with ten times the students or the items. Memory is the peak "
        "allocated besides the answers. Each method stops by its own rule, and the KL updates "
        "take more iterations as students are added.\n\n"
        "| Method | CPU, ms | Memory, MB | 10 x students: time | memory | 10 x items: time "
        "| memory |\n|---|---|---|---|---|---|---|"
    )
    for name, method in METHODS.items():
        base, *larger = (cost(partial(fit_once, method, table)) for table in tables)
        growth = " | ".join(f"{ratio:.1f}" for ratio in np.ravel(larger / base))
        print(f"| {name} | {base[0] * 1000:.1f} | {base[1]:.1f} | {growth} |", flush=True)

    wide = draw_class(Design.of("mixed", students=2_000, items=30_000, unanswered=0.99), rng)
    worst = np.max([cost(partial(refusal, wide.responses, model)) for model in PAPER_METHODS], 0)
    print(
        f"\nGiven 30,000 items ({len(wide.responses.share):,} answers), all five models refuse by "
        f"their [limit](papers.md#limits), within {worst[0]:.2f} s and {np.ceil(worst[1]):.0f} MB."
    )


def fit_once(method, table):
    method.fit(table, np.random.default_rng(0))


def refusal(responses, model):
    try:
        discover(responses, model=model, skills=5)
    except InputError:
        return
    raise AssertionError(f"{model} did not refuse")


def main():
    print("## NMF, beside scikit-learn, RcppML and R's NMF\n")
    print(
        "CPU time on one thread, with kernels compiled. On "
        "`ten-skills` (rank 10) the peer stops at its default tolerance and ours at the peer's "
        "loss, from the same start as scikit-learn. RcppML draws its own start. The targets are 2 "
        "times as fast as scikit-learn and 30 times as fast as `nmfEstimateRank`. The default "
        "loss is KL. With Frobenius loss ours takes the same steps as scikit-learn, and both spend "
        "their time in the same matrix products, so that option misses the target.\n"
    )
    for loss in LOSSES:
        Method("nmf", 2, loss).fit(np.eye(4), np.random.default_rng(0))
    with threadpool_limits(1):
        speed()
        accuracy()
        scaling()


if __name__ == "__main__":
    main()
