"""The figure dialog: the saved fields on the right, and a preview of their figure on the left."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from slidelight.core.outputs import Guard
from slidelight.exports.fields import SavedField, change_fields
from slidelight.exports.options import FigureOptions
from slidelight.slides.formats import slide_name
from slidelight.workflows.figure import MOST_PANELS, figure_picture_step, figure_step
from slidelight_app.exporting.dialog import FORM_WIDTH
from slidelight_app.exporting.form import anonymity_box
from slidelight_app.exporting.preview import Preview
from slidelight_app.exporting.saving_fields import own_fields
from slidelight_app.jobs.job import in_worker
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import Dialog
from slidelight_app.ui.fields import Choice, form, int_field
from slidelight_app.ui.widgets import GAP, button, column, frame, key_name, label, row

PREVIEW_DPI = 130
KINDS = {".png": "PNG picture", ".pdf": "PDF, with sharp text and lines"}


class FigureDialog(Dialog):
    def __init__(self, parent: QWidget, page: ReviewPage) -> None:
        fields = own_fields(page)
        super().__init__(parent, "Figure")
        self._page, self._fields = page, fields
        self.preview, self.rows = Preview(page.jobs), QListWidget()
        self.rows.setSpacing(3)
        self.rows.setAccessibleName("Saved fields")
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.caption = QLineEdit(placeholderText="Caption")
        self.caption.setAccessibleName("Caption of the field")
        self.columns, self.kind = int_field(0, 6, zero="Automatic"), Choice(KINDS)
        self.dpi = Choice({dpi: f"{dpi} dpi, 7 inches wide" for dpi in (FigureOptions.dpi, 600)})
        self.legend, self.outlines = QCheckBox("Legend below the panels"), QCheckBox("My outlines, rulers and arrows")
        self.anonymous = anonymity_box()
        self.save_button = button("Save…", self._save, primary=True)
        self.earlier, self.later = button("Earlier", partial(self._move, -1)), button("Later", partial(self._move, 1))
        self.remove = button("Remove", self._remove)
        close = button("Close", self.reject)
        for command in (self.earlier, self.later, self.remove, close, self.save_button):
            command.setAutoDefault(False)  # Enter ends a caption.
        self._editor = frame(column(self.caption, row(self.earlier, self.later, None, self.remove)))
        settings = form(
            ("&Columns", self.columns),
            ("&Format", self.kind),
            ("Si&ze", self.dpi),
            *((None, box) for box in (self.legend, self.outlines, self.anonymous)),
        )
        settings.setSpacing(GAP)
        parts = label("Saved fields", "heading"), self.rows, self._editor, settings, row(None, close, self.save_button)
        (choices := frame(column(*parts, grow=1))).setFixedWidth(FORM_WIDTH)
        self.items.addLayout(row(frame(column(self.preview, margin=GAP), "card"), choices, gap=2 * GAP, grow=0))
        self.resize(1040, 620)
        for box in (self.legend, self.outlines):
            box.setChecked(True)
        for signal in (self.columns.valueChanged, self.legend.toggled, self.outlines.toggled, self.anonymous.toggled):
            signal.connect(self._draw)
        self.rows.currentRowChanged.connect(self._select)
        self.rows.itemChanged.connect(self._ticked, Qt.ConnectionType.QueuedConnection)
        self.caption.editingFinished.connect(self._captioned)
        self._list(0)

    @property
    def _chosen(self) -> list[SavedField]:
        return [saved for saved in self._fields if saved.is_chosen]

    def _options(self, dpi: int) -> FigureOptions:
        return FigureOptions(
            columns=self.columns.value() or None,
            dpi=dpi,
            bare=not self.legend.isChecked(),
            without_outlines=not self.outlines.isChecked(),
            anonymous=self.anonymous.isChecked(),
        )

    def _list(self, current: int) -> None:
        letters = {saved.id: chr(ord("A") + number) for number, saved in enumerate(self._chosen[:MOST_PANELS])}
        with QSignalBlocker(self.rows):
            while self.rows.count() > len(self._fields):
                self.rows.takeItem(0)
            for number, saved in enumerate(self._fields):
                view, item = saved.view, self.rows.item(number) or QListWidgetItem(self.rows)
                words = letters.get(saved.id), view.caption, slide_name(view.slide), "heatmap" if view.model else ""
                item.setText(" · ".join(filter(None, words)))
                item.setCheckState(Qt.CheckState.Checked if saved.is_chosen else Qt.CheckState.Unchecked)
            self.rows.setCurrentRow(min(current, len(self._fields) - 1))
        self._select(self.rows.currentRow())
        self._draw()

    def _select(self, number: int) -> None:
        self._editor.setEnabled(number >= 0)
        self.caption.setText(self._fields[number].view.caption if number >= 0 else "")
        self.earlier.setEnabled(number > 0)
        self.later.setEnabled(number < len(self._fields) - 1)

    def _store(self, fields: list[SavedField], current: int) -> None:
        shown = {saved.id for saved in self._fields}
        change_fields(lambda stored: [*fields, *(saved for saved in stored if saved.id not in shown)])
        self._fields = fields
        self._list(current)

    def _ticked(self) -> None:
        ticks = (self.rows.item(number).checkState() == Qt.CheckState.Checked for number in range(self.rows.count()))
        fields = [replace(saved, is_chosen=tick) for saved, tick in zip(self._fields, ticks, strict=True)]
        self._store(fields, self.rows.currentRow())

    def _captioned(self) -> None:
        if (number := self.rows.currentRow()) >= 0:
            fields, saved = list(self._fields), self._fields[number]
            fields[number] = replace(saved, view=replace(saved.view, caption=self.caption.text().strip()))
            self._store(fields, number)

    def _move(self, step: int) -> None:
        fields, number = list(self._fields), self.rows.currentRow()
        fields.insert(number + step, fields.pop(number))
        self._store(fields, number + step)

    def _remove(self) -> None:
        number = self.rows.currentRow()
        self._store(self._fields[:number] + self._fields[number + 1 :], number)

    def _draw(self) -> None:
        self.save_button.setEnabled(0 < len(self._chosen) <= MOST_PANELS)
        if self._chosen:
            options = self._options(PREVIEW_DPI)
            work = in_worker(figure_picture_step, self._chosen, options, self._page.session.reviewer)
            self.preview.show_picture((self._chosen, options), work)
        else:
            how = f"Bring a field on screen, and press {key_name('Ctrl+B')} to save it as a panel."
            self.preview.show_text("Tick the fields for the figure." if self._fields else how)

    def _save(self) -> None:
        choosers.save_file(self, self.kind.value[1:].upper(), "figure", self.kind.value, self._start)

    def _start(self, out: Path) -> None:
        page, options = self._page, self._options(self.dpi.value)
        guard = Guard.of(*page.worklist.entries, overwrite=True)  # The file dialog has asked before replacing.
        work = in_worker(figure_step, self._chosen, out, options, guard, page.session.reviewer)
        page.jobs.submit(f"Exporting {out.name}", work, news=f"Saved {out}")
        self.accept()
