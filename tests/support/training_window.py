"""Drive the training view as a user would."""

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from slidelight_app.train.classes import Slides
from support.window import LEFT, PLAIN


def push(within, text):
    QApplication.processEvents()
    (found,) = [b for b in within.findChildren(QPushButton) if b.isVisible() and b.text().startswith(text)]
    assert found.isEnabled()
    QTest.mouseClick(found, LEFT)


def pick(box, text):
    """Choose from a drop-down list with the keyboard."""
    row = box.findText(text, Qt.MatchFlag.MatchStartsWith)
    assert row >= 0
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(row, 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)


def predict(page, *columns):
    """Answer the question of which columns the model should predict."""
    for title, box in page.chooser.boxes.items():
        box.setChecked(title in columns)
    push(page.chooser, "Continue")


def words(within):
    QApplication.processEvents()
    return "\n".join(own.text() for own in within.findChildren(QLabel) if own.isVisible()).replace("\u200b", "")


def names(gallery):
    return [item.source.name for item in gallery.items]


def click_on(gallery, name, modifier=PLAIN):
    index = gallery.model().index(names(gallery).index(name))
    gallery.scrollTo(index)
    QTest.mouseClick(gallery.viewport(), LEFT, modifier, gallery.visualRect(index).center())


def drag(origin, target):
    """Drop one gallery's selection on another. The offscreen platform has no pointer to carry it there."""
    data, move = Slides(origin.selected()), Qt.DropAction.MoveAction
    for event in (
        QDragEnterEvent(QPointF(20, 20), move, data, LEFT, PLAIN),
        QDropEvent(QPointF(20, 20), move, data, LEFT, PLAIN),
    ):
        QApplication.sendEvent(target.viewport(), event)
        assert event.isAccepted()


def when_asked(answer):
    """Call `answer` with the next dialog that blocks. It is closed afterwards, so a failure cannot hang the test."""

    def look():
        if (dialog := QApplication.activeModalWidget()) is None:
            QTimer.singleShot(10, look)
            return
        try:
            answer(dialog)
        finally:
            if dialog.isVisible():
                dialog.reject()

    QTimer.singleShot(0, look)
