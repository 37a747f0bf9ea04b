"""Predictions as a script or a notebook wants them: arrays, tables and pictures."""

import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import SupportsIndex, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from slidelight.analysis.slide_result import bag_for
from slidelight.api import annotated
from slidelight.api.annotated import AnnData
from slidelight.api.arguments import Listener, StrPath, path_of
from slidelight.bags.bag import Bag
from slidelight.cohorts.cohort import Sample
from slidelight.core.aliases import is_among
from slidelight.core.arguments import checked
from slidelight.core.errors import FileError, UsageError
from slidelight.core.geometry import Floats
from slidelight.core.outputs import Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.text import listed
from slidelight.encoders.encoder import Precision
from slidelight.exports.options import DEFAULT_OPTIONS, ExportOptions
from slidelight.exports.prediction_folder import row_of
from slidelight.exports.prediction_table import prediction_table
from slidelight.models.model import Model
from slidelight.models.slide_embedding import slide_embedding
from slidelight.results.regions import region_rows
from slidelight.results.result import Result
from slidelight.running.batch import Outcome
from slidelight.tasks.prediction import PatientAnswer, Status
from slidelight.workflows.export import Background, export, picture_step

NOTEBOOK_PX = 900


@dataclass(frozen=True, repr=False)
class Prediction:
    """The prediction for one input, with its tiles' scores, or the error that prevented it."""

    _outcome: Outcome[Result]
    _model: Model
    _sample: Sample
    _precision: Precision | None
    _device: str

    @property
    def slide(self) -> str:
        return self._outcome.source.name

    @property
    def status(self) -> Status:
        return Status.FAILED if self.error else self.result.status

    @property
    def error(self) -> FileError | None:
        return self._outcome.error

    @property
    def result(self) -> Result:
        """The probabilities, and the tiles' scores as NumPy arrays. For a failed slide, this raises its error."""
        return self._outcome.unwrap()

    def tiles(self) -> pd.DataFrame:
        """Return a row for each tile: its level-0 corner, and its probability and attention for each class."""
        result = self.result
        attention = np.broadcast_to(result.attention, result.tile_probability.shape)
        scores = {
            f"{kind}_{name}": values[:, column]
            for kind, values in (("probability", result.tile_probability), ("attention", attention))
            for column, name in enumerate(result.classes)
        }
        return annotated.tile_corners(result, len(attention)).assign(**scores)

    def embedding(self) -> Floats:
        """Return the mean of the tiles' features, weighted by the model's attention."""
        return slide_embedding(self._bag().features, self.result.attention)

    def to_anndata(self) -> AnnData:
        """Return the tiles: their features as `X`, their scores in `obs`, and their centres as `obsm["spatial"]`."""
        return annotated.tiles_data(self.slide, self._bag(), self.tiles(), self._about)

    @property
    def _about(self) -> dict[str, object]:
        return annotated.about(self._model, self._model.card.recipe)

    def _bag(self) -> Bag:
        """Features are read again, since a batch's would not fit in memory."""
        source, result = self._outcome.source, self.result
        bag = bag_for(self._model, source, precision=self._precision, device=self._device)
        if len(bag) != len(result.attention) or not is_among(bag.fingerprint, [result.slide_fingerprint]):
            raise FileError(source.path, "it has changed since it was predicted. Predict it again.")
        return bag

    def regions(self) -> pd.DataFrame:
        """Return a row for each suspicious region: its class, rank, score, size and level-0 bounds."""
        columns = ["class", "rank", "score", "length_mm", "area_mm2", "tiles", "x", "y", "width", "height"]
        return pd.DataFrame(region_rows(self.result), columns=columns)

    @checked
    def picture(self, options: ExportOptions = DEFAULT_OPTIONS) -> NDArray[np.uint8]:
        """Return the slide with its heatmap, as RGBA."""
        return picture_step(SILENT, self._outcome.source, self.result, options)

    @checked
    def export(
        self,
        out: StrPath,
        options: ExportOptions = DEFAULT_OPTIONS,
        *,
        overwrite: bool = False,
        progress: Listener = None,
    ) -> None:
        """Write a .png, .jpg, .ome.tif, .pdf, .geojson, .xml or .dcm file. `overwrite` lets it replace your own."""
        source, background = self._outcome.source, Background(self._model.card)
        export(
            source,
            self.result,
            path_of(out),
            options,
            background,
            guard=Guard(overwrite=overwrite),
            progress=Progress(progress),
        )

    def __repr__(self) -> str:
        return str(self.error) if self.error else " ".join([f"{self.slide}: {self.result.summary}", *self.result.notes])

    def _repr_png_(self) -> bytes | None:
        if self.error or self.result.side_px is None:
            return None
        Image.fromarray(self.picture(ExportOptions(size=NOTEBOOK_PX))).save(png := io.BytesIO(), "PNG")
        return png.getvalue()


class _NoSuchSlideError(UsageError, KeyError, IndexError):
    __str__ = UsageError.__str__


class Predictions(tuple[Prediction, ...]):
    """A `Prediction` for each slide, in their order. A slide's name also serves as an index."""

    patients: tuple[PatientAnswer, ...] = ()
    """The answer for each patient of the whole batch, from all their slides."""

    def patient_table(self) -> pd.DataFrame:
        """Return a row for each patient."""
        facts = ("patient", "status", "prediction", "slides")
        rows = [{name: getattr(one, name) for name in facts} | one.numbers() for one in self.patients]
        return pd.DataFrame(rows).set_index("patient") if rows else pd.DataFrame()

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Prediction: ...
    @overload
    def __getitem__(self, key: slice) -> "Predictions": ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> "Prediction | Predictions":
        if isinstance(key, slice):
            return Predictions(super().__getitem__(key))
        try:
            return {one.slide: one for one in self}[key] if isinstance(key, str) else super().__getitem__(key)
        except (LookupError, TypeError):
            names = listed([f'"{one.slide}"' for one in self])
            raise _NoSuchSlideError(
                f"There is no slide {key!r}. Give a position below {len(self)}, or {names}."
            ) from None

    def table(self) -> pd.DataFrame:
        """Return a row for each slide, with the columns of `predictions.csv`."""
        if not self:
            return pd.DataFrame()
        header, cells = prediction_table(
            self[0]._model.card.task.number_columns, [row_of(one._outcome) for one in self]
        )
        return pd.DataFrame(cells, columns=header).set_index("slide")

    def embeddings(self) -> pd.DataFrame:
        """Return each slide's `embedding` as a row. One that failed is left out, with a warning."""
        vectors = {one.slide: one.embedding() for one in self if not one.error}
        return embedding_table(vectors, [one.error for one in self if one.error])

    def to_anndata(self) -> AnnData:
        """Return the `embeddings` as `X`, with each slide's answer, patient and row of any table in `obs`."""
        embeddings, samples = self.embeddings(), [one._sample for one in self if not one.error]
        return annotated.slides_data(embeddings, samples, self.table(), self[0]._about)

    def _repr_html_(self) -> str:
        return str(self.table().to_html(escape=True, max_rows=60))


def embedding_table(vectors: Mapping[str, Floats], failures: Sequence[FileError]) -> pd.DataFrame:
    if not vectors:
        raise failures[0] if failures else UsageError("The list of slides is empty.")
    for error in failures:
        warnings.warn(f"Left out: {error}", stacklevel=3)
    return pd.DataFrame(np.stack(list(vectors.values())), pd.Index(list(vectors), name="slide"))
