"""The export dialog: choices on the right, and a preview of their effect on the left."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from slidelight.core.text import counted
from slidelight.exports.naming import code_of
from slidelight.exports.options import Layout, Shapes, UnexportableError
from slidelight.slides.formats import SLIDE_SUFFIXES
from slidelight_app.exporting.exporter import Exporter
from slidelight_app.exporting.form import Area, ExportForm
from slidelight_app.exporting.preview import Preview, preview_options
from slidelight_app.review.shown import ListedSlide, ShownSlide
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import Dialog
from slidelight_app.ui.widgets import GAP, button, column, frame, label, plain_caption, row

FORM_WIDTH = 340


class ExportDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        exporter: Exporter,
        shown: ShownSlide | None,
        listed: list[ListedSlide],
        *,
        worklist: bool,
    ) -> None:
        """`shown` is the open slide, if it has a result or pixels."""
        super().__init__(parent, "Export")
        self._exporter, self._shown, self._listed = exporter, shown, listed
        self.form = ExportForm(shown, len(listed), worklist=worklist, has_model=exporter.model is not None)
        self.form.setFixedWidth(FORM_WIDTH)
        self.preview, self.note = Preview(exporter.jobs), label(role="muted", wrap=True)
        self.note.setFixedWidth(FORM_WIDTH)
        self.copy_button = button("Copy", self._copy, tip="Copy the picture to the clipboard")
        self.save_button = button("Save…", self._save, primary=True)
        self.save_button.setDefault(True)
        self.slide_button = button("Draw on its slide…", self._choose_slide)
        buttons = row(self.copy_button, None, button("Cancel", self.reject), self.save_button)
        choices = column(self.form, self.slide_button, None, self.note, buttons)
        self.items.addLayout(row(frame(column(self.preview, margin=GAP), "card"), choices, gap=2 * GAP, grow=0))
        self.resize(940, 540)
        self.form.changed.connect(self._refresh)
        self.form.kind.setFocus()
        self._refresh()

    def _refresh(self) -> None:
        format, many = self.form.format, self.form.scope.value
        self.copy_button.setVisible(bool(format and format.is_picture and not many))
        self.slide_button.setVisible(
            bool(format and not many and self._shown and self._shown.source.kind == "features")
        )
        self.save_button.setText("Choose a folder…" if many and format else "Save…")
        try:
            self.note.setText(self._left_out() if many else self._picture_size())
            self._allow(True)
        except UnexportableError as error:
            self.note.setText(f"This cannot be saved: {error}")
            self._allow(False)
        if format and self._shown:
            options = preview_options(format, self.form.options())
            self.preview.show_picture(options, self._exporter.drawing(self._shown, options))
        else:
            self.preview.show_text("Open a slide for a preview." if format else "A table has no preview.")

    def _choose_slide(self) -> None:
        choosers.open_file(self, "The slide that this file was made from", "Slides", SLIDE_SUFFIXES, self._draw_on)

    def _draw_on(self, slide: Path) -> None:
        """The view on screen may be in other units than the slide's pixels, so only the whole slide is offered."""
        self._exporter.draw_on(slide)
        self.slide_button.setText(plain_caption(f"Drawn on {slide.name}"))
        self.form.area.offer({Area.SLIDE: Area.SLIDE.value})
        self.preview.show_text("")
        self.form.refresh()

    def _allow(self, allowed: bool) -> None:
        self.save_button.setEnabled(allowed)
        self.copy_button.setEnabled(allowed)

    def _left_out(self) -> str:
        if (format := self.form.format) is None:
            return ""
        if not (count := len(self._listed) - len(self._exporter.exportable(self._listed, format, self.form.options()))):
            return ""
        return f"No file is written for the {counted(count, 'slide')} with no prediction to show."

    def _picture_size(self) -> str:
        shown, format, options = self._shown, self.form.format, self.form.options()
        region = options.region or (shown.info.bounds if shown and shown.info else None)
        if not (shown and region and format and format.is_picture) or options.layout == Layout.TOP_TILES:
            return ""
        mpp = shown.result.slide_mpp if shown.result else shown.info.scale.mpp if shown.info else None
        width, height = region.fitted(options.picture_px(region, mpp))
        return f"The slide takes {width:,} × {height:,} pixels."

    def _copy(self) -> None:
        assert self._shown is not None
        self._exporter.copy(self._shown, self.form.options())
        self.accept()

    def _save(self) -> None:
        form, shown = self.form, self._shown
        if form.scope.value and form.format:
            choosers.save_folder(self, "Export a file for each slide", self._start)
            return
        name = "predictions" if self._exporter.model else "reviews"
        if shown and not form.scope.value:
            own = code_of(shown.source.path, shown.fingerprint) if form.anonymous.isChecked() else shown.source.name
            kinds = ("heatmap", "result") if shown.result else ("picture", "review")
            is_own = form.options().shapes == Shapes.OUTLINES
            name = f"{own}_{'outlines' if is_own else kinds[not (form.format and form.format.layouts)]}"
        choosers.save_file(self, form.kind.currentText(), name, form.kind.value, self._start)

    def _start(self, out: Path) -> None:
        format, options = self.form.format, self.form.options()
        if not self.form.scope.value:
            assert self._shown is not None
            self._exporter.save(self._shown, out, options)
        elif format:
            self._exporter.save_each(self._listed, out, format, options)
        else:
            self._exporter.save_table(self._listed, out, anonymous=options.anonymous)
        self.accept()
