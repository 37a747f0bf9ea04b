"""The classes of a cohort side by side. Slides are dragged between them, which changes labels and never files.

Times and numbers are the table's alone, so their slides can only be left out and put back.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QDrag, QDragEnterEvent, QDragLeaveEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QListView, QMenu, QScrollArea

from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check
from slidelight.cohorts.draft import Draft
from slidelight.cohorts.problems import Severity
from slidelight.core.text import counted
from slidelight.tasks.survival.task import CENSORED_MARK
from slidelight.training.worst_errors import truth_words
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.train.gallery import GalleryItem, SlideGallery
from slidelight_app.ui.dialogs import ask_text
from slidelight_app.ui.parts import ElidedLabel, menu_button
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP, MARGIN, column, frame, label, plain_caption, row

CARD_WIDTH = 146
NO_BREAK = "\u00a0"
HAD_EVENT, NO_EVENT, MEASURED = "Had the event", "Followed without the event", "Measured"
GROUPS = {"survival": (HAD_EVENT, NO_EVENT), "regression": (MEASURED,)}
MOST_CARDS = 60
"""More classes than this come from choosing the wrong column, and the check says so."""


class Slides(QMimeData):
    """Dragged slides. They carry no file names, so dropping them on a file manager moves nothing."""

    def __init__(self, sources: list[Source]) -> None:
        super().__init__()
        self.sources = sources
        self.setData("application/x-slidelight-slides", b"")


class ClassGallery(SlideGallery):
    received = Signal(object)

    def __init__(self, pictures: Pictures, name: str) -> None:
        super().__init__(pictures, name)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QListView.DragDropMode.DragDrop)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)

    def startDrag(self, _: Qt.DropAction) -> None:
        drag = QDrag(self)
        drag.setMimeData(Slides(self.selected()))
        drag.setPixmap(self.viewport().grab(self.visualRect(self.currentIndex())))
        drag.setHotSpot(QPoint(self.cell.width() // 2, self.cell.height() // 2))
        drag.exec(Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)
        self._light_up(lit=event.isAccepted())

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(isinstance(event.mimeData(), Slides) and event.source() is not self)

    def dragLeaveEvent(self, _: QDragLeaveEvent) -> None:
        self._light_up(lit=False)

    def dropEvent(self, event: QDropEvent) -> None:
        self._light_up(lit=False)
        if isinstance(slides := event.mimeData(), Slides):
            event.accept()
            self.received.emit(slides.sources)

    def _light_up(self, *, lit: bool) -> None:
        self.setStyleSheet(f"QListView {{ background: {colour('selected').name()}; }}" if lit else "")


class ClassCard(QFrame):
    def __init__(self, pictures: Pictures, name: str | None) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.gallery = ClassGallery(pictures, name or "Left out")
        self.gallery.placeholder = "Drag slides here" + ("" if name else " to leave them out")
        self.count, self.menu = label(role="muted", wrap=True), QMenu(self)
        self.count.setMinimumWidth(1)
        below = row(self.count, gap=0, grow=0)
        below.addStrut(2 * self.fontMetrics().height())
        self.more = menu_button(self.menu, f"Rename or merge {name}")
        below.addWidget(self.more)
        heading = column(ElidedLabel(name or "Left out", "heading"), below, gap=0)
        heading.setContentsMargins(GAP // 2, GAP // 2, 0, 0)
        self.setLayout(column(heading, self.gallery, margin=GAP, gap=GAP // 2))
        self.setMinimumWidth(CARD_WIDTH)


class ClassBoard(QScrollArea):
    edited = Signal(object)
    """With the new Draft."""
    opened = Signal(object)
    """With a Source to look at."""
    scale_wanted = Signal(object)
    """With the Sources whose scale the user wants to enter."""

    def __init__(self, pictures: Pictures) -> None:
        super().__init__()
        self._pictures, self._cards = pictures, row(gap=MARGIN)
        self._draft: Draft
        self._unscaled: set[Source] = set()
        self.cards: dict[str | None, ClassCard] = {}
        self.setWidgetResizable(True)
        self.setWidget(frame(self._cards))

    def show_draft(self, draft: Draft, check: Check | None, unscaled: set[Source]) -> None:
        self._draft, self._unscaled = draft, unscaled
        task = draft.original.task
        names = GROUPS.get(task.kind, draft.classes)
        self._keep_cards([*names[:MOST_CARDS], None])
        problems = check.problems if check else ()
        failed = {name for problem in problems if problem.severity == Severity.FAILED for name in problem.slides}
        tips = {name: problem.message for problem in reversed(problems) for name in problem.slides}
        items: dict[str | None, list[GalleryItem]] = {name: [] for name in (*names, None)}
        patients = draft.patient_of_each()
        grouped = bool(draft.patients) or max(Counter(filter(None, patients.values())).values(), default=0) > 1
        for source, own in draft.labels.items():
            tip = tips.get(source.name, "")
            notes: tuple[str, ...] = (patients[source] or "Patient unknown",) if grouped else ()
            if own and task.kind in GROUPS:
                notes, own = (truth_words(task, own), *notes), names[own.endswith(CENSORED_MARK)]
            items[None if source.name in failed else own].append(GalleryItem(source, notes, tip, flagged=bool(tip)))
        pictured = any(source.kind != "features" for source in draft.labels)
        for name, card in self.cards.items():
            card.more.setVisible(bool(name and draft.classes))
            card.gallery.note_lines = int(grouped) + bool(name and not draft.classes)
            card.gallery.show_pictures(shown=pictured)
            card.gallery.show_items(items[name])
            counts = check.patients if check and draft.classes else {}
            if name and not draft.classes:
                counts = {name: len({patients[item.source] or item.source for item in items[name]})}
            card.count.setText(_count_text(len(items[name]), name, counts))

    def _keep_cards(self, names: list[str | None]) -> None:
        for name in set(self.cards) - set(names):
            self._cards.removeWidget(card := self.cards.pop(name))
            card.hide()
            card.deleteLater()
        for place, name in enumerate(names):
            self.cards[name] = self.cards.pop(name) if name in self.cards else self._new_card(name)
            self._cards.insertWidget(place, self.cards[name], 1 if name else 0)

    def _new_card(self, name: str | None) -> ClassCard:
        card = ClassCard(self._pictures, name)
        gallery = card.gallery
        gallery.received.connect(lambda sources: self._move(sources, name))
        gallery.activated.connect(lambda index: self.opened.emit(gallery.items[index.row()].source))
        gallery.customContextMenuRequested.connect(lambda point: self._offer_moves(gallery, name, point))
        if name is None:
            card.setFixedWidth(card.minimumWidth())
        else:
            card.menu.aboutToShow.connect(lambda: self._fill_class_menu(card.menu, name))
        return card

    def _move(self, sources: list[Source], name: str | None) -> None:
        draft = self._draft
        if (edited := draft.moved(sources, name) if draft.classes or not name else draft.restored(sources)) != draft:
            self.edited.emit(edited)

    def _rename(self, old: str, new: str) -> None:
        self.edited.emit(self._draft.renamed(old, new))

    def _offer_moves(self, gallery: SlideGallery, own: str | None, point: QPoint) -> None:
        if not (sources := gallery.selected()):
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for name in (*self._draft.classes[:MOST_CARDS], None):
            if name != own:
                text = f"Move to {plain_caption(name)}" if name else "Leave out"
                menu.addAction(text, partial(self._move, sources, name))
        if self._draft.classes:
            menu.addAction("Move to a new class…", lambda: self._ask_name("", partial(self._move, sources)))
        elif own is None:
            menu.addAction("Put back", lambda: self.edited.emit(self._draft.restored(sources)))
        menu.addSeparator()
        menu.addAction("Put with one patient…", partial(self._ask_patient, sources))
        apart = "Make it a patient of its own" if len(sources) == 1 else "Make each a patient of its own"
        menu.addAction(apart, lambda: self.edited.emit(self._draft.parted(sources)))
        if unscaled := [source for source in sources if source in self._unscaled]:
            menu.addAction("Enter the scale…", lambda: self.scale_wanted.emit(unscaled))
        if len(sources) == 1 and sources[0].kind == "slide":
            menu.addSeparator()
            menu.addAction("Open in the viewer", lambda: self.opened.emit(sources[0]))
        menu.popup(gallery.viewport().mapToGlobal(point))

    def _fill_class_menu(self, menu: QMenu, own: str) -> None:
        menu.clear()
        menu.addAction("Rename…", lambda: self._ask_name(own, partial(self._rename, own)))
        for name in self.cards:
            if name and name != own:
                menu.addAction(f"Merge into {plain_caption(name)}", partial(self._rename, own, name))
        everything = [item.source for item in self.cards[own].gallery.items]
        menu.addAction("Leave the class out", partial(self._move, everything, None))

    def _ask_patient(self, sources: list[Source]) -> None:
        patients = self._draft.patient_of_each()
        likely = next(filter(None, map(patients.get, sources)), sources[0].name)
        if answer := ask_text(self, "Patient", "The patient’s id. Slides with the same id stay together.", likely):
            self.edited.emit(self._draft.joined(sources, answer))

    def _ask_name(self, name: str, then: Callable[[str], None]) -> None:
        if answer := ask_text(self, "Class", "Name of the class", name):
            then(answer)


def _count_text(slides: int, name: str | None, patients: Mapping[str, int]) -> str:
    own = patients.get(name or "", slides)
    return counted(slides, "slide") + ("" if own == slides else f", {counted(own, 'patient').replace(' ', NO_BREAK)}")
