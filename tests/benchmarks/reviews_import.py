"""The time that a review takes to import among 20,000, against its time among 2,000. The backups are included."""

import sys
import tempfile
from pathlib import Path

from harness import report, seconds_of

sys.path.append(str(Path(__file__).parents[1]))
from slidelight import export_reviews, import_reviews, review_agreement
from support.homes import at, review_row, write_lines
from support.reviews import sign


def measure(folder, count):
    rows = [
        review_row(
            number // 2,
            ("Ada", "Ben")[number % 2],
            "normal" if number % 7 else "tumor",
            day=365 * number / count,
            model_identity="m",
            prediction="normal",
        )
        for number in range(count)
    ]
    path = write_lines(folder / f"{count}.in", rows)
    with at(folder / str(count)):
        sign("normal")  # So that the backup has to follow every row.
        return {
            "import_s": seconds_of(import_reviews, path),
            "import_again_s": seconds_of(import_reviews, path),
            "export_s": seconds_of(export_reviews, folder / f"{count}.out"),
            "agreement_s": seconds_of(review_agreement),
            "file_mb": (folder / f"{count}.out").stat().st_size / 1e6,
        }


def main():
    with tempfile.TemporaryDirectory() as folder:
        _, few, many = (measure(Path(folder), count) for count in (20, 2_000, 20_000))
    figures = many | {"time_each_against_2000": many["import_s"] / few["import_s"] / 10}
    report({name: round(value, 2) for name, value in figures.items()})


if __name__ == "__main__":
    main()
