"""The list of models that lie over the slide as layers, each with its colour and its call."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.wording import cause_of, prediction_text
from slidelight_app.ui.parts import empty
from slidelight_app.ui.swatch import swatch
from slidelight_app.ui.widgets import (
    action,
    column,
    frame,
    label,
    leave_focus,
    plain_caption,
    plain_tip,
    row,
    set_role,
    tool_button,
)

if TYPE_CHECKING:
    from slidelight_app.review.model_layers import ModelLayer


class ModelLayersPanel(QWidget):
    def __init__(
        self,
        show: Callable[["ModelLayer", bool], object],
        remove: Callable[["ModelLayer"], object],
        choose: Callable[[], object],
    ) -> None:
        super().__init__()
        self._show, self._remove, self._list = show, remove, column(gap=2)
        self.rows: dict[ModelLayer, LayerRow] = {}
        tip = "Show another model’s map and call beside this one’s"
        self.add_button = tool_button(action(self, "Add…", choose, tip=tip))
        heading = row(label("Other models", "heading"), None, self.add_button)
        self.setLayout(column(frame(None, "rule"), heading, self._list, gap=2))

    def present(self, layers: Sequence["ModelLayer"]) -> None:
        if list(self.rows) != list(layers):
            empty(self._list)
            self.rows = {own: LayerRow(own, partial(self._show, own), partial(self._remove, own)) for own in layers}
            for widget in self.rows.values():
                self._list.addWidget(widget)
            leave_focus(self)
        for layer, widget in self.rows.items():
            widget.present(layer)
        self.setVisible(bool(layers))


class LayerRow(QWidget):
    def __init__(self, layer: "ModelLayer", show: Callable[[bool], object], remove: Callable[[], object]) -> None:
        super().__init__()
        self.box, self.call = QCheckBox(plain_caption(layer.model.name)), label(wrap=True)
        self.box.setIcon(swatch(layer.colour))
        self.box.setToolTip(plain_tip(f"{layer.model.name}\n{layer.model.summary}"))
        self.box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.box.clicked.connect(lambda: show(self.box.isChecked()))
        self.call.setIndent(self.box.iconSize().width() + 28)
        self.remove = tool_button(action(self, "Remove the layer", remove, icon_name="close"))
        self.setLayout(row(column(self.box, self.call, gap=0), self.remove, gap=0, grow=0))

    def present(self, layer: "ModelLayer") -> None:
        assert layer.slide is not None
        (text, role), result = _call(layer.slide), layer.slide.result
        self.box.setChecked(layer.is_shown)
        self.call.setText(text)
        self.call.setToolTip(plain_tip("\n".join([result.summary, *result.notes]) if result else ""))
        if self.call.property("role") != role:
            set_role(self.call, role)


def _call(slide: ReviewedSlide) -> tuple[str, str]:
    if slide.is_blinded:
        return "Hidden while you are blinded", "muted"
    if slide.error:
        return cause_of(slide.error, slide.source), "error"
    if slide.result is None or slide.model is None:
        return "Not analysed" if slide.is_stopped else "Analysing…", "muted"
    (text, role), card = prediction_text(slide.result), slide.model.model.card
    if card.cautions or card.synthetic:
        return f"{text} · {'demo model' if card.synthetic else card.verdict.rating}", "warning"
    return text, role if role == "warning" else ""
