"""Save what the panes show, as fields for a figure."""

from slidelight.core.text import counted
from slidelight.exports.fields import Field, SavedField, change_fields, saved_fields
from slidelight_app.review.page import ReviewPage
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.viewer.canvas import Canvas


def own_fields(page: ReviewPage) -> list[SavedField]:
    """Another reviewer's fields would show a blinded one where to look."""
    return [saved for saved in saved_fields() if saved.reviewer == page.session.reviewer.name]


def save_fields(page: ReviewPage) -> None:
    """Each pane on screen gives a field."""
    panes = (page.panes.main, page.slide), (page.panes.second, page.other or page.slide)
    new = [_field(page, canvas, slide) for canvas, slide in panes if slide and canvas.info]
    if not new:
        page.jobs.complained.emit("There is no field to save. Open a slide first.")
        return
    change_fields(lambda stored: [*stored, *new])
    count = sum(saved.is_chosen for saved in own_fields(page))
    page.jobs.announced.emit(f"Saved {counted(len(new), 'field')}. The figure now has {counted(count, 'panel')}.")


def _field(page: ReviewPage, canvas: Canvas, slide: ReviewedSlide) -> SavedField:
    layer = next((layer for layer in canvas.layers if layer.tint is None), None)
    model, camera = slide.model if layer and slide.result and slide.likeness is None else None, canvas.destination
    view = Field(
        slide.source.path.absolute(),
        camera.view,
        rotation=camera.rotation,
        flipped=camera.flipped,
        model=model.path.absolute() if model else None,
        overlay=slide.shown_as(page.sidebar.display.overlay),
        fill=canvas.fill_of(layer) if layer else None,
    )
    return SavedField(view, page.session.reviewer.name, slide.fingerprint, model.model.identity if model else None)
