"""The slides of a case, side by side: each with its picture, the reviewer's call and sizes, and the model's."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QGridLayout, QLabel, QSizePolicy, QWidget

from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.cases import model_sizes_text, sizes_by
from slidelight.reviews.sizes import Bands
from slidelight_app.review.wording import prediction_text
from slidelight_app.ui.parts import PAGE_MARGIN, ElidedLabel
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import MARGIN, button, column, frame, label, plain_tip, row, set_role, show_text

NARROWEST_PX, WIDEST_PX, PICTURE_PX = 200, 420, 170
SIZE_LINES = 2


class SlidePicture(QAbstractButton):
    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.setFixedHeight(PICTURE_PX)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def paintEvent(self, _: QPaintEvent) -> None:
        box = QRectF(self.rect()).adjusted(1, 1, -1, -1)
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(
                colour("accent" if self.isEnabled() and (self.hasFocus() or self.underMouse()) else "canvas")
            )
            painter.setBrush(colour("canvas"))
            painter.drawRoundedRect(box, 6, 6)
            if self.image is None:
                painter.setPen(colour("muted"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.text())
                return
            room = box.adjusted(3, 3, -3, -3).size()
            target = QRectF(box.topLeft(), QSizeF(self.image.size()).scaled(room, Qt.AspectRatioMode.KeepAspectRatio))
            target.moveCenter(box.center())
            ratio, smooth = self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
            painter.drawImage(target, self.image.scaled((target.size() * ratio).toSize(), mode=smooth))


class SlideCard(QFrame):
    """Its lines keep their room while they are empty, so that nothing moves as results arrive."""

    def __init__(self) -> None:
        super().__init__()
        self.slide: CaseSlide | None = None
        self.picture, self.name = SlidePicture(), ElidedLabel(role="heading")
        self.own, self.said, self.others = ElidedLabel(role="heading"), ElidedLabel(role="heading"), label(wrap=True)
        self.own_sizes, self.model_sizes = _lines(""), _lines("muted")
        self.measure, self.mover = button("Sizes…", lambda: None), button("Move…", lambda: None)
        self.measure.setToolTip("Confirm or measure this slide’s largest deposit, and how much of it is involved")
        self.mover.setToolTip("Move this slide to another case")
        for link in (self.measure, self.mover):
            set_role(link, "link")
        self._model = frame(column(frame(None, "rule"), self.said, self.model_sizes, gap=4))
        title, own = row(self.name, self.mover, grow=0), row(self.own, self.measure, grow=0)
        lines = column(title, own, self.own_sizes, self._model, self.others, None, gap=2)
        self.setLayout(column(self.picture, lines, margin=MARGIN - 2, gap=4))
        self.setProperty("role", "card")
        self.setMaximumWidth(WIDEST_PX)

    def present(
        self, case: Case, slide: CaseSlide, image: QImage | None, reviewer: str, bands: Bands, *, has_model: bool
    ) -> None:
        self.slide, review = slide, slide.review_by(reviewer)
        rest = slide.name.removeprefix(case.name)  # The heading has the case's name already.
        self.name.setText(rest[1:] if rest != slide.name and len(rest) > 1 and not rest[0].isalnum() else slide.name)
        self.picture.image = image
        blank = "No picture" * bool(slide.error or (slide.source and slide.source.kind != "slide"))
        self.picture.setText(blank if slide.source else "It belongs to this case,\nand is not in the worklist.")
        self.picture.setEnabled(slide.source is not None)
        self.picture.setAccessibleName(f"Open {slide.name}")
        self.picture.update()
        waiting = "Deferred" if slide.sign_offs.by(reviewer) else "Not reviewed yet"
        self.own.setText(waiting if review is None else review.said if review.is_consensus else f"You: {review.answer}")
        set_role(self.own, "heading" if review else "muted")
        self.own_sizes.setText("\n".join(sizes_by(case, slide, reviewer, bands)))
        self.measure.setEnabled(slide.source is not None and case.is_positive(review))
        self.measure.setStyleSheet(
            ""
            if self.measure.isEnabled()
            else "color: transparent; background: transparent; border-color: transparent;"
        )
        self.mover.setEnabled(slide.fingerprint is not None)
        is_known = slide.prediction is not None or slide.is_hidden
        said = (
            prediction_text(slide.prediction)[0] if is_known else "Not analysed yet" if slide.source else "Not analysed"
        )
        said = said.lower() if slide.is_hidden else said
        self.said.setText("Could not be analysed" if slide.error else f"Model: {said}")
        set_role(self.said, "error" if slide.error else "muted")
        notes = slide.prediction.notes if slide.prediction else ()
        self.model_sizes.setText(slide.error or "\n".join(model_sizes_text(slide, bands)))
        self._model.setToolTip(plain_tip(slide.error or "\n".join(notes)))
        self._model.setVisible(has_model or slide.error is not None)
        others = [one.said for one in slide.sign_offs.reviews if one.reviewer != reviewer and not one.is_consensus]
        set_role(self.others, "error" if slide.sign_offs.is_disputed else "muted")
        show_text(self.others, "\n".join(others))


class CardGrid(QWidget):
    """As many cards to a row as fit."""

    opened = Signal(object)
    measured = Signal(object)
    moved = Signal(object)
    """Each with a `CaseSlide`."""

    def __init__(self) -> None:
        super().__init__()
        self.cards: Sequence[SlideCard] = ()
        self._columns, self._grid = 0, QGridLayout()
        self._grid.setSpacing(MARGIN)
        self.setLayout(column(self._grid, None, margin=PAGE_MARGIN))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def set_count(self, count: int) -> None:
        if count != len(self.cards):
            for card in self.cards[count:]:
                self._grid.removeWidget(card)
                card.hide()
                card.deleteLater()
            self.cards = [*self.cards[:count], *(self._new_card() for _ in range(count - len(self.cards)))]
            self._arrange()

    def resizeEvent(self, _: QResizeEvent) -> None:
        if self._fitting != self._columns:
            self._arrange()

    @property
    def _fitting(self) -> int:
        return max(1, (self.width() - 2 * PAGE_MARGIN + MARGIN) // (NARROWEST_PX + MARGIN))

    def _new_card(self) -> SlideCard:
        card = SlideCard()
        for control, signal in ((card.picture, self.opened), (card.measure, self.measured), (card.mover, self.moved)):
            control.clicked.connect(lambda _=False, signal=signal: signal.emit(card.slide))
        return card

    def _arrange(self) -> None:
        self._columns = columns = self._fitting
        for number, card in enumerate(self.cards):
            self._grid.addWidget(card, number // columns, number % columns)
        for place in range(max(columns, self._grid.columnCount())):
            self._grid.setColumnStretch(place, place < min(columns, max(2, len(self.cards))))


def _lines(role: str) -> QLabel:
    lines = label(role=role, wrap=True)
    lines.setAlignment(Qt.AlignmentFlag.AlignTop)
    lines.setFixedHeight(SIZE_LINES * lines.fontMetrics().lineSpacing() + 4)
    return lines
