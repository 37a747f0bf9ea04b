"""The cohort page for training: its negative class, name, settings and time estimate."""

from contextlib import suppress
from dataclasses import dataclass, replace

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit

from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.proposals import on_offer
from slidelight.cohorts.readings import Reading
from slidelight.core.errors import UsageError
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.core.text import counted, listed
from slidelight.core.time_left import duration_text
from slidelight.encoders.catalogue import DEFAULT_ENCODER
from slidelight.encoders.resolving import resolve_encoder
from slidelight.models.settings import Settings
from slidelight.tiling.spec import TileSpec
from slidelight.training.model_library import LONGEST_NAME
from slidelight.training.time_estimate import TimeEstimate, estimate_step, provisional_recipe, search_estimate_step
from slidelight_app.encoders.recommendation import RecommendationCard
from slidelight_app.jobs.job import in_worker
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.train.cohort_page import CohortPage
from slidelight_app.train.covariate_choice import CovariateChoice
from slidelight_app.train.preparation import Preparation
from slidelight_app.train.settings_form import SettingsForm
from slidelight_app.ui.fields import Choice
from slidelight_app.ui.parts import Disclosure
from slidelight_app.ui.widgets import GAP, button, column, frame, label, plain_tip

ADVICE = (
    "Put each class's slides in a subfolder of its own, such as normal and tumour, or drop the slides' folder with a "
    "CSV or Excel table of their classes, grades, numbers or survival. Nothing leaves this computer, and your files "
    "are never changed."
)
SETTLING_MS = 400


@dataclass(frozen=True)
class TrainingRequest:
    """All that the user has chosen for a training, as a value that a background job can take."""

    name: str
    cohort: Cohort
    encoder: str
    """Empty for a training that chooses its own recipe. A comparison then takes the default one."""
    tiles: TileSpec
    settings: Settings
    seed: int
    tensorboard: bool

    def recipe(self, runner: Runner, progress: Progress) -> Recipe:
        return Recipe.of(resolve_encoder(self.encoder or DEFAULT_ENCODER, runner, progress).id, self.tiles)


class SetUpPage(CohortPage):
    comparison_wanted = Signal()

    def __init__(self, jobs: Jobs, pictures: Pictures) -> None:
        super().__init__(jobs, pictures, Preparation(jobs), verb="Train", title="New model", advice=ADVICE)
        self.negative, self.name = Choice[str | None]({}, "Negative class"), QLineEdit()
        self.negative.activated.connect(self._choose_negative)
        self.negative.setToolTip(
            plain_tip("The class with nothing to find. Heatmaps and suspicious regions show the others.")
        )
        self.name.setAccessibleName("Name of the model")
        self.settings = SettingsForm(jobs)
        self.compare_button = button("Compare methods and settings…", self.comparison_wanted.emit)
        self.advanced = Disclosure("Advanced settings", self.settings)
        self.covariates = CovariateChoice(self.preparation)
        self._negative = frame(column(label("Which class is negative?", "heading"), self.negative, gap=GAP // 2))
        self.options.addWidget(self._negative)
        self.choices.addWidget(self.covariates)
        self.options.addLayout(column(label("Name of the model", "heading"), self.name, gap=GAP // 2))
        self.recommendation = RecommendationCard(jobs)
        self.recommendation.downloaded.connect(self.estimate_again)
        self.options.addWidget(self.recommendation)
        self.options.addWidget(self.advanced)
        self.options.addWidget(self.compare_button)
        self._estimating = Latest(jobs, Queue.TRAINING, self)
        self._estimating.failed.connect(lambda error: self.note.setText(str(error)))
        self._settled = QTimer(self, singleShot=True, interval=SETTLING_MS)
        self._settled.timeout.connect(self._estimate)
        self.preparation.changed.connect(self._follow)
        self.settings.changed.connect(self._choose_settings)
        self.settings.recipe_changed.connect(self._choose_recipe)

    def order(self) -> TrainingRequest:
        """That of the endpoint which is shown."""
        return self._order(self.preparation.shown)

    def orders(self) -> list[TrainingRequest]:
        return list(map(self._order, self.preparation.readings))

    def _order(self, reading: Reading) -> TrainingRequest:
        assert reading.draft is not None
        form, name = self.settings, self.name.text().strip() or self.name.placeholderText()
        if len(self.preparation.readings) > 1:
            name = _with_column(name, reading)
        encoder, scales = form.encoder.encoder_id(), self.preparation.scales
        tiles = form.tiles.spec if encoder else TileSpec(min(scales, default=TileSpec.mpp))
        chosen = encoder, tiles, form.settings(), form.seed.value()
        return TrainingRequest(name, reading.draft.cohort(), *chosen, form.tensorboard.isChecked())

    def stop_estimating(self) -> None:
        self._settled.stop()
        self._estimating.cancel()

    def estimate_again(self) -> None:
        self.stop_estimating()
        ready = self.start_button.isEnabled()
        state = self.preparation
        others = [own.endpoint.column for own in state.readings if own.needs_attention and own is not state.shown]
        self.note.setText("Working out the time…" if ready else f"First see to {listed(others)}." if others else "")
        if ready:
            self._settled.start()

    def _follow(self) -> None:
        state, draft = self.preparation, self.preparation.draft
        self.estimate_again()
        self.recommendation.setVisible(bool(self.preparation.scales))  # Only a search would try what it offers.
        self.compare_button.setEnabled(self.start_button.isEnabled())
        if draft is not None:
            is_ordered = draft.original.task.kind == "ordinal"
            names = (*draft.classes[: 1 if is_ordered else None], None)
            self.negative.offer(
                {name: name or ("None" if is_ordered else "None: each class is a subtype") for name in names}
            )
            self.negative.choose(draft.negative if draft.negative in names else None)
            self._negative.setVisible(bool(draft.classes))
            folder = draft.original.path.absolute().name
            is_one_of_many = len(state.readings) == 1 and len(on_offer(state.columns)) > 1
            self.name.setPlaceholderText(_with_column(folder, state.shown) if is_one_of_many else folder)
            sites = {sample.site for sample in draft.original.samples}
            self.settings.offer_sites(len(sites) > 1 and None not in sites)

    def _choose_negative(self) -> None:
        if self.preparation.draft is not None:
            self.preparation.edit(replace(self.preparation.draft, negative=self.negative.value))

    def _choose_recipe(self) -> None:
        encoder = self.settings.encoder.encoder_id()
        tiles = self.settings.tiles.spec if encoder else None
        job = self._jobs.submit("", lambda *_: tiles and provisional_recipe(encoder, tiles), Queue.BROWSING)
        job.succeeded.connect(self.preparation.use_recipe)

    def _choose_settings(self) -> None:
        with suppress(UsageError):  # The estimate says what is wrong with them.
            self.preparation.use_settings(self.settings.settings())
        self.estimate_again()

    def _estimate(self) -> None:
        """It runs where the training will, so the encoder that it loads is ready for that."""
        try:
            settings = self.settings.settings()
        except UsageError as error:
            self.note.setText(str(error))
            return
        state = self.preparation
        if state.scales:
            work = in_worker(search_estimate_step, state.inputs, self.cohort().task, state.scales, settings)
        else:
            work = in_worker(estimate_step, state.inputs, state.recipe, settings)
        further = " That is for the first column. The others take less, since each slide is read only once."
        more = further * (len(state.readings) > 1)
        self._estimating.run(work, lambda estimate: self.note.setText(_estimate_text(estimate) + more))


def _with_column(name: str, reading: Reading) -> str:
    ending = f", {reading.endpoint.column[: LONGEST_NAME // 2]}"
    return name[: LONGEST_NAME - len(ending)] + ending


def _estimate_text(estimate: TimeEstimate) -> str:
    if estimate.first_model_seconds is not None:
        download = f" It may download {estimate.download_megabytes:,} MB." if estimate.download_megabytes else ""
        return (
            f"About {duration_text(estimate.first_model_seconds)} to a first model on this computer. Improving it "
            f"takes at most about {duration_text(estimate.seconds)}, and you can stop sooner.{download}"
        )
    reading = f", with {counted(estimate.to_embed, 'slide')} to read" if estimate.to_embed else ""
    download = f" It first downloads {estimate.download_megabytes:,} MB." if estimate.download_megabytes else ""
    return f"About {duration_text(estimate.seconds)} on this computer{reading}.{download}"
