from dataclasses import asdict
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.core.files import has_suffix
from slidelight.core.progress import SILENT
from slidelight.running.worker import Worker
from slidelight.slides.formats import SLIDE_SUFFIXES
from slidelight.workflows.info import inspect_slide
from slidelight_app.cli.options import DEFAULT_READING, Json, Reading
from slidelight_app.cli.output import print_json, show_fields


def command(slide: Path, /, *, reading: Reading = DEFAULT_READING, json: Json = False) -> None:
    """Show a slide's size, levels and scale, and where the scale came from, or what a model looks at and why.

    Parameters
    ----------
    slide
        A slide's file, or a model's.
    """
    if not has_suffix(slide, SLIDE_SUFFIXES) and _is_model(slide):
        _show_model(slide, json)
        return
    with Worker() as worker:
        info = inspect_slide(
            Source(slide.name, slide, "slide", reading.slide_mpp, overrides_scale=True), worker, SILENT
        )
    mpp = info.scale.mpp
    if json:
        print_json(
            {
                "slide": info.name,
                "format": info.format,
                "width": info.width,
                "height": info.height,
                "levels": len(info.level_sizes),
                "level_sizes": info.level_sizes,
                "bounds": asdict(info.bounds),
                "mpp": mpp,
                "mpp_source": info.scale.source,
                "brightfield": info.not_brightfield is None,
            }
        )
        return
    physical = f" ({info.width * mpp / 1000:.1f} x {info.height * mpp / 1000:.1f} mm)" if mpp else ""
    show_fields(
        {
            "Slide": info.name,
            "Format": info.format + (f", {info.not_brightfield}" if info.not_brightfield else ""),
            "Size": f"{info.width:,} x {info.height:,} pixels{physical}",
            "Levels": ", ".join(f"{width} x {height}" for width, height in info.level_sizes),
            "Scale": f"{mpp:.4g} µm per pixel ({info.scale.source})" if mpp else f"unknown: {info.scale.source}",
        }
    )


def _is_model(path: Path) -> bool:
    from slidelight.models.file import MODEL_SUFFIX  # Slow to import, so a slide does not wait for it.

    return has_suffix(path, (MODEL_SUFFIX,))


def _show_model(path: Path, json: bool) -> None:
    from slidelight.models.description import reason_for, views_of
    from slidelight.models.file import load_model

    card = load_model(path).card
    if json:
        recipes = [
            {"encoder": own.encoder, "mpp": own.tiles.mpp, "tile": own.tiles.side_px, "most_tiles": own.most_tiles}
            for own in card.recipes
        ]
        facts = {"model": path, "method": card.method, "classes": card.classes, "negative": card.negative}
        covariates = card.clinical.names if card.clinical else ()
        facts |= {
            "task": card.task.kind,
            "target": card.task.target,
            "covariates": covariates,
            "per_patient": card.per_patient,
        }
        judged = {"verdict": str(card.verdict), "rating": card.verdict.rating, "warnings": card.warnings}
        print_json({**facts, "recipes": recipes, "choice": card.choice, **judged})
        return
    fields = {
        "Model": path,
        "Predicts": f"{card.task.question}. {card.task.description}" if card.task.quantity else "",
        "Classes": ", ".join(card.classes),
        "Covariates": ", ".join(card.clinical.names) if card.clinical else "",
        "Answers for": "each patient, from all their slides together" if card.per_patient else "",
        "Looks at": " ".join(f"{view}." for view in views_of(card)),
        "Why": reason_for(card),
        "Verdict": card.verdict,
        "Warnings": " ".join(card.warnings),
    }
    show_fields({name: value for name, value in fields.items() if value})
