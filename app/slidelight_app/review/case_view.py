"""A case's own view. It takes the place of the slide and its side panel, beside the worklist."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame

from slidelight.core.text import counted
from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.database import ReviewsError
from slidelight.reviews.sizes import saved_bands
from slidelight_app.review import entries
from slidelight_app.review.case_cards import CardGrid
from slidelight_app.review.case_panel import CasePanel
from slidelight_app.review.case_surveys import CaseSurveys
from slidelight_app.review.entries import WorklistEntry
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui.parts import PAGE_MARGIN, ElidedLabel, scrolling
from slidelight_app.ui.widgets import MARGIN, column, frame, label, row, tool_button


class CaseView(QFrame):
    shown_changed = Signal()

    def __init__(self, page: ReviewPage) -> None:
        super().__init__()
        self._page, self._worklist = page, page.worklist
        self.group: entries.Case | None = None
        """None while the slide is showing instead."""
        self.case: Case | None = None
        self.bands, self.surveys = saved_bands(), CaseSurveys(page.jobs, page.worklist, page.session, self)
        self._had_sidebar, self._sizes = True, list[int]()
        self._left: WorklistEntry | None = None
        """The slide that was open, and still is behind the case."""
        self.title, self._count = ElidedLabel(role="title"), label(role="muted")
        self.grid, self.panel = CardGrid(), CasePanel(page.session, self.present, page.sidebar.sign_off.ask_reviewer)
        self._header = row(column(self.title, self._count, gap=0), grow=0)
        self._header.setContentsMargins(PAGE_MARGIN, MARGIN, PAGE_MARGIN, 0)
        self._slides = scrolling(self.grid)
        self._slides.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        edge = frame(None)
        edge.setFixedWidth(1)
        edge.setStyleSheet("background: palette(mid);")
        self.setLayout(row(column(self._header, self._slides, gap=0, grow=1), edge, self.panel, gap=0, grow=0))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAccessibleName("Case")
        page.addWidget(self)
        page.setStretchFactor(page.indexOf(self), 1)
        self.hide()
        self.panel.saved.connect(page.jobs.announced)
        self.grid.opened.connect(self._open_slide)
        self.surveys.arrived.connect(self.present)
        page.worklist.arranged.connect(self.present)
        page.session.outlines_changed.connect(self.surveys.forget)
        page.sketch.edited.connect(lambda: self.surveys.forget([page.slide.fingerprint] if page.slide else None))
        page.worklist_panel.case_opened.connect(self.open)
        page.worklist_panel.opened.connect(self.leave)
        page.slide_changed.connect(lambda: None if self._worklist.current is self._left else self.leave())

    def add_commands(self, *commands: QAction) -> None:
        for command in commands:
            self._header.addWidget(control := tool_button(command))
            control.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def group_of(self, entry: WorklistEntry | None) -> entries.Case | None:
        return next((case for case in self._worklist.cases() if entry in case.entries), None)

    def entry_of(self, slide: CaseSlide) -> WorklistEntry | None:
        return self._worklist.entries.get(slide.source.path) if slide.source else None

    def open(self, entry: WorklistEntry | None) -> None:
        """Show a slide's case. The side panel is disabled meanwhile, so that no key signs off the hidden slide."""
        page = self._page
        if (group := self.group_of(entry)) is None:
            return
        if self.group is None:
            self._had_sidebar, self._sizes = not page.sidebar.isHidden(), page.sizes()
            page.panes.navigation.abandon()
            self._swap(is_case=True)
            page.setSizes([self._sizes[0], 0, 0, sum(self._sizes[1:])])
        self.group, self._left = group, self._worklist.current
        self._slides.verticalScrollBar().setValue(0)
        self.present()
        self.setFocus()
        self.shown_changed.emit()

    def leave(self) -> None:
        if self.group is not None:
            self.group = self.case = self._page.worklist_panel.shown_case = None
            self._swap(is_case=False)
            self._page.setSizes(self._sizes)
            self._page.setFocus()
            self._page.present()
            self.shown_changed.emit()

    def present(self) -> None:
        """The view follows most of the slides that it showed, so moving one away leaves it on the others."""
        if self.group is None:
            return
        known, session, has_model = set(self.group.entries), self._page.session, self._worklist.model is not None
        scores = {
            group: (len(known.intersection(group.entries)), group.name == self.group.name)
            for group in self._worklist.cases()
        }
        if not scores or not scores[group := max(scores, key=scores.__getitem__)][0]:
            self.leave()
            return
        try:
            self.case = case = self._worklist.read_case(group, self.surveys.slide_of)
        except ReviewsError as error:
            self.leave()
            self._page.jobs.complained.emit(f"The case cannot be shown: {error.cause}")
            return
        self.group = self._page.worklist_panel.shown_case = group
        self._page.worklist_panel.rows.viewport().update()
        self.title.setText(case.name)
        self._count.setText(f"Case of {counted(len(case.slides), 'slide')}")
        self.grid.set_count(len(case.slides))
        for card, slide in zip(self.grid.cards, case.slides, strict=True):
            entry = self.entry_of(slide)
            image = self.surveys.picture_of(entry, with_heatmap=slide.prediction is not None) if entry else None
            card.present(case, slide, image, session.reviewer.name, self.bands, has_model=has_model)
        self.panel.present(case, self.bands, has_model=has_model)
        for entry in group.entries:
            self._worklist.hurry(entry)
        self.surveys.ask_for(group.entries)

    def _swap(self, *, is_case: bool) -> None:
        page = self._page
        page.panes.setVisible(not is_case)
        page.sidebar.setVisible(self._had_sidebar and not is_case)
        page.sidebar.setEnabled(not is_case)
        self.setVisible(is_case)
        page.setFocusProxy(self if is_case else page.panes.main)

    def _open_slide(self, slide: CaseSlide) -> None:
        if entry := self.entry_of(slide):
            self.leave()
            self._page.open_entry(entry)
