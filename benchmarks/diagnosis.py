"""`fit` on one class, on prerequisites and on groups, each beside a simple rival or R's CDM."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import SHARED, in_r, suite, table
from scipy.special import expit

import skillmine
from skillmine.core.prerequisites import closure, order_of
from skillmine.files.answers import read_responses
from skillmine.items.classical import Classical
from skillmine.items.groups import Groups
from skillmine.items.mantel_haenszel import mantel_haenszel

SEEDS = range(500, 510)  # none was used in choosing the priors
REAL = "sat", "ecpe", "icar16", "probability", "fraction15", "fraction"
SHAPES = {
    "chain": [(0, 1), (1, 2), (2, 3)],
    "tree": [(0, 1), (0, 2), (1, 3), (1, 4)],
    "two roots": [(0, 2), (1, 2), (2, 3)],
}
CHAIN = [("lexical", "cohesive"), ("cohesive", "morphosyntactic")]
CDM = """
a <- commandArgs(TRUE)
e <- read.csv(a[1]); q <- as.matrix(read.csv(a[2], row.names = 1)); y <- e[rownames(q)]
g <- function(...) gdina(y, q, conv.crit = 1e-5, progress = FALSE, calc.se = FALSE, ...)
dina <- g(rule = "DINA")
chain <- rbind(c(0, 0, 0), c(0, 0, 1), c(0, 1, 1), c(1, 1, 1))
out <- capture.output(retest <- cdm.est.class.accuracy(dina, n.sims = 20000)$statistics)
cat(format(digits = 10, c(
  g(rule = "RRUM")$loglike, g(rule = "ACDM", linkfct = "logit")$loglike,
  g(rule = "DINA", skillclasses = chain)$loglike,
  g(rule = "DINA", weights = e$w / mean(e$w))$loglike,
  retest["MAP_patt", "Pc_sim"], mean(dina$pattern$map.post),
  g(rule = "DINA", group = e$g)$skill.patt["lexical", "skill.prob1.group2"])))
"""


def fit(answers, q, **options):
    return skillmine.fit(answers, q, jobs=1, **options)


def real(name):
    q = pd.read_csv(SHARED / "data" / name / "q.csv", index_col=0)
    return pd.read_csv(SHARED / "data" / name / "responses.csv")[q.index], q


def framed(answers, q):
    answers = pd.DataFrame(answers).add_prefix("i")
    return answers, pd.DataFrame(q, answers.columns).add_prefix("s")


def one_class(name, seed):
    whole, q = real(name)
    rng = np.random.default_rng(seed)
    answers = whole.sample(28, random_state=rng, ignore_index=True)
    hidden = (rng.random(answers.shape) < 0.2) & answers.notna().to_numpy()
    shown = answers.mask(hidden)

    def log_loss(predicted):
        chance = np.where(answers == 1, predicted, 1 - np.asarray(predicted))
        return -np.log(chance[hidden].clip(1e-3)).mean()

    right, seen = shown.fillna(0) @ q, shown.notna().astype(int) @ q
    figures = [log_loss(((right + 1) / (seen + 2)) @ q.T / q.sum(axis=1))]
    middling = (abs(right / seen - 0.5) < 1 / 6).to_numpy()
    for priors in (False, True):
        result = fit(shown, q, priors=priors)
        certain = abs(result.mastery.to_numpy() - 0.5) > 0.49
        figures += [log_loss(skillmine.score(result, shown).predicted), certain[middling].mean()]
    return figures


def classes():
    print(
        "## `fit` on one class\n\n"
        f"Means over {len(SEEDS)} classes of 28, cut from each real test. The log-loss is on a "
        "hidden fifth of the answers. The gradebook is a student's smoothed share right on an "
        "item's skills. 'Certain' counts the mastery figures under 0.01 or over 0.99, among "
        "students with a third to two thirds of a skill's answers right. The priors were chosen "
        "on other classes from these same tests.\n"
    )
    rows = []
    for name in REAL:
        book, plain, plain_sure, ours, sure = np.mean([one_class(name, s) for s in SEEDS], axis=0)
        losses = (f"{loss:.3f}" for loss in (book, plain, ours))
        rows.append([name, *losses, f"{plain_sure:.0%}", f"{sure:.0%}"])
    headings = ["Test", "Gradebook", "No priors", "`fit`", "Certain, no priors", "Certain, `fit`"]
    print(table(headings, rows))


def orders_right(links, students, correlation, noise, seed):
    rng, skills = np.random.default_rng(seed), 1 + max((b for _, b in links), default=3)
    q = suite.draw_q(suite.Case("dina", students, 30, skills), rng)
    level = np.sqrt(correlation) * rng.normal(size=(students, 1))
    level = level + np.sqrt(1 - correlation) * rng.normal(size=(students, skills))
    held = level > (-0.6 if links else np.linspace(-0.4, 0.4, skills))
    for before, after in links:
        held[:, after] &= held[:, before]
    guess, slip = noise + rng.uniform(-0.07, 0.07, (2, 30))
    right = rng.random((students, 30)) < np.where(~held @ q.T == 0, 1 - slip, guess)
    answers, tags = framed(1 * right, q)

    found = fit(answers, tags, prerequisites="auto").tables["prerequisites"]
    ours = order_of(found[["before", "after"]].map(tags.columns.get_loc).to_numpy(), skills)
    calls = (fit(answers, tags).mastery > 0.5).to_numpy(dtype=int)
    counted = closure(((1 - calls).T @ calls < 0.02 * students) & ~np.eye(skills, dtype=bool))
    truth = order_of(links, skills)
    return [(order == truth).all() for order in (ours, counted)] + [(ours & ~truth).any()]


def prerequisites():
    print(
        "## Prerequisites, with Q given\n\n"
        f"The share of {len(SEEDS)} simulated DINA tests of 30 items in which the whole order is "
        "right. The rival takes a link where under 2% of students are called masters of the later "
        "skill alone. The priors of the comparison were chosen on these cases.\n"
    )
    cases = [
        *((name, links, 1000, 0.3, 0.15) for name, links in SHAPES.items()),
        ("none, correlation 0.7", [], 1000, 0.7, 0.15),
        ("none, correlation 0.85", [], 1000, 0.85, 0.15),
        ("none, correlation 0.92", [], 1000, 0.92, 0.15),
        ("two roots", SHAPES["two roots"], 1000, 0.3, 0.27),
        ("chain", SHAPES["chain"], 100, 0.3, 0.15),
        ("none, correlation 0.7", [], 100, 0.7, 0.15),
    ]
    rows = []
    for name, *case in cases:
        shares = np.mean([orders_right(*case, seed) for seed in SEEDS], axis=0)
        rows.append([name, case[1], case[3], *(f"{share:.0%}" for share in shares)])
    headings = ["Shape", "Students", "Guess and slip", "`fit`", "Rival", "`fit` has a false link"]
    print(table(headings, rows))

    print(
        "### On ECPE\n\nThe published chain, declared, with each link's probability from even "
        "odds, and its test against the free model. The last column is what `auto` finds.\n"
    )
    rows = []
    for rule in ("auto", "dina", "llm", "gdina"):
        declared, found = (fit(*real("ecpe"), rule=rule, prerequisites=p) for p in (CHAIN, "auto"))
        chances = declared.tables["prerequisites"].set_index(["before", "after"])["probability"]
        test = (
            "{prerequisites_chi_square:.1f} on {prerequisites_df}, p = {prerequisites_p_value:.1g}"
        )
        links = [f"{a} before {b} ({p:.2f})" for a, b, p in found.tables["prerequisites"].values]
        figures = (f"{chances[link]:.2f}" for link in CHAIN)
        rows.append(
            [rule, *figures, test.format(**declared.statistics), ", ".join(links) or "none"]
        )
    print(table(["Rule", *(f"{a} before {b}" for a, b in CHAIN), "Chi-square", "Found"], rows))


def flags(case, students, seed):
    rng = np.random.default_rng(seed)
    if case == "levels":
        weaker, q = rng.random(students) < 0.5, np.eye(3, dtype=int)[np.arange(30) % 3]
        level = 0.8 * rng.normal(size=(students, 1)) + 0.6 * rng.normal(size=(students, 3))
        level -= weaker[:, None]
        right = 1.0 * (rng.random((students, 30)) < expit(1.5 * level @ q.T + rng.normal(size=30)))
    else:
        right, q, held = suite.simulate(case, seed)
        right = right[:students]
        weaker = rng.random(students) < np.where(held[:students, 0], 0.3, 0.7)
    biased = np.isin(np.arange(len(q)), rng.choice(len(q), 3, replace=False))
    right[:, biased] *= ~(weaker[:, None] & (rng.random((students, 3)) < 0.3))
    answers, tags = framed(right, q)
    answers["group"] = np.where(weaker, "B", "A")
    responses = read_responses(answers, group="group")
    on_total = mantel_haenszel(Classical.of(responses), Groups.of(responses, "group"))
    flagged = [
        dif["flag"] != "" for dif in (fit(answers, tags, group="group").tables["dif"], on_total)
    ]
    return [each[which].mean() for each in flagged for which in (biased, ~biased)]


def bias():
    print(
        "## Bias given the skills\n\n"
        "One group is really weaker in one skill, or under 'levels' by a standard deviation in "
        "three skills that come in degrees. It also loses 30% of its right answers on three items. "
        f"The rival is Mantel-Haenszel on the total score. Means over {len(SEEDS)} seeds.\n"
    )
    rows = []
    cases = ("ten-skills", 3000), ("mixed", 1000), ("dina-noisy", 1000), ("levels", 2000)
    for case, students in (*cases, ("mixed", 200)):
        shares = np.mean([flags(case, students, seed) for seed in SEEDS], axis=0)
        rows.append([case, students, *(f"{share:.1%}" for share in shares)])
    headings = ["Caught", "Fair items blamed", "Rival: caught", "Rival: blamed"]
    print(table(["Case", "Students", *headings], rows))


def beside_cdm(scratch):
    print("## Further figures of `fit`, beside R's CDM\n")
    (answers, q), rng = real("ecpe"), np.random.default_rng(0)
    weights = rng.uniform(0.3, 2, len(answers)) * (1 + answers["E1"])
    groups = np.where(rng.random(len(answers)) < 0.2 + 0.5 * answers.mean(axis=1), "A", "B")
    answers.assign(w=weights, g=groups).to_csv(scratch / "ecpe.csv", index=False)
    theirs = in_r("CDM", "RSCRIPT_CDM", CDM, scratch / "ecpe.csv", SHARED / "data/ecpe/q.csv")
    if theirs is None:
        print("Not run: no Rscript with the CDM package was found. Set RSCRIPT_CDM to one.")
        return

    def log_likelihood(data=answers, **options):
        return fit(data, q, monotone=False, **options).statistics["log_likelihood"]

    dina = fit(answers.assign(g=groups), q, rule="dina", group="g")
    ours = {
        "Log-likelihood, reduced RUM": log_likelihood(rule="rrum"),
        "Log-likelihood, LLM": log_likelihood(rule="llm"),
        "Log-likelihood, DINA with a chain": log_likelihood(rule="dina", prerequisites=CHAIN),
        "Log-likelihood, weighted DINA": log_likelihood(
            answers.assign(w=weights), rule="dina", weights="w"
        ),
        "Consistency of whole profiles, DINA": dina.statistics["consistency"],
        "Mean probability of the likeliest profile": dina.statistics["accuracy"],
        "A group's mastery of lexical rules": dina.tables["groups"]["mastery"].iloc[-1],
    }
    print("On ECPE, with invented weights and groups. Both consistencies are simulated.\n")
    pairs = zip(ours.items(), theirs[-len(ours) :], strict=True)
    rows = [[name, f"{value:.3f}", f"{float(cdm):.3f}"] for (name, value), cdm in pairs]
    print(table(["Figure", "`fit`", "CDM"], rows))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        beside_cdm(Path(folder))
    classes()
    prerequisites()
    bias()
