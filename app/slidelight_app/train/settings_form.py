"""The choices that most users never need: method, encoder, tiles and the training's settings."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from slidelight.encoders.catalogue import DEFAULT_ENCODER
from slidelight.mil.methods import METHODS
from slidelight.models.settings import PRESETS, Settings
from slidelight.tiling.spec import TileSpec
from slidelight.training.model_library import curves_folder
from slidelight_app.encoders.choice import EncoderChoice
from slidelight_app.jobs.queue import Jobs
from slidelight_app.ui.fields import Choice, TileFields, float_field, form_with_tips, int_field

AUTOMATIC = "Automatic"
ENCODER_TIP = (
    "The network that turns each tile into numbers. Automatic tries encoders and scales on your slides, the quickest "
    "first. Choosing the encoder, the scale or the side yourself fixes all three."
)
SPLITS = {"automatic": AUTOMATIC, "patient": "Other patients", "site": "Other hospitals"}


class SettingsForm(QWidget):
    recipe_changed = Signal()
    changed = Signal()
    """A setting that bears on the time has changed."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.encoder, self.tiles = EncoderChoice(jobs, nothing=AUTOMATIC), TileFields()
        self._least_mpp = self.tiles.mpp.minimum()
        self.tiles.mpp.setMinimum(0)
        self.tiles.mpp.setSpecialValueText(AUTOMATIC)
        self.preset = Choice({name: preset.title for name, preset in PRESETS.items()})
        self.preset.choose("default")
        self.preset.activated.connect(self._show_preset)
        self.method = Choice({name: method.title for name, method in METHODS.items()})
        self.folds, self.epochs, self.patience = (
            int_field(2, 20),
            int_field(0, 1000, zero=AUTOMATIC),
            int_field(0, 200, zero="Never stop early"),
        )
        self.repeats = int_field(1, 100)
        self.rate, self.decay = float_field(0.000001, 1, 6, 0.0001), float_field(0, 1, 6, 0.0001)
        self.share, self.count = (
            int_field(1, 100, "%", step=10),
            int_field(0, 1_000_000, zero="Use the share", step=128),
        )
        self.context, self.seed = float_field(0, 64, 2, 1, " µm per pixel"), int_field(0, 999_999)
        self.context.setSpecialValueText("None")
        self.split, self.tensorboard = Choice(SPLITS), QCheckBox("Write curves for TensorBoard")
        rows = [
            ("Encoder", self.encoder, ENCODER_TIP),
            *self.tiles.rows,
            ("Settings from", self.preset, "Slidelight's own settings, or a paper's."),
            ("Method", self.method, "How a slide's tiles are combined into one prediction."),
            ("Second scale", self.context, "Coarser tiles that give each tile its surroundings."),
            ("Folds", self.folds, "Each patient is tested once, by a model that never saw them."),
            ("Repeats", self.repeats, "Test again on other folds, and give the mean. Each takes as long again."),
            ("Epochs", self.epochs, "Passes over the slides."),
            ("Patience", self.patience, "Stop after this many epochs with no gain."),
            ("Learning rate", self.rate, ""),
            ("Weight decay", self.decay, ""),
            ("Tiles per step", self.share, "The share of a slide's tiles that is drawn at each step of training."),
            ("Or a number", self.count, "Draw this many tiles at each step, in place of a share."),
            ("Seed", self.seed, "The same seed repeats a run."),
            ("Test on", self.split, "By default, the strictest test that the slides call for."),
            ("", self.tensorboard, f"They are kept in {curves_folder()}."),
        ]
        self.setLayout(form_with_tips(rows))
        self.encoder.changed.connect(self._follow_encoder)
        for signal in (self.tiles.mpp.valueChanged, self.tiles.side.valueChanged):
            signal.connect(self._follow_tiles)
        for field in (self.folds, self.repeats, self.epochs, self.context):
            field.valueChanged.connect(self.changed)
        self.preset.activated.connect(self.changed)
        self._show_preset()
        self._follow_encoder()

    def settings(self) -> Settings:
        return replace(
            PRESETS[self.preset.value].settings,
            method=self.method.value,
            context_mpp=self.context.value() or None,
            folds=self.folds.value(),
            repeats=self.repeats.value(),
            epochs=self.epochs.value() or None,
            patience=self.patience.value() or None,
            rate=self.rate.value(),
            decay=self.decay.value(),
            tile_share=self.share.value() / 100,
            tile_count=self.count.value() or None,
            by_site=self.split.value == "site",
            by_patient=self.split.value == "patient",
        )

    def offer_sites(self, offered: bool) -> None:
        chosen = self.split.value
        self.split.offer(splits := {key: text for key, text in SPLITS.items() if offered or key != "site"})
        self.split.choose(chosen if chosen in splits else "automatic")

    def _follow_encoder(self) -> None:
        """The scale is automatic exactly when the encoder is. An encoder that was pretrained here knows its tiles."""
        tiles, chosen = self.tiles, self.encoder.encoder_id()
        with QSignalBlocker(tiles.mpp), QSignalBlocker(tiles.side):
            if not chosen:
                tiles.choose(TileSpec())
                tiles.mpp.setValue(0)
            elif own := self.encoder.offers.by_id[chosen].tiles:
                tiles.choose(own)
            elif not tiles.mpp.value():
                tiles.mpp.setValue(TileSpec().mpp)
        self.recipe_changed.emit()

    def _follow_tiles(self) -> None:
        mpp, is_automatic = self.tiles.mpp, not self.encoder.encoder_id()
        if 0 < mpp.value() < self._least_mpp:
            mpp.setValue(self._least_mpp)
        elif is_automatic or not mpp.value():
            self.encoder.choose(DEFAULT_ENCODER if is_automatic else "")
        else:
            self.recipe_changed.emit()

    def _show_preset(self) -> None:
        settings = PRESETS[self.preset.value].settings
        self.method.choose(settings.method)
        self.context.setValue(settings.context_mpp or 0)
        self.folds.setValue(settings.folds)
        self.epochs.setValue(settings.epochs or 0)
        self.patience.setValue(settings.patience or 0)
        self.rate.setValue(settings.rate)
        self.decay.setValue(settings.decay)
        self.share.setValue(round(100 * settings.tile_share))
        self.count.setValue(settings.tile_count or 0)
