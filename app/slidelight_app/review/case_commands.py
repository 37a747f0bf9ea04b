"""The Case menu, and what its commands do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QMenu

from slidelight.core.errors import UsageError
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.case_store import move_slide, record_sizes
from slidelight.reviews.size_choices import SizeChoice
from slidelight.reviews.sizes import Bands, Size, save_bands
from slidelight.workflows.case import anonymised, export_case
from slidelight.workflows.case_slide import kept_result_step, size_choices_step, survey_step
from slidelight.workflows.review import reviewed_result_step
from slidelight_app.jobs.job import on_slide
from slidelight_app.jobs.queue import Queue
from slidelight_app.review import entries
from slidelight_app.review.case_dialogs import BandsDialog, MoveDialog, SizesDialog
from slidelight_app.review.case_view import CaseView
from slidelight_app.review.entries import BY_FOLDER, BY_NAME, NO_CASES, WorklistEntry
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import ask
from slidelight_app.ui.widgets import action, label

NOT_READ_YET = "The slide has not been read yet. Try again in a moment."


class CaseCommands(QObject):
    def __init__(self, page: ReviewPage) -> None:
        super().__init__(page)
        self._page, self._worklist, self._session = page, page.worklist, page.session
        self.view, self.menu, self._is_active = CaseView(page), QMenu("&Case", page), False
        self._toggle = self._add("Show the case", self.toggle, "Ctrl+K", "list")
        self._add("Next case to sign off", self.open_next, "Ctrl+Shift+K")
        self.menu.addSeparator()
        self._of_slide = [
            self._add("Sizes of this slide…", lambda: self._on(self._worklist.current, self.ask_sizes), "Ctrl+D"),
            self._add("Move this slide to another case…", lambda: self._on(self._worklist.current, self.ask_move)),
        ]
        self.menu.addSeparator()
        self._add("Size bands…", self.ask_bands)
        report = self._add("Case report…", self.ask_report, "Ctrl+Shift+P", "export")
        self.view.add_commands(
            action(self, "Back to the slide", self.view.leave, icon_name="slide"),
            action(self, "Next case", self.open_next, icon_name="right", tip="The next case to sign off"),
            report,
        )
        self.view.grid.measured.connect(self.ask_sizes)
        self.view.grid.moved.connect(self.ask_move)
        self.view.shown_changed.connect(self._refresh)
        page.slide_changed.connect(self._refresh)
        page.worklist_panel.move_wanted.connect(lambda entry: self._on(entry, self.ask_move))
        self._refresh()

    @property
    def is_showing(self) -> bool:
        return self.view.group is not None

    def set_active(self, active: bool) -> None:
        self._is_active = active
        self._refresh()

    def toggle(self) -> None:
        self.view.leave() if self.is_showing else self.view.open(self._worklist.current or self._first_entry)

    def open_next(self) -> None:
        """Go to the next case that the reviewer has not signed off, or that has changed since."""
        cases, here, name = self._worklist.cases(), self._group, self._session.reviewer.name
        start = next((n + self.is_showing for n, one in enumerate(cases) if one == here), 0)
        for group in (cases[start:] + cases[:start])[: len(cases) - self.is_showing]:
            case = self._worklist.read_case(group) if group.keys else None
            own = case.sign_offs.by(name) if case else None
            if not (case and own and own.is_signed) or case.changes_since(own):
                self.view.open(group.entries[0])
                return
        self._page.jobs.announced.emit("No other case is left to sign off.")

    def ask_sizes(self, slide: CaseSlide) -> None:
        model, reviewer, entry = self._worklist.model, self._session.reviewer, self.view.entry_of(slide)
        if (fingerprint := slide.fingerprint) is None or (group := self.view.group_of(entry)) is None:
            raise UsageError(NOT_READ_YET)
        case, own = self._worklist.read_case(group), slide.sign_offs.by(reviewer.name)
        question = case.question or (own.question if own else None)

        def save(sizes: list[Size]) -> None:
            record_sizes(fingerprint, sizes)
            self._saved(f"{slide.name} · Sizes saved")

        def show(offered: list[SizeChoice]) -> None:
            if (model, reviewer) == (self._worklist.model, self._session.reviewer):
                SizesDialog(self._page.window(), slide, offered, reviewer.name, question, self.view.bands, save).open()

        analyse = partial(kept_result_step, model=model.model) if model and slide.prediction else None
        work = on_slide(
            size_choices_step,
            slide.source or group.entries[0].source,
            analyse,
            reviewer.name,
            case.question,
            case.negative,
        )
        self._page.jobs.submit("", work, Queue.BROWSING).succeeded.connect(show)

    def ask_move(self, slide: CaseSlide) -> None:
        entry, fingerprint = self.view.entry_of(slide), slide.fingerprint
        if fingerprint is None:
            raise UsageError(NOT_READ_YET)
        cases = [one for one in self._worklist.cases() if entry not in one.entries and fingerprint not in one.absent]

        def move(choice: int | str | None) -> None:
            to, name = cases[choice] if isinstance(choice, int) else None, choice if isinstance(choice, str) else ""
            beside = [*(one.fingerprint for one in to.entries if one.fingerprint), *to.absent] if to else []
            if to and not beside:
                raise UsageError(f"The slides of {to.name} have not been read yet. Try again in a moment.")
            move_slide(fingerprint, self._session.reviewer.name, beside=beside, keys=to.keys if to else (), name=name)
            if self._worklist.arrangement.grouping == NO_CASES:
                self._worklist.arrangement = replace(self._worklist.arrangement, grouping=BY_NAME)
            self._saved(f"{slide.name} · Moved to {to.name if to else name or 'its own case'}")

        home = f"Back to the case of its {'folder' if self._worklist.arrangement.grouping == BY_FOLDER else 'name'}"
        MoveDialog(
            self._page.window(), slide.name, [one.name for one in cases], home if entry else "Out of this case", move
        ).open()

    def ask_bands(self) -> None:
        def use(bands: Bands) -> None:
            save_bands(bands)
            self.view.bands = bands
            self.view.present()

        BandsDialog(self._page.window(), self.view.bands, use).open()

    def ask_report(self) -> None:
        if (group := self._group) is None:
            return
        window, anonymous = self._page.window(), QCheckBox("Leave out all names and comments")

        def choose_file() -> None:
            is_anonymous = anonymous.isChecked()
            name = anonymised(self._worklist.read_case(group)).name if is_anonymous else group.name
            choosers.save_file(
                window, "PDF report", name, ".pdf", partial(self.save_report, group.entries[0], anonymous=is_anonymous)
            )

        about = "It gives the sign-off, your findings apart from the model’s, and a picture of each slide."
        ask(
            window,
            "Case report",
            "Save as…",
            choose_file,
            label(f"A report of {group.name}", "heading", wrap=True),
            label(about, "muted", wrap=True),
            anonymous,
        )

    def save_report(self, member: WorklistEntry, out: Path, *, anonymous: bool = False) -> None:
        """Write the report of a slide's case. Its slides are read afresh, and those not analysed yet are left so."""
        from slidelight.workflows.export import Background
        from slidelight.workflows.patients import with_patient

        if (group := self.view.group_of(member)) is None:
            return
        self._session.refresh()
        model, viewer, bands = self._worklist.model, self._session.reviewer, self.view.bands
        shown, guard = (
            self._worklist.read_case(group, self.view.surveys.slide_of),
            Guard.of(*self._worklist.entries, model.path if model else None, overwrite=True),
        )
        analyse = partial(reviewed_result_step, model=model.model) if model else None
        samples = [self._session.details.sample(entry.source) for entry in group.entries]
        background = Background(model.model.card if model else None, model.name if model else "", reviewer=viewer)

        def work(runner: Runner, progress: Progress) -> None:
            slides = []
            for number, slide in enumerate(shown.slides):
                part = progress.part(0.4 * number / len(shown.slides), 0.4 * (number + 1) / len(shown.slides))
                if slide.source and not slide.error:
                    slide = runner.call(survey_step, part, slide.source, analyse if slide.prediction else None).slide
                slides.append(slide)
            case = Case.read(shown.name, slides, shown.keys, shown.question, shown.negative, viewer)
            if model:
                case = with_patient(case, model.model, samples, runner=runner, progress=progress.part(0.4, 0.4))
            export_case(
                case,
                out,
                analyse,
                background,
                bands,
                anonymous=anonymous,
                guard=guard,
                runner=runner,
                progress=progress.part(0.4, 1),
            )

        self._page.jobs.submit(f"Exporting {out.name}", work, news=f"Saved {out}")

    @property
    def _first_entry(self) -> WorklistEntry | None:
        return next(iter(self._worklist.slides()), None)

    @property
    def _group(self) -> entries.Case | None:
        return self.view.group or self.view.group_of(self._worklist.current or self._first_entry)

    def _on(self, entry: WorklistEntry | None, command: Callable[[CaseSlide], None]) -> None:
        if entry is not None:
            command(self._worklist.read_case(entries.Case("", (entry,))).slides[0])

    def _saved(self, news: str) -> None:
        self._session.refresh()
        self._page.jobs.announced.emit(news)

    def _add(self, text: str, run: Callable[[], object], key: str = "", icon: str = "") -> QAction:
        self.menu.addAction(command := action(self, text, run, keys=[key] if key else [], icon_name=icon))
        return command

    def _refresh(self) -> None:
        self.menu.menuAction().setEnabled(self._is_active)
        has_slide = self._worklist.current is not None and not self.is_showing
        for command in self.menu.actions():
            command.setEnabled(self._is_active and (has_slide or command not in self._of_slide))
        self._toggle.setText("Back to the slide" if self.is_showing else "Show the case")
