"""A small study of feature files, with a table that has every kind of label and some faults."""

import csv

import numpy as np

from support.cohorts import write_features

CLASSES = "=normal<b>", "tumor"
COLUMNS = "slide", "patient", "status", "size", "days", "died", "grade", "sex", "age", "scanner"


def study_in(folder, patients=40, seed=0):
    """Every fourth patient has two slides. One slide has no row, one no label and one is broken; one row has none."""
    random, rows = np.random.default_rng(seed), []
    for number in range(patients):
        level = random.normal()
        seen, days = level + random.normal() * 0.7, round(400 * np.exp(-level + random.normal() * 0.5)) + 1
        outcomes = (
            CLASSES[int(seen > 0)],
            round(seen, 2),
            days,
            int(number % 3 > 0),
            f"G{np.digitize(seen, [-0.5, 0.5]) + 1}",
        )
        for letter in "ab"[: 1 + (number % 4 == 0)]:
            write_features(folder / "slides" / f"s{number}{letter}.h5", shift=level, seed=random.integers(2**32))
            scanner = "<i>rare" if number < 2 else "usual"
            rows.append([f"s{number}{letter}", f"p{number}", *outcomes, "FM"[number % 2], 40 + number, scanner])
    for name in ("unlisted", "unlabelled"):
        write_features(folder / "slides" / f"{name}.h5")
    (folder / "slides" / "broken.h5").write_text("?")
    rows += [["unlabelled", "p0", *[""] * 8], ["broken", "px", *rows[0][2:]], ["absent", "py", *rows[0][2:]]]
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return folder / "slides", folder / "table.csv"
