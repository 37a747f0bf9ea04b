"""Time the whole window from the end of a stroke to the painted map, on 20,000 tiles, and print JSON.

    python tests/benchmarks/strokes.py SLIDE [--width 384] [--classes 3] [--earlier 0]

The tiles are made as small as it takes to have that many on SLIDE's tissue. Their features are made up.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from viewer import SIZE, run_for, run_until

TILES, STROKES = 20_000, 24


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slide", type=Path)
    parser.add_argument("--width", type=int, default=384)
    parser.add_argument("--classes", type=int, default=3)
    parser.add_argument("--earlier", type=int, default=0, help="strokes that are on the slide already")
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    sys.path.insert(0, str(Path(__file__).parents[1]))
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLIDELIGHT_HOME"] = home
        print(json.dumps(measure(options.slide.absolute(), options.width, options.classes, options.earlier)))


def kind_of(coords, side, classes):
    return (coords // (25 * side)).sum(axis=1) % classes


def made_up_step(width, classes, _, source, *__):
    import numpy as np
    import shapely

    from slidelight.bags.recipe import Recipe
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.grid import tile_slide
    from slidelight.viewing.live_features import SlideFeatures

    with open_slide(source.path) as slide:
        tissue = tile_slide(slide, Recipe.of().tiles).tissue
    side, (*_, right, bottom), random = int((tissue.area / TILES) ** 0.5), tissue.bounds, np.random.default_rng(0)
    coords = np.mgrid[0 : int(right) : side, 0 : int(bottom) : side].reshape(2, -1).T
    coords = coords[shapely.contains_xy(tissue, *(coords + side / 2).T)]
    features = random.standard_normal((len(coords), width), np.float32)
    features += 0.3 * random.standard_normal((classes, width), np.float32)[kind_of(coords, side, classes)]
    return SlideFeatures(Recipe.of(), coords, side, tissue, np.ones(len(coords), bool), features)


def measure(path, width, classes, earlier):
    import numpy as np
    import shapely
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from slidelight.annotations.outline import Outline
    from slidelight.reviews.marks import Mark, Use
    from slidelight_app.review import live_features
    from slidelight_app.ui.theme import apply_theme
    from slidelight_app.window import Window
    from support.window import LEFT, on_screen

    _ = QApplication([])
    apply_theme("light")
    live_features.features_step = partial(made_up_step, width, classes)
    window, times, work = Window(), [], []
    page, canvas = window.review, window.review.panes.main
    try:
        window.showNormal()
        window.resize(*SIZE)
        window.start([path])
        run_until(lambda: page.slide and page.slide.fingerprint and canvas.is_settled)
        page.teaching.start()
        page.sidebar.outlines.classes.add_classes(",".join(map(str, range(classes))))
        run_until(lambda: page.slide.class_map)
        held = page.teaching.features.held
        kinds, random = kind_of(held.coords, held.side_px, classes), np.random.default_rng(1)
        side, question, marks = held.side_px, page.sketch.question, []
        for tile in random.choice(len(kinds), earlier):
            path = shapely.LineString(held.coords[tile] + side * random.normal(0, 1.5, (4, 2)).cumsum(axis=0))
            marks.append(
                Mark(Outline(path.buffer(side, quad_segs=5)), Use.CLASS, question=question, label=str(kinds[tile]))
            )
        page.sketch.add(marks)
        run_until(lambda: not earlier or page.slide.class_map.maps)
        for number in range(STROKES):
            run_for(0.3)
            page.sidebar.outlines.classes.choose(str(number % classes))
            run_for(0.3)
            x, y = random.choice(held.coords[kinds == number % classes])
            QTest.mousePress(canvas, LEFT, pos=on_screen(canvas, x, y))
            QTest.mouseMove(canvas, end := on_screen(canvas, x + 12 * held.side_px, y))
            before, started, busy = page.slide.class_map, time.perf_counter(), time.process_time()
            QTest.mouseRelease(canvas, LEFT, pos=end)
            run_until(lambda before=before: page.slide.class_map is not before)
            canvas.repaint()
            times.append(1000 * (time.perf_counter() - started))
            work.append(1000 * (time.process_time() - busy))
        assert len(canvas.layers) == classes
        assert "torch" not in sys.modules
        figures = {"median_ms": statistics.median(times), "worst_ms": max(times), "cpu_ms": statistics.median(work)}
        return {"tiles": len(held.coords)} | {name: round(value) for name, value in figures.items()}
    finally:
        window.shut_down()


if __name__ == "__main__":
    main()
