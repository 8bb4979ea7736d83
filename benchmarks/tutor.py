"""One student at a time: the cost of each call, and short tests, fixed and adaptive."""

import json
import time
import timeit
from functools import partial

import numpy as np
import pandas as pd
from harness import SHARED, judged, suite, table
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import skillmine

STUDENTS, ITEMS, SKILLS, ANSWERS = 300, 1000, 10, 50
LENGTHS = (10, 20, 40)


def banks():
    """Yield each kind of model, fitted to students who each answered a fifth of the items."""
    rng = np.random.default_rng(0)
    own = np.eye(SKILLS, dtype=int)[rng.integers(SKILLS, size=(2, ITEMS))]
    q = pd.DataFrame(own[0] | own[1] * (rng.random((ITEMS, 1)) < 0.3)).add_prefix("s")
    q = q.rename("i{}".format)
    passes = (rng.random((STUDENTS, SKILLS)) < 0.5) @ q.T == q.sum(axis=1)
    marks = (passes ^ (rng.random(passes.shape) < 0.15)).where(rng.random(passes.shape) < 0.2)
    marks = marks.astype(float)
    log = marks.rename_axis(index="student", columns="item").stack().dropna().rename("correct")
    yield "`learn`", skillmine.learn(log.reset_index(), q, search="none", jobs=1)
    yield "`fit`", skillmine.fit(marks, q, rule="dina", jobs=1)
    yield "`fit --model continuous`", skillmine.fit(marks, q, model="continuous", jobs=1)
    yield "`review`", skillmine.review(marks, topics=q, jobs=1)
    for model in ("binary", "topics"):
        found = skillmine.discover(marks, skills=SKILLS, model=model, jobs=1)
        yield f"`discover --model {model}`", found
    found = skillmine.discover(SHARED / "data/fraction/responses.csv", jobs=1)
    members = len(found.findings.saved_model.parameters.get("members", [found]))
    yield f"`discover` on the 20 items of fraction: a mix of {members} models", found


def milliseconds(model):
    """Return the medians over 20 students of a last answer with a prediction, and of a choice."""
    rng, times = np.random.default_rng(1), []
    for _ in range(20):
        student, (asked, last, *earlier) = model.student(), rng.permutation(model.items).tolist()
        for item in earlier[: ANSWERS - 1]:
            student.answer(item, rng.integers(2))
        marks = [time.process_time()]
        student.answer(last, 1)
        student.predict(asked)
        marks.append(time.process_time())
        for purpose in ("test", "practice"):
            student.next_item(purpose)
            marks.append(time.process_time())
        times.append(1000 * np.diff(marks))
    return np.median(times, axis=0), len(json.dumps(student.state())) / 1000


def speed():
    peer = LogisticRegression().fit(np.eye(64), np.arange(64) % 2)
    one_row = partial(peer.predict_proba, np.zeros((1, 64)))
    yardstick = 1000 * np.median(timeit.repeat(one_row, number=1, repeat=200))
    rows = []
    for name, result in banks():
        (update, *choices), size = milliseconds(skillmine.load(result))
        cells = [judged(update, "<=", 1, 2)[0], f"{update / yardstick:.1f}"]
        rows.append([name, *cells, *(judged(c, "<=", 20, 1)[0] for c in choices), f"{size:.1f}"])
    headings = ["Answer and predict", "Ratio", "Choose for a test", "For practice", "State, kB"]
    return table(["Model from", *headings], rows)


def accuracy():
    marks, q, held = suite.simulate("ten-skills", 0)
    marks = pd.DataFrame(marks).add_prefix("i")
    result = skillmine.fit(marks[:2700], pd.DataFrame(q, marks.columns).add_prefix("s"), jobs=1)
    model, marks, held, rows = skillmine.load(result), marks[2700:], held[2700:], []
    students, rng = [model.student() for _ in held], np.random.default_rng(0)
    shuffled = rng.random(marks.shape).argsort(axis=1)
    for length in range(1, max(LENGTHS) + 1):
        for student, (_, own) in zip(students, marks.iterrows(), strict=True):
            item = student.next_item()
            student.answer(item, own[item])
        if length in LENGTHS:
            short = skillmine.shorten(result, length, jobs=1)
            fixed = marks.where(shuffled < length), marks[short.q.index]
            mastery = [skillmine.score(result, each).mastery for each in fixed]
            mastery.append(np.array([student.mastery for student in students]))
            right = [np.mean((np.asarray(each) > 0.5) == held) for each in mastery]
            right.insert(2, short.statistics["accuracy"])
            rows.append([length, *map("{:.1%}".format, right)])
    return table(["Questions", "At random", "`shorten`", "Its forecast", "`next_item`"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        print(
            "## One student at a time\n\n"
            f"Median CPU milliseconds for a student with {ANSWERS} answers, under models of "
            f"{ITEMS:,} items and {SKILLS} skills. The targets are 1 for an answer and a "
            "prediction together, and 20 for a choice among all the items. The ratio is to "
            "scikit-learn's logistic `predict_proba` on one row.\n"
        )
        print(speed())
        print(
            "The share of skills called right for 300 new students, on the suite's `ten-skills` "
            "test of 80 items, under a model that `fit` made from 2,700 others and the true Q.\n"
        )
        print(accuracy())
