"""The confusion matrix. A click, or the left and right arrows, pick a cell and ask for its slides."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from slidelight_app.ui.theme import colour

CENTRE = Qt.AlignmentFlag.AlignCenter
STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class ConfusionMatrix(QWidget):
    picked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.cell: tuple[str, str] | None = None
        """The label and the prediction of the cell that is picked."""
        self._classes: tuple[str, ...] = ()
        self._counts: tuple[tuple[int, ...], ...] = ()
        self.setAccessibleName("Confusion matrix")
        self.setMinimumSize(160, 150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_counts(self, classes: tuple[str, ...], counts: tuple[tuple[int, ...], ...]) -> None:
        self._classes, self._counts, self.cell = classes, counts, None
        self.setAccessibleDescription("; ".join(f"{a} called {b}: {count}" for a, b, count, _ in self._cells()))
        self.update()

    def area_of(self, label: str, prediction: str) -> QRectF:
        grid, side = self._grid(), len(self._classes)
        width, height = grid.width() / side, grid.height() / side
        x, y = grid.x() + self._classes.index(prediction) * width, grid.y() + self._classes.index(label) * height
        return QRectF(x, y, width, height).adjusted(1.5, 1.5, -1.5, -1.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        hit = next(((a, b) for a, b, _, _ in self._cells() if self.area_of(a, b).contains(event.position())), None)
        self._pick(None if hit == self.cell else hit)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in STEPS:
            cells = [None, *((a, b) for a, b, _, _ in self._cells())]
            self._pick(cells[(cells.index(self.cell) + STEPS[event.key()]) % len(cells)])
        else:
            super().keyPressEvent(event)

    def _pick(self, cell: tuple[str, str] | None) -> None:
        self.cell = cell
        self.update()
        self.picked.emit()

    def paintEvent(self, _: QPaintEvent) -> None:
        if not self._classes:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            line = self.fontMetrics().height()
            for label, prediction, count, share in self._cells():
                area = self.area_of(label, prediction)
                painter.setPen(colour("text") if (label, prediction) == self.cell else Qt.PenStyle.NoPen)
                fill = colour("accent" if label == prediction else "danger", round(28 + 110 * share))
                painter.setBrush(fill if count else colour("window"))
                painter.drawRoundedRect(area, 5, 5)
                painter.setPen(colour("text" if count else "muted"))
                roomy = count and area.height() > 2.4 * line
                painter.drawText(area, CENTRE, f"{count:,}" + (f"\n{share:.0%}" if roomy else ""))
            self._paint_names(painter, line)

    def _paint_names(self, painter: QPainter, line: int) -> None:
        grid, begin_apart = self._grid(), len({name[:4] for name in self._classes}) == len(self._classes)
        elision = Qt.TextElideMode.ElideRight if begin_apart else Qt.TextElideMode.ElideMiddle
        for name in self._classes:
            own = self.area_of(name, name)
            beside = QRectF(line + 4, own.y(), grid.x() - line - 10, own.height())
            below = QRectF(own.x(), grid.bottom() + 2, own.width(), line)
            painter.setPen(colour("text"))
            for area, align in ((beside, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter), (below, CENTRE)):
                text = self.fontMetrics().elidedText(name, elision, round(area.width()))
                painter.drawText(area, align, text)
        painter.setPen(colour("muted"))
        painter.drawText(QRectF(grid.x(), grid.bottom() + line + 2, grid.width(), line), CENTRE, "Prediction")
        painter.rotate(-90)
        painter.drawText(QRectF(-grid.bottom(), 0, grid.height(), line), CENTRE, "Label")

    def _grid(self) -> QRectF:
        metrics = self.fontMetrics()
        left = min(max(map(metrics.horizontalAdvance, self._classes)) + 2, self.width() // 4) + metrics.height() + 10
        return QRectF(left, 0, self.width() - left, self.height() - 2 * metrics.height() - 4)

    def _cells(self) -> list[tuple[str, str, int, float]]:
        """Return each cell's label, prediction, count and share of its row."""
        return [
            (label, prediction, count, count / max(1, sum(counts)))
            for label, counts in zip(self._classes, self._counts, strict=True)
            for prediction, count in zip(self._classes, counts, strict=True)
        ]
