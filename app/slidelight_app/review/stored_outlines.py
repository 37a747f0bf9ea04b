"""Keep the outlines on screen, those in the database and the analyses that they limit in step."""

from collections.abc import Callable

from slidelight.reviews.marks import limits_of
from slidelight_app.review.analyser import Analyser
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.session import ReviewSession
from slidelight_app.viewer.outline_editor import Marks, Sketch


class StoredOutlines:
    def __init__(
        self, sketch: Sketch, session: ReviewSession, analyser: Analyser, slide: Callable[[], ReviewedSlide | None]
    ) -> None:
        self._sketch, self._session, self._analyser, self._slide = sketch, session, analyser, slide
        self._loaded_for: tuple[object, ...] | None = None
        self._is_saving = False
        sketch.edited.connect(self._save)
        session.outlines_saved.connect(self._saved)
        session.outlines_changed.connect(self._changed_elsewhere)

    def load(self) -> None:
        """Show the open slide's outlines, if the slide or what the reviewer may see of it has changed."""
        slide, session = self._slide(), self._session
        fingerprint = slide.fingerprint if slide else None
        loaded_for = slide, fingerprint, slide and slide.is_blinded, session.reviewer.name, session.problem
        if loaded_for != self._loaded_for:
            self._loaded_for, self._sketch.author = loaded_for, session.reviewer.name
            marks = session.marks(fingerprint, slide.model) if slide and fingerprint else None
            self._sketch.load(marks, (fingerprint, session.reviewer))

    def _save(self, before: Marks) -> None:
        slide = self._slide()
        assert slide is not None
        assert slide.fingerprint is not None
        marks, self._is_saving = self._sketch.marks, True
        try:
            self._session.save_marks(slide.fingerprint, marks, before)
        finally:
            self._is_saving = False
        if limits_of(before) != limits_of(marks):
            self._analyser.start_over(slide)

    def _saved(self, fingerprint: str) -> None:
        """The other pane may show the same slide."""
        if not self._is_saving:
            self._reload({fingerprint})

    def _changed_elsewhere(self, fingerprints: set[str] | None) -> None:
        self._reload(fingerprints)
        self._analyser.analyse_again(fingerprints)

    def _reload(self, fingerprints: set[str] | None) -> None:
        if (slide := self._slide()) and (fingerprints is None or slide.fingerprint in fingerprints):
            self._loaded_for = None
            self.load()
