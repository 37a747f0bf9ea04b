"""The questions about a case: a slide's sizes, the case to move it to, and the size bands."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from PySide6.QtWidgets import QButtonGroup, QComboBox, QLayout, QLineEdit, QRadioButton, QWidget

from slidelight.core.errors import UsageError
from slidelight.core.numbers import number_in
from slidelight.reviews.case import CaseSlide
from slidelight.reviews.question import Question
from slidelight.reviews.size_choices import SizeChoice
from slidelight.reviews.sizes import LYMPH_NODES, Bands, Origin, Quantity, Size, share_text
from slidelight_app.ui.dialogs import QuestionDialog
from slidelight_app.ui.widgets import column, label, plain_caption, row, show_text

HOW_TO_MEASURE = "To measure it yourself, draw a ruler (M) or an outline on the slide, and come back here."
UNITS = {
    Quantity.LARGEST: {"": 1, "mm": 1, "um": 1000, "µm".casefold(): 1000},
    Quantity.SHARE: {"": 100, "%": 100},
}
"""How many of each make a millimetre, or the whole."""


class _Choices:
    """Radio buttons, the last of which has a field to type in."""

    def __init__(self, parent: QWidget, texts: Sequence[str], typed: str, unit: str, chosen: int = 0) -> None:
        self.buttons, self.field = [QRadioButton(plain_caption(text)) for text in (*texts, typed)], QLineEdit()
        self._group = QButtonGroup(parent)
        for number, choice in enumerate(self.buttons):
            self._group.addButton(choice, number)
        self.buttons[chosen].setChecked(True)
        self.field.setAccessibleName(f"{typed} {unit}")
        self.field.setFixedWidth(110)
        self.field.textEdited.connect(lambda: self.buttons[-1].setChecked(True))
        self.layout: QLayout = column(*self.buttons[:-1], row(self.buttons[-1], self.field, label(unit), None), gap=6)

    @property
    def number(self) -> int | None:
        """None where the field is chosen."""
        return None if self.buttons[-1].isChecked() else self._group.checkedId()


class _CheckedDialog(QuestionDialog):
    """It stays open, and says why, while `save` refuses what was entered."""

    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        self.problem = label(role="error", wrap=True)
        super().__init__(parent, title, verb, self.problem)
        self.problem.hide()

    def add(self, *items: QWidget | QLayout) -> None:
        self.items.insertLayout(self.items.indexOf(self.problem), column(*items))

    def save(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            self.save()
        except UsageError as error:
            show_text(self.problem, str(error))
        else:
            super().accept()


class SizesDialog(_CheckedDialog):
    """It starts on what the reviewer gave before, or on nothing, so that Enter alone confirms no model's figure."""

    def __init__(
        self,
        parent: QWidget,
        slide: CaseSlide,
        offered: Sequence[SizeChoice],
        reviewer: str,
        question: Question | None,
        bands: Bands,
        then: Callable[[list[Size]], object],
    ) -> None:
        super().__init__(parent, f"Sizes of {slide.name}", "Save")
        self._slide, self._reviewer, self._question, self._then = slide, reviewer, question, then
        self._offered = {quantity: [one for one in offered if one.quantity == quantity] for quantity in Quantity}
        self.choices: dict[Quantity, _Choices] = {}
        self.add(label(slide.name, "title", wrap=True))
        for quantity, title, unit, text_of in (
            (Quantity.LARGEST, "Largest deposit, at its greatest dimension", "mm", bands.length_text),
            (Quantity.SHARE, "Share of this slide’s tissue that is involved", "%", share_text),
        ):
            texts = [f"{text_of(one.value)} · {one.title}" for one in self._offered[quantity]]
            now = slide.size_by(reviewer, quantity)
            kept = [f"{text_of(now.value or 0)} · As you {now.origin} it before"] if now else []
            self.choices[quantity] = _Choices(
                self, [*texts, "Not measured", *kept], "Enter:", unit, len(texts) + len(kept)
            )
            self.add(label(title, "heading"), self.choices[quantity].layout)
        self.add(label(HOW_TO_MEASURE, "muted", wrap=True))

    def save(self) -> None:
        sizes = []
        for quantity, choices in self.choices.items():
            offered, number = self._offered[quantity], choices.number
            value: float | None = None
            origin = Origin.ENTERED
            if number is None:
                value = _typed_value(choices.field.text(), quantity)
            elif number < len(offered):
                value, origin = offered[number].value, offered[number].origin
            elif number > len(offered) or self._slide.size_by(self._reviewer, quantity) is None:
                continue
            now = datetime.now(UTC)
            sizes.append(Size(quantity, value, origin, self._reviewer, now, self._slide.is_hidden, self._question))
        if sizes:
            self._then(sizes)


class MoveDialog(_CheckedDialog):
    """`then` gets the number of one of `cases`, a new case's name, or None for the case of the slide's own name."""

    def __init__(
        self, parent: QWidget, name: str, cases: Sequence[str], home: str, then: Callable[[int | str | None], object]
    ) -> None:
        super().__init__(parent, "Move to another case", "Move")
        self._then, self._cases = then, cases
        self.case = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.case.setAccessibleName("Case")
        self.case.addItems([*cases, home])
        self.case.setCurrentIndex(-1)
        hint = "Choose a case, or type a name for a new one. The slide stays there, wherever its file goes."
        self.add(label(f"Move “{name}” to:", "heading", wrap=True), self.case, label(hint, "muted", wrap=True))

    def save(self) -> None:
        if not (name := " ".join(self.case.currentText().split())):
            raise UsageError("Choose a case, or type a name.")
        names = [" ".join(self.case.itemText(number).split()).casefold() for number in range(self.case.count())]
        if name.casefold() not in names:
            self._then(name)
            return
        picked = self.case.currentIndex()  # Two folders may have one name.
        number = picked if picked >= 0 and names[picked] == name.casefold() else names.index(name.casefold())
        self._then(number if number < len(self._cases) else None)


class BandsDialog(_CheckedDialog):
    def __init__(self, parent: QWidget, bands: Bands, then: Callable[[Bands], object]) -> None:
        super().__init__(parent, "Size bands", "Use these")
        self._then, self._presets = then, [Bands(), LYMPH_NODES]
        texts = ["No bands", f"Lymph nodes: {'; '.join(LYMPH_NODES.names)}"]
        chosen = self._presets.index(bands) if bands in self._presets else len(texts)
        self.choices = _Choices(self, texts, "My own limits:", "mm", chosen)
        self.choices.field.setPlaceholderText("0.5; 1; 5")
        self.choices.field.setText(str(bands) if chosen == len(texts) else "")
        hint = "A size that is exactly a limit is in the band below it. Slidelight states no stage."
        self.add(
            label("Give a case’s largest deposit a band", "heading"),
            self.choices.layout,
            label(hint, "muted", wrap=True),
        )

    def save(self) -> None:
        number = self.choices.number
        self._then(Bands.parse(self.choices.field.text()) if number is None else self._presets[number])


def _typed_value(text: str, quantity: Quantity) -> float:
    """A length may be typed in microns, as a short ruler shows it. "<0.2" is no size, and could lie in either band."""
    units = UNITS[quantity]
    match = re.fullmatch(rf"([\d.,]+) *({'|'.join(units)})", text.strip().casefold())
    if match is None or (number := number_in(match[1])) is None:
        raise UsageError("Enter a number, such as 1.5.")
    return number / units[match[2]]
