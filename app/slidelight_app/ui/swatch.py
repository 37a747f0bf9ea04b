"""A dot of colour, for lists of classes and marks."""

from functools import cache

from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

SIDE_PX = 48


@cache
def swatch(rgb: tuple[int, int, int]) -> QIcon:
    picture = QPixmap(SIDE_PX, SIDE_PX)
    picture.fill("transparent")
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(*rgb).darker(140), 3))
        painter.setBrush(QColor(*rgb))
        painter.drawEllipse(picture.rect().adjusted(7, 7, -7, -7))
    dot = QIcon(picture)
    dot.addPixmap(picture, QIcon.Mode.Selected)  # Qt would tint it.
    return dot
