"""Copy the panes to the clipboard, just as they are on screen."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from PySide6.QtGui import QGuiApplication

from slidelight.exports.own_work import anonymised
from slidelight_app.exporting.form import wants_anonymity
from slidelight_app.review.page import ReviewPage
from slidelight_app.review.panes import caption_of
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.outline_editor import Sketch
from slidelight_app.viewer.shapes import SketchPainter


def copy_view(page: ReviewPage) -> None:
    """While exports are set to be anonymous, the names of slides and outlines are left out."""
    panes, is_anonymous = page.panes, wants_anonymity()
    with ExitStack() as stack:
        if is_anonymous:
            stack.enter_context(_nameless(panes.main, page.sketch, caption_of(page.slide, None)))
            stack.enter_context(_nameless(panes.second, page.second_sketch, caption_of(page.other, None)))
        QGuiApplication.clipboard().setImage(panes.grab().toImage())
    page.jobs.announced.emit("Copied the view to the clipboard" + ", without names" * is_anonymous)


@contextmanager
def _nameless(canvas: Canvas, sketch: Sketch, caption: str) -> Iterator[None]:
    shown, stand_in = (canvas.caption, canvas.message, canvas.decorations), Sketch()
    stand_in.load(anonymised(sketch.marks))
    stand_in.ask(sketch.question)
    canvas.caption, canvas.message, canvas.decorations = caption, "", [SketchPainter(stand_in, canvas.mpp)]
    try:
        yield
    finally:
        canvas.caption, canvas.message, canvas.decorations = shown
