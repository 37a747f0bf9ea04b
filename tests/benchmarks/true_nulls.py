"""How often the paired test calls two equally good models different, in simulated studies of each task."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness import report

from support.null_studies import TASKS, Design, rejected

CLUSTERED, SITES = Design(60, most_slides=5), Design(200, sites=20)
DESIGNS = {
    "patients": Design(),
    "several_slides": CLUSTERED,
    "20_sites": SITES,
    "6_sites": Design(200, sites=6),
    "cross_validated": Design(trained=True),
    "cross_validated_no_signal": Design(trained=True, signal=0),
    "cross_validated_by_site": Design(200, sites=20, trained=True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    figures = {name: {kind: rejected(kind, design, runs) for kind in TASKS} for name, design in DESIGNS.items()}
    figures["slides_taken_as_independent"] = {
        kind: rejected(kind, CLUSTERED, runs // 4, by_slide=True) for kind in TASKS
    }
    figures["power"] = {kind: rejected(kind, Design(), runs // 4, gain=1) for kind in TASKS}
    report(figures)


if __name__ == "__main__":
    main()
