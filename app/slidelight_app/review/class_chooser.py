"""The question and the class that new marks get: the open model's, or classes that the reviewer names."""

from collections.abc import Collection
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from slidelight.reviews.question import Question
from slidelight.reviews.schema import question_from, question_text
from slidelight.reviews.store import narrow_question
from slidelight_app.review.session import ReviewSession
from slidelight_app.ui.settings import settings
from slidelight_app.ui.widgets import action
from slidelight_app.viewer.outline_editor import Sketch

SETTING = "own_classes"


class ClassChooser(QObject):
    changed = Signal()
    """The question or the class is different."""

    def __init__(self, sketch: Sketch, session: ReviewSession) -> None:
        super().__init__()
        self._sketch, self._session = sketch, session
        self.model_question: Question | None = None
        self._own, self._prefers_own = Question(), False
        with suppress(ValueError, TypeError, KeyError):  # Settings can be edited by hand.
            self._own = question_from(settings().value(SETTING)) or Question()
        self._label: str | None = None
        tip = "Brush: mark tissue as a class"
        self.brush = action(self, "Brush", lambda: None, keys="Shift+B", icon_name="brush", tip=tip, checked=False)
        sketch.changed.connect(self._follow_marks)
        self._announce()

    @property
    def is_free(self) -> bool:
        """Whether the classes are the reviewer's own, and not the open model's."""
        return self._prefers_own or self.model_question is None

    @property
    def question(self) -> Question:
        """With no model, and no classes named yet, it is the last question that the slide's marks answer."""
        if self._prefers_own:
            return self._own
        return self.model_question or (self._own if self._own.classes else next(iter(self.questions), self._own))

    @property
    def label(self) -> str | None:
        """The chosen class, or None while there are no classes."""
        classes = self.question.classes
        return self._label if self._label in classes else classes[-1] if classes else None

    @property
    def questions(self) -> list[Question]:
        """The model's question, the reviewer's own, and any other that this slide's marks answer."""
        found = [question for question in (self.model_question, self._own) if question and question.classes]
        for question in dict.fromkeys(mark.question for mark in reversed(self._sketch.marks)):
            if question is not None and not any(known.covers(question) for known in found):
                found.append(question)
        return list(dict.fromkeys(found))

    def follow_model(self, question: Question | None) -> None:
        """A model that is opened brings its question. One with no classes leaves the reviewer's own."""
        question = question if question and question.classes else None
        if question != self.model_question:
            self.model_question = question
            self.set_free(False)

    def set_free(self, is_free: bool) -> None:
        self._prefers_own = is_free
        self._announce()

    def ask(self, question: Question) -> None:
        if question != self.model_question:
            self._own = question
            settings().setValue(SETTING, question_text(question))
        self.set_free(question != self.model_question)

    def choose(self, label: str | None) -> None:
        self._label = label
        self.changed.emit()

    def choose_next(self) -> None:
        if (label := self.label) is not None:
            classes = self.question.classes
            self.choose(classes[(classes.index(label) + 1) % len(classes)])

    def add_classes(self, text: str) -> None:
        """Add to the reviewer's own classes, from names with commas between, and choose the first of them."""
        names = [name for part in text.split(",") if (name := " ".join(part.split()))]
        own = self.question if self.is_free else self._own
        for name in names:
            if own.spelling_of(name) not in own.classes:
                own = Question((*own.classes, name), target=own.target)
        if names:
            self._label = own.spelling_of(names[0])
            self.ask(own)

    def remove_class(self) -> None:
        self.keep_only([name for name in self.question.classes if name != self.label])

    def keep_only(self, classes: Collection[str]) -> None:
        """Drop the other classes. Their marks are kept, and come back if they are named again."""
        before = self.question
        if (kept := tuple(name for name in before.classes if name in classes)) != before.classes:
            after = Question(kept, target=before.target)
            narrow_question(self._session.reviewer.name, before, after)
            self._session.refresh()
            self.ask(after)

    def _follow_marks(self) -> None:
        if self.question != self._sketch.question:
            self._announce()

    def _announce(self) -> None:
        self._sketch.ask(self.question)
        self.changed.emit()
