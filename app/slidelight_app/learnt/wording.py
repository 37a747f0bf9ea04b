"""A tile or a slide in a few lines."""

from slidelight.learnt.colouring import NO_ANSWER, label_text
from slidelight.learnt.exploration import Exploration, ExploredSlide, ExploredTile
from slidelight.results.regions import SUSPICIOUS


def slide_lines(found: Exploration, slide: ExploredSlide) -> dict[str, str]:
    sample = slide.sample
    lines = {
        "Label": label_text(found, sample.label),
        "Prediction": slide.prediction.headline if slide.prediction else "",
        "Site": sample.site or "",
    }
    return {title: text for title, text in lines.items() if text}


def tile_lines(found: Exploration, tile: ExploredTile) -> dict[str, str]:
    score, answer = max(zip(tile.scores, found.task.columns, strict=True))
    of_slide = slide_lines(found, found.slides[tile.slide])
    own = {"This tile": f"{answer}, {found.score_words(score)}" if score > SUSPICIOUS else NO_ANSWER.lower()}
    return own | {f"Slide’s {title.lower()}": text for title, text in of_slide.items()}


def as_text(lines: dict[str, str]) -> list[str]:
    return [f"{title}: {text}" for title, text in lines.items()]
