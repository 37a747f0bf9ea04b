"""The review page's commands: its menus, its keys and its part of the toolbar."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QMenu

from slidelight.slides.entered_scales import ENTERED
from slidelight_app.review import exploring
from slidelight_app.review.aligning import align_panes, can_align
from slidelight_app.review.drawing import Drawing
from slidelight_app.review.page import ReviewPage
from slidelight_app.review.regions_panel import VERDICT_KEYS
from slidelight_app.review.sign_off import NUMBERED_CLASSES
from slidelight_app.ui.remembering import remember
from slidelight_app.ui.widgets import action, key_name

MAGNIFICATIONS = (2, 5, 10, 20, 40)
ZOOM_STEP = 1.5
TURN_DEGREES = 15


def unlisted_keys() -> dict[str, str]:
    """Return the keys that no menu shows."""
    return {
        "Pan": "Arrow keys, or drag",
        "Pan by a whole field": "Shift+arrow keys",
        "Zoom at the cursor": "Wheel or pinch",
        "Rotate freely": "Shift+wheel",
        "Hide the heatmap briefly": "Hold Space",
        "Use a tool at the cross": "Enter",
        "Sign off as class 1, 2…": f"{key_name('Ctrl+1')}, {key_name('Ctrl+2')}…",
        "Leave a tool or a text box": "Esc",
    }


class Commands(QObject):
    def __init__(
        self, page: ReviewPage, *, compare_model: Callable[[], object], compare_slide: Callable[[], object]
    ) -> None:
        super().__init__(page)
        self._page = page
        self._is_active = False
        self._needs: list[tuple[QAction, Callable[[], object]]] = []
        self.toolbar: list[QAction | None] = []
        """None stands for a separator."""
        self.menus = [QMenu(title, page) for title in ("&View", "&Heatmap", "&Draw", "&Review")]
        view, heatmap, draw, review = self.menus
        self.drawing = Drawing(page, draw, self._include)
        self.toolbar.append(None)
        self._add_view(view)
        self._add_panes(view, compare_model, compare_slide)
        self._add_heatmap(heatmap)
        self._add_review(review)
        remember("view", map=self._map, worklist=self._worklist, sidebar=self._sidebar)
        remember("view", heatmap=self._heatmap, seen=self._seen)
        self._show_parts()
        for canvas in (page.panes.main, page.panes.second):
            canvas.installEventFilter(self)
        page.addAction(action(page, "Leave", self._escape, keys="Esc"))
        page.presented.connect(self._refresh)
        page.teaching.saved.connect(self._escape)
        page.sidebar.outlines.refreshed.connect(self._refresh)
        page.sidebar.sign_off.decided.connect(self._refresh)
        self._refresh()

    def set_active(self, active: bool) -> None:
        """Each command is disabled itself: in macOS's menu bar, its key might outlive a disabled menu."""
        self._is_active = active
        for menu in self.menus:
            menu.menuAction().setEnabled(active)
        self._refresh()

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Hide the overlays while Space is held."""
        is_space = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space and not event.isAutoRepeat()
        if is_space or event.type() == QEvent.Type.FocusOut:
            held = event.type() != QEvent.Type.KeyRelease and is_space
            for canvas in (self._page.panes.main, self._page.panes.second):
                canvas.hide_overlays(held)
        return False

    def _add(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[], object],
        keys: str | Sequence[str] = (),
        *,
        icon: str = "",
        tip: str = "",
        checked: bool | None = None,
        needs: Callable[[], object] = lambda: True,
    ) -> QAction:
        return self._include(menu, action(self, text, run, keys=keys, icon_name=icon, tip=tip, checked=checked), needs)

    def _include(self, menu: QMenu, command: QAction, needs: Callable[[], object]) -> QAction:
        """Add a command to a menu and, if it has an icon, to the toolbar. It is enabled while `needs` holds."""
        menu.addAction(command)
        if not command.icon().isNull():
            self.toolbar.append(command)
        self._needs.append((command, needs))
        return command

    def _has_slide(self) -> bool:
        return bool(self._page.slide and self._page.slide.info)

    def _has_no_scale_of_its_own(self) -> bool:
        info = self._page.slide.info if self._page.slide else None
        return info is not None and (info.scale.mpp is None or info.scale.source == ENTERED)

    def _add_view(self, menu: QMenu) -> None:
        page, add = self._page, partial(self._add, menu, needs=self._has_slide)
        add("Zoom in", partial(self._zoom, ZOOM_STEP), ["+", "="])
        add("Zoom out", partial(self._zoom, 1 / ZOOM_STEP), "-")
        add("Whole slide", self._fit, "0", icon="fit")
        for key, power in enumerate(MAGNIFICATIONS, 1):
            command = add(f"{power}×", partial(self._magnify, power), str(key), needs=page.mpp)
            self.toolbar.append(command)
        menu.addSeparator()
        add("Rotate a quarter turn", partial(self._turn, 90), "R", icon="rotate")
        add(f"Rotate {TURN_DEGREES}° right", partial(self._turn, TURN_DEGREES), "]")
        add(f"Rotate {TURN_DEGREES}° left", partial(self._turn, -TURN_DEGREES), "[")
        add("Upright", lambda: self._turn(-page.panes.active.destination.rotation), "Shift+R")
        menu.addSeparator()
        self._map = self._add(menu, "Overview map", self._show_parts, checked=True)
        self._worklist = self._add(menu, "Worklist", self._show_parts, "W", checked=True)
        self._sidebar = self._add(menu, "Side panel", self._show_parts, "Shift+W", checked=True)
        add("Enter the slide’s scale…", page.ask_for_scale, needs=self._has_no_scale_of_its_own)
        add(
            "Label and macro images…",
            partial(exploring.show_label, page),
            needs=lambda: page.slide and page.slide.info and page.slide.info.associated_images,
        )

    def _add_panes(self, menu: QMenu, compare_model: Callable[[], object], compare_slide: Callable[[], object]) -> None:
        page = self._page
        menu.addSeparator()
        self.toolbar.append(None)
        self._split = self._add(
            menu, "Two panes", lambda: page.compare(None, split=not page.is_split), "T", icon="panes", checked=False
        )
        self._add(menu, "Compare with another model…", compare_model, needs=self._has_slide)
        self._add(menu, "Compare with another slide…", compare_slide, needs=self._has_slide)
        self._add(menu, "Align the two slides", partial(align_panes, page), "Ctrl+L", needs=partial(can_align, page))
        self._link = self._add(
            menu,
            "Move the panes together",
            lambda: page.panes.set_linked(not page.panes.is_linked),
            "Shift+T",
            icon="link",
            checked=True,
            needs=lambda: page.is_split,
        )

    def _add_heatmap(self, menu: QMenu) -> None:
        page = self._page
        self.toolbar.append(None)
        self._heatmap = self._add(menu, "Show the heatmap", self._show_parts, "H", icon="eye", checked=True)
        self._add(menu, "Next kind of heatmap", page.sidebar.display.next_layer, "L")
        self._add(
            menu,
            "Refine here",
            partial(exploring.refine, page),
            "E",
            icon="refine",
            needs=lambda: self._has_slide() and page.slide and page.slide.result,
            tip="Refine here: draw a finer heatmap of this view",
        ).setAutoRepeat(False)
        menu.addSeparator()
        self._add(menu, "Add a model as a layer…", page.model_layers.choose, "Shift+L", needs=lambda: page.slide)
        self._add(menu, "Teach a new model by marking", page.teaching.start, needs=self._has_slide)
        menu.addSeparator()
        gallery = page.sidebar.gallery
        self._add(menu, "Next suspicious region", partial(gallery.step, 1), "N", needs=lambda: gallery.regions)
        self._add(
            menu, "Previous suspicious region", partial(gallery.step, -1), "Shift+N", needs=lambda: gallery.regions
        )
        regions = page.sidebar.regions
        for use, (verb, key) in VERDICT_KEYS.items():
            decide = partial(regions.decide, use)
            self._add(menu, f"{verb} this region", decide, key, needs=lambda: regions.can_decide).setAutoRepeat(False)
        self._seen = self._add(menu, "Dim what I have not seen", self._show_parts, "G", checked=False)

    def _add_review(self, menu: QMenu) -> None:
        page, sign_off, session = self._page, self._page.sidebar.sign_off, self._page.session
        self._agree = self._add(menu, "Agree", sign_off.agree, "A", needs=lambda: sign_off.can_agree)
        decisions = [
            self._agree,
            self._add(menu, "Disagree, or call it myself", sign_off.override, "O", needs=lambda: sign_off.can_override),
            self._add(menu, "Not applicable", sign_off.call_not_applicable, "Ctrl+0", needs=sign_off.buttons.isEnabled),
            self._add(menu, "Defer", sign_off.defer, "D", needs=sign_off.buttons.isEnabled),
            self._add(menu, "Undo the sign-off", sign_off.undo, "Shift+U", needs=lambda: sign_off.can_undo),
        ]
        for index in range(NUMBERED_CLASSES):
            decisions.append(action(page, "Call", partial(sign_off.call_numbered, index), keys=f"Ctrl+{index + 1}"))
            page.addAction(decisions[-1])
        for command in decisions:
            command.setAutoRepeat(False)  # A held key must not sign off one slide after another.
        self._add(menu, "Write a comment", sign_off.comment.setFocus, "C")
        details = page.clinical_details
        self._add(menu, "Clinical details…", details.ask, needs=lambda: page.slide and details.covariates)
        self._add(menu, "Read a table of patients…", details.choose_table, needs=lambda: page.slide)
        menu.addSeparator()
        self._add(menu, "Next slide", partial(page.open_neighbour, 1), ["PgDown", "J"])
        self._add(menu, "Previous slide", partial(page.open_neighbour, -1), ["PgUp", "K"])
        self._add(menu, "Next slide to review", page.open_next_unreviewed, "U")
        self._add(menu, "Search the worklist", page.worklist_panel.search.setFocus, ["Ctrl+F", "/"])
        menu.addMenu(page.worklist_panel.menu).setText("Filter, sort and group")
        menu.addSeparator()
        self._add(
            menu,
            "Blinded review",
            lambda: session.set_blinded(not session.reviewer.is_blinded),
            icon="blind",
            checked=session.reviewer.is_blinded,
            tip="Blinded review: hide the model until I have made my own call",
        )
        self._add(menu, "Reviewer’s name…", sign_off.ask_reviewer)

    def _refresh(self) -> None:
        for command, needs in self._needs:
            command.setEnabled(self._is_active and bool(needs()))
        model = self._page.worklist.model
        self._agree.setText("Sign off as reviewed" if model and not model.model.card.classes else "Agree")
        self._split.setChecked(self._page.is_split)
        self._link.setChecked(self._page.is_split and self._page.panes.is_linked)

    def _show_parts(self) -> None:
        page = self._page
        page.panes.main.shows_map = page.panes.second.shows_map = self._map.isChecked()
        page.worklist_panel.setVisible(self._worklist.isChecked())
        page.sidebar.setVisible(self._sidebar.isChecked())
        page.shows_heatmap, page.shows_seen = self._heatmap.isChecked(), self._seen.isChecked()
        page.present()

    def _escape(self) -> None:
        page = self._page
        page.setFocus()
        self.drawing.put_down()
        page.sidebar.outlines.sketch.select(None)
        page.similar.close()

    def _zoom(self, factor: float) -> None:
        if (canvas := self._page.panes.active).info is not None:
            canvas.look(canvas.destination.zoomed(factor, canvas.info.bounds), glide=True)

    def _magnify(self, power: float) -> None:
        if (canvas := self._page.panes.active).info is not None and (mpp := canvas.info.scale.mpp):
            canvas.look(canvas.destination.at_magnification(power, mpp), glide=True)

    def _fit(self) -> None:
        canvas = self._page.panes.active
        canvas.look(canvas.destination, glide=True, fitted=True)

    def _turn(self, degrees: float) -> None:
        canvas = self._page.panes.active
        canvas.look(canvas.destination.turned(degrees), glide=True, fitted=canvas.keeps_fitted)
