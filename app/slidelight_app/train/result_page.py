"""The frame of a page that shows a finished job."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from slidelight.core.text import counted
from slidelight.tasks.verdict import Verdict
from slidelight_app.ui.parts import PAGE_MARGIN, Disclosure, ElidedLabel, scrolling
from slidelight_app.ui.widgets import GAP, MARGIN, column, frame, label, row, show_text

WARNINGS_SHOWN = 20


class ResultPage(QWidget):
    def __init__(self, body: QWidget, *below: QWidget) -> None:
        super().__init__()
        self.title, self._subtitle, self.note = ElidedLabel(role="title"), ElidedLabel(role="muted"), label(wrap=True)
        self.warnings = label(role="warning", wrap=True)
        self.warnings.setMinimumWidth(1)
        self.buttons = row()
        heading = column(row(self.title, self.buttons, grow=0), self._subtitle, gap=GAP // 4)
        self.verdict, self._reason = label(role="heading", wrap=True), label(wrap=True)
        self._verdict_card = frame(column(self.verdict, self._reason, margin=MARGIN, gap=GAP // 2), "card")
        self._verdict_card.hide()
        self._warnings_section = Disclosure("", self.warnings)
        parts = self._verdict_card, self._warnings_section, self.note, body, *below
        content = column(heading, *parts, margin=PAGE_MARGIN, gap=MARGIN, grow=1 + parts.index(body))
        content.addStretch(0)
        self.setLayout(column(scrolling(frame(content))))

    def show_verdict(self, verdict: Verdict) -> None:
        self.verdict.setText(f"⚠ {verdict.headline}" if verdict.is_unfavourable else verdict.headline)
        self._reason.setText(verdict.reason)
        self._verdict_card.show()

    def show_words(self, title: str, subtitle: str, note: str, warnings: Sequence[str]) -> None:
        """One warning is shown at once. More would push the figures off the screen, so they are folded."""
        self.title.setText(title)
        self._subtitle.setText(subtitle)
        show_text(self.note, note)
        more = [f"And {len(warnings) - WARNINGS_SHOWN:,} more."] if len(warnings) > WARNINGS_SHOWN else []
        self.warnings.setText("\n".join([*warnings[:WARNINGS_SHOWN], *more]))
        self._warnings_section.setVisible(bool(warnings))
        self._warnings_section.toggle.setText(f"⚠ {counted(len(warnings), 'warning')}")
        self._warnings_section.toggle.setChecked(len(warnings) <= 1)
        self._warnings_section.toggle.setVisible(len(warnings) > 1)
