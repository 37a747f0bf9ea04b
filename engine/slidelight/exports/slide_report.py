"""The PDF of one slide: prediction, heatmap, outlines, top regions, review and model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from slidelight.core.geometry import Region
from slidelight.core.progress import Progress
from slidelight.core.text import counted
from slidelight.exports.captions import LEGEND_WIDTH, headline_colour, legend, notice, scale_bar
from slidelight.exports.drawn_marks import draw_marks
from slidelight.exports.export_input import ExportInput
from slidelight.exports.model_report import describe_model, headline_figures
from slidelight.exports.options import ExportOptions
from slidelight.exports.own_work import View, kind_of
from slidelight.exports.page import ACCENT, BODY, INK, LABEL, POINTS_PER_INCH, SMALL, WARNING, Page, Type, typesetting
from slidelight.exports.rendering import Scene
from slidelight.exports.report import DPI, LEFT, NAME_COLUMN, WIDTH, Report
from slidelight.exports.top_tiles import GAP, Crop, cell_side, crop_row, spots_heading, top_tiles
from slidelight.models.meaning import meaning_of
from slidelight.results.heatmap import Layer, heatmap_of
from slidelight.results.overlay import Overlay, Style
from slidelight.results.regions import SuspiciousRegion, greatest_dimension, suspicious_regions
from slidelight.results.result import Result
from slidelight.reviews.marks import Mark, Use, length_text, size_text
from slidelight.reviews.reporting import review_fields, review_remark
from slidelight.tasks.prediction import Status, percent
from slidelight.tiling.tiles import area_text

PX_PER_POINT = DPI / POINTS_PER_INCH
TALLEST_PICTURES = 290
BAR_WIDTH = 200
PIN_SIDE = 9
COLUMNS, MOST_REGIONS, MOST_MARKS = 4, 8, 60
CELL = cell_side(WIDTH, COLUMNS)
MISSED = {"ink": "under ink", "corrupt": "unreadable or missing"}
ROW_HEIGHT = CELL + 38


def write_slide_report(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    marks = subject.marks_to_draw(options)
    with typesetting():
        report = Report("Slide report", subject.name)
        if (result := subject.analysis) is None:
            _review(report, subject)
            _pictures(report, subject, None, [], marks)
            _own_work(report, subject, marks)
        else:
            overlay, shown = options.overlay.for_result(result), options.overlay.shows_findings(result)
            _prediction(report, subject, shown)
            _review(report, subject)
            if result.coords is not None and result.side_px is not None:
                regions = suspicious_regions(result, overlay.class_name) if shown else []
                _pictures(report, subject, overlay, regions[:MOST_REGIONS], marks)
                _own_work(report, subject, marks)
                progress(0.3)
                if shown:
                    _regions(report, subject, overlay, regions)
            progress(0.6)
            if subject.card:
                report.section("Model", 120)
                describe_model(report, subject.card, result.model_identity, subject.model_name)
                headline_figures(report, subject.card)
        report.save(path)


def _prediction(report: Report, subject: ExportInput, with_probabilities: bool) -> None:
    result, card = subject.result, subject.card
    report.section("Prediction")
    if subject.question:
        report.fields({"It predicts": subject.question})
    report.row(
        ["The model says", result.headline],
        [NAME_COLUMN, WIDTH - NAME_COLUMN],
        [LABEL, Type(8.5, headline_colour(result), bold=True)],
    )
    if result.status != Status.OK:
        report.fields({"Status": result.status})
    if with_probabilities and not result.probabilities:
        report.fields({"In figures": result.chances})
    if card and (meaning := meaning_of(card, result)):
        report.fields({"What that means": meaning})
    if card and card.per_patient:
        report.fields({"Other slides": "This is from one slide. A case report has the answer from all the patient’s."})
    for name, probability in result.probabilities.items() if with_probabilities else ():
        report.room(BODY.leading)
        x, colour = LEFT + NAME_COLUMN + 36, ACCENT if name == result.prediction else "#9aa3b0"
        report.page.box(Region(x, report.y + 2, BAR_WIDTH, 7), "#eceef2")
        report.page.box(Region(x, report.y + 2, BAR_WIDTH * probability, 7), colour)
        report.fields({f"Probability of {name}": percent(probability)})
    report.fields({"Tissue analysed": _extent(result)} | _missed(result))
    report.room(WARNING.leading * len(WARNING.wrapped("\n".join(result.notes), WIDTH - 12)) + 12)
    report.y = notice(report.page, LEFT, report.y, WIDTH, result.notes)


def _extent(result: Result) -> str:
    covered = heatmap_of(result, Layer.TISSUE)
    if covered is None or not (mpp := result.slide_mpp):
        return counted(len(result.attention), "tile")
    area_mm2 = np.isfinite(covered.values).mean() * covered.region.width * covered.region.height * (mpp / 1000) ** 2
    return f"{area_text(area_mm2)}, scanned at {mpp:.3g} µm per pixel"


def _missed(result: Result) -> dict[str, str]:
    if (areas := result.not_analysed_mm2) is None:
        return {}
    causes = [f"{area_text(areas[cause])} {words}" for cause, words in MISSED.items() if areas[cause]]
    poor = {"Blurred or folded": area_text(areas["poor_quality"])} if areas["poor_quality"] else {}
    return {"Tissue not analysed": ", ".join(causes) or "None"} | poor


def _pictures(
    report: Report,
    subject: ExportInput,
    overlay: Overlay | None,
    regions: list[SuspiciousRegion],
    marks: Sequence[Mark],
) -> None:
    """Show the slide with its outlines, and any heatmap, beside or above each other, whichever makes them larger."""
    area, heatmap = subject.area(None), subject.heatmap(overlay) if overlay else None
    scenes = [Scene(subject.tissue, None, Overlay())] if subject.tissue else []
    scenes += [Scene(subject.tissue, heatmap, overlay)] if overlay else []
    beside = min(cell_side(WIDTH, len(scenes)) / area.width, TALLEST_PICTURES / area.height)
    above = min(WIDTH / area.width, cell_side(TALLEST_PICTURES, len(scenes)) / area.height)
    scale = max(beside, above)
    width, height = area.width * scale, area.height * scale
    across, down = (width + GAP, 0.0) if beside >= above else (0.0, height + GAP)
    report.section(
        "Overview and heatmap" if len(scenes) > 1 else "Heatmap" if overlay else "Overview", height + down + 55
    )
    page, size = report.page, area.fitted(max(width, height) * PX_PER_POINT)
    for number, scene in enumerate(scenes):
        place = Region(LEFT + number * across, report.y + number * down, width, height)
        page.image(place, scene.picture(area, size))
        draw_marks(page, place, View(area), () if number else marks, subject.mpp)
    for rank, region in reversed(list(enumerate(regions, 1))):
        x, y = (max(PIN_SIDE, offset * scale) for offset in (region.peak.x - area.x, region.peak.y - area.y))
        _pin(page, place.x + x, place.y + y, rank)
    report.y = scale_bar(page, LEFT, place.bottom + 5, subject.mpp / scale if subject.mpp else None)
    if heatmap and overlay:
        report.y = legend(page, max(place.right - LEGEND_WIDTH, LEFT + 140), place.bottom + 5, heatmap, overlay)


def _own_work(report: Report, subject: ExportInput, marks: Sequence[Mark]) -> None:
    """List the outlines, rulers and arrows. An outline's size is its greatest dimension and its area."""
    if not marks:
        return
    report.section("Outlines, rulers and arrows", 3 * BODY.leading)
    widths, mpp = [12, 0.4 * WIDTH - 12, 0.22 * WIDTH, 0.2 * WIDTH, 0.18 * WIDTH], subject.mpp
    listed = sorted(marks, key=lambda mark: (mark.has_area, -mark.outline.shape.area))[:MOST_MARKS]
    for mark in listed:
        shape, kind = mark.outline.shape, kind_of(mark)
        size = "" if kind == "Arrow" else size_text(shape, mpp)
        size = f"{length_text(greatest_dimension(shape), mpp)}, {size}" if mark.has_area else size
        report.room(BODY.leading)
        report.page.box(Region(LEFT, report.y + 2, 7, 7), f"#{bytes(mark.colour).hex()}", INK)
        title = ": ".join(filter(None, (kind, mark.outline.name)))
        report.row(["", title, size, mark.meaning, mark.author or ""], widths, [BODY] * 4 + [LABEL])
    if len(marks) > len(listed):
        report.paragraph(f"And {len(marks) - len(listed):,} more, which an export for QuPath or ASAP holds.", SMALL)


def _pin(page: Page, x: float, y: float, rank: int) -> None:
    """Number a region from just outside the corner of its best tile, so as not to hide a small one."""
    page.box(Region(x - PIN_SIDE, y - PIN_SIDE, PIN_SIDE, PIN_SIDE), INK, "white")
    page.line(x - PIN_SIDE / 2, y - PIN_SIDE + 0.3, str(rank), Type(6.5, "white", bold=True), "center")


def _regions(report: Report, subject: ExportInput, overlay: Overlay, regions: list[SuspiciousRegion]) -> None:
    judged = list(zip(regions, subject.verdicts(regions), strict=True))
    crops = [_crop(rank, region, verdict) for rank, (region, verdict) in enumerate(judged[:MOST_REGIONS], 1)]
    result, class_name = subject.result, overlay.class_name
    if result.quantity:
        title = f"Tissue that {class_name or f'lowers or raises {result.quantity}'}"
    else:
        title = f"Suspicious regions: {class_name or result.mapped_classes[0]}"
    report.section(title, ROW_HEIGHT + 15 if subject.tissue and crops else 12)
    shown = f"The first {MOST_REGIONS} of {len(regions):,}" if len(regions) > MOST_REGIONS else f"{len(regions)} found"
    area_mm2 = sum(region.area_mm2 or 0 for region in regions)
    key = f"{shown}, each with its highest score and its size."
    if result.quantity:
        key = (
            f"{shown}, the largest first. The model compares tissue with that of the slides that it learnt from, "
            "so these are no lesions' borders, and nearly every slide has some."
        )
    elif area_mm2:
        key += (
            f" Sizes are the model's estimates of greatest dimension and area. In all they cover {area_text(area_mm2)}."
        )
    if regions and regions[0].is_below_threshold:
        key = "No tile is above the model's threshold. These are the places with the strongest evidence for its call."
    if counts := Counter(verdict for _, verdict in judged if verdict):
        key += f" On review, {' and '.join(f'{count:,} {verdict}' for verdict, count in sorted(counts.items()))}."
        if area_mm2 and counts[Use.REJECTED]:
            left = sum(region.area_mm2 or 0 for region, verdict in judged if verdict != Use.REJECTED)
            key += f" Those not rejected cover {area_text(left)}." if left else ""
    report.paragraph(key if regions else "No tile is above the model's threshold.", SMALL)
    if subject.tissue is None:
        report.fields({crop.title: crop.detail for crop in crops})
        return
    outlines = Overlay(class_name=class_name, style=Style.OUTLINE)
    _gallery(report, crops, Scene(subject.tissue, subject.heatmap(outlines), outlines, 4), subject.result.slide_mpp)
    ranking, tiles = top_tiles(subject, overlay, COLUMNS)
    report.section(f"{spots_heading(result)}, by {ranking[0].lower()}{ranking[1:]}", ROW_HEIGHT)
    _gallery(report, tiles, Scene(subject.tissue, None, overlay), subject.result.slide_mpp)


def _gallery(report: Report, crops: list[Crop], scene: Scene, mpp: float | None) -> None:
    for start in range(0, len(crops), COLUMNS):
        report.room(ROW_HEIGHT)
        row = crops[start : start + COLUMNS]
        y = crop_row(report.page, LEFT, report.y + 2, CELL, row, scene, round(CELL * PX_PER_POINT))
        for number, crop in enumerate(row):
            um_per_point = mpp and mpp * crop.region.width / CELL
            report.y = scale_bar(report.page, LEFT + number * (CELL + GAP), y, um_per_point, CELL / 2) + 2


def _crop(rank: int, region: SuspiciousRegion, verdict: Use | None) -> Crop:
    bounds = region.bounds
    side = max(bounds.width, bounds.height) + region.peak.width
    square = Region(bounds.x + (bounds.width - side) / 2, bounds.y + (bounds.height - side) / 2, side, side)
    tiles = counted(region.tiles, "tile")
    size = f"{region.length_mm:.2f} mm, {area_text(region.area_mm2)}" if region.area_mm2 else tiles
    side_name = f"{region.class_name.split()[0]} " if region.quantity else ""
    return Crop(square, f"{rank}.  {side_name}{region.score_text}" + (f", {verdict}" if verdict else ""), size)


def _review(report: Report, subject: ExportInput) -> None:
    report.section("Review", 12)
    if remark := review_remark(subject.sign_offs):
        report.paragraph(remark)
    for number, fields in enumerate(review_fields(subject.sign_offs, subject.analysis)):
        report.y += BODY.leading / 2 if number else 0
        report.fields(fields)
