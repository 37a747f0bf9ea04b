"""Score a cohort's slides one at a time, and keep a few tiles and one embedding of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.sources import Source, patch_files
from slidelight.core.aliases import is_among, known_as
from slidelight.core.errors import FileError
from slidelight.core.files import reading
from slidelight.core.geometry import Floats, Region
from slidelight.core.progress import Progress
from slidelight.learnt.exploration import Exploration, ExploredSlide, ExploredTile
from slidelight.learnt.strongest import Candidate, across_patients, patient_limit, peaks
from slidelight.models.model import Model, ModelCard
from slidelight.models.slide_embedding import slide_embedding
from slidelight.results.prediction import predict_bag
from slidelight.results.result import Result
from slidelight.training.inputs import read_input
from slidelight.updating.folds import fold_model

MAPPED_TILES = 3000
REPLACED = "it no longer holds the features that the model was trained on."


@dataclass(frozen=True)
class Survey:
    exploration: Exploration
    """It has no maps yet."""
    tile_features: Floats
    slide_features: Floats


def survey(model: Model, slides: Sequence[ExploredSlide], seed: int, progress: Progress) -> Survey:
    """Each slide has its feature files. Memory holds one slide's bag, and otherwise does not follow their sizes."""
    part_for, random = cache(partial(fold_model, model)), np.random.default_rng(seed)
    kept = _Kept([[] for _ in model.card.task.columns], patient_limit(len({own.patient_key for own in slides})))
    failures = []
    for number, slide in enumerate(slides):
        progress(number / len(slides), f"Scoring slide {number + 1:,} of {len(slides):,}")
        try:
            bag = _bag_of(slide, model.card)
            result = predict_bag(model if slide.fold is None else part_for(slide.fold), bag, slide.sample.source.path)
            share = math.ceil((MAPPED_TILES - len(kept.sampled)) / (len(slides) - number))
            kept.add(slide, bag, result, random.choice(len(bag), min(share, len(bag)), replace=False).tolist())
        except FileError as error:
            failures.append(error)
    mapped = kept.sampled | {own.tile: own.features for answer in kept.strongest for own in answer}
    strongest = (tuple(own.tile for own in answer) for answer in kept.strongest)
    by_answer = dict(zip(model.card.task.columns, strongest, strict=True))
    exploration = Exploration(model.card.task, tuple(kept.slides), by_answer, tuple(mapped), failures=tuple(failures))
    return Survey(exploration, np.array(list(mapped.values())), np.array(kept.embeddings))


def _bag_of(slide: ExploredSlide, card: ModelCard) -> Bag:
    sample = slide.sample
    with reading(sample.feature_files[0]):
        bag = read_input(sample.feature_files, card)
    if sample.fingerprint and not is_among(bag.fingerprint, known_as(sample.fingerprint)):
        raise FileError(sample.feature_files[0], REPLACED)
    return bag


@dataclass
class _Kept:
    strongest: list[list[Candidate]]
    most_of_a_patient: int
    slides: list[ExploredSlide] = field(default_factory=list)
    embeddings: list[Floats] = field(default_factory=list)
    sampled: dict[ExploredTile, Floats] = field(default_factory=dict)

    def add(self, slide: ExploredSlide, bag: Bag, result: Result, sampled: Sequence[int]) -> None:
        """Rows are copied, since a view of one would keep its whole bag in memory."""
        scores, image, most = result.tile_probability, slide.image, self.most_of_a_patient
        patches = patch_files(image.path) if image and image.kind == "patches" else []

        def tile(row: int) -> ExploredTile:
            region = None
            if bag.coords is not None and bag.side_px:
                x, y = bag.coords[row].tolist()
                region = Region(x, y, bag.side_px, bag.side_px)
            own = ExploredTile(len(self.slides), row, region, tuple(scores[row].tolist()))
            if len(patches) == len(bag):
                return replace(own, cutout=(Source(slide.name, patches[row]), None))
            return replace(own, cutout=(image, region)) if image and image.kind == "slide" and region else own

        for column, best in enumerate(self.strongest):
            attention = len(bag) * result.attention[:, column % result.attention.shape[1]]
            for row in peaks(scores[:, column], attention, bag, most):
                strength = float(scores[row, column]), float(attention[row])
                best.append(Candidate(tile(row), slide.patient_key, strength, bag.features[row].copy()))
            best[:] = across_patients(best, most)
        self.sampled |= {tile(row): bag.features[row].copy() for row in sampled}
        self.embeddings.append(slide_embedding(bag.features, result.attention))
        self.slides.append(replace(slide, prediction=slide.prediction or result.without_tiles()))
