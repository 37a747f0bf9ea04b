"""Tell what a user has dropped: which files are what, and a labelled cohort from a folder to review."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.bags.sources import ImageFolder, Source, find_sources
from slidelight.core.files import has_suffix
from slidelight.core.progress import Progress

if TYPE_CHECKING:
    from slidelight.models.model import ModelCard

WEIGHT_SUFFIXES = (".pth", ".ckpt", ".pth.tar", ".safetensors")
"""Not .pt, which is more often a slide's features."""
MAX_LIKELY_CLASSES = 8
"""More subfolders than this are more likely to be cases."""


class FileKind(Enum):
    MODEL = auto()
    WEIGHTS = auto()
    """Another tool's checkpoint, or its embedder."""
    LABELS = auto()
    OUTLINES = auto()
    REVIEWS = auto()
    INPUT = auto()
    """A slide or a feature file, or something that will fail by name when it is opened as one."""


@dataclass(frozen=True)
class FolderContents:
    sources: list[Source]
    """With each folder of small images as a bag of patches."""
    pictures: list[Source]
    """The same, with each such image as a sample."""
    seem_pictures: bool
    could_be_cohort: bool = False
    looks_like_cohort: bool = False

    def sources_for(self, card: "ModelCard | None") -> list[Source]:
        """Return the inputs as a model with this card takes them or, with no model, as they seem to be meant."""
        return self.pictures if (card.takes_pictures if card else self.seem_pictures) else self.sources


def file_kinds_step(_: Progress, files: Sequence[Path]) -> dict[Path, FileKind]:
    from slidelight.annotations.reading import ANNOTATION_SUFFIXES
    from slidelight.bags.dsmil_wsi import is_feature_table
    from slidelight.cohorts.sheets import TABLE_SUFFIXES
    from slidelight.models.checkpoints import is_checkpoint
    from slidelight.models.file import MODEL_SUFFIX
    from slidelight.reviews.exchange.file import REVIEWS_SUFFIX, is_reviews_file

    def kind(file: Path) -> FileKind:
        if has_suffix(file, (MODEL_SUFFIX,)):
            return FileKind.MODEL
        if has_suffix(file, (REVIEWS_SUFFIX,)) or (file.is_file() and is_reviews_file(file)):
            return FileKind.REVIEWS
        if is_checkpoint(file) or has_suffix(file, WEIGHT_SUFFIXES):
            return FileKind.WEIGHTS
        if has_suffix(file, TABLE_SUFFIXES) and not is_feature_table(file):
            return FileKind.LABELS
        return FileKind.OUTLINES if has_suffix(file, ANNOTATION_SUFFIXES) else FileKind.INPUT

    return {file: kind(file) for file in files}


def contents_step(_: Progress, folders: Sequence[Path]) -> FolderContents:
    from slidelight.cohorts.cohort import MIN_PER_CLASS, NEGATIVE_NAMES, label_key
    from slidelight.cohorts.pictures import are_loose_pictures, wherever_possible

    loose: list[bool] = []

    def note(root: Path, found: Sequence[ImageFolder]) -> list[ImageFolder]:
        loose.append(are_loose_pictures(root, found))
        return wherever_possible(root, found)

    pictures = [source for folder in folders for source in find_sources(folder, pictures=note)]
    sources = [source for folder in folders for source in find_sources(folder)] if loose else pictures
    contents = FolderContents(sources, pictures, seem_pictures=all(loose))
    if len(folders) > 1:
        return contents
    places = [source.path.relative_to(folders[0]).parts for source in contents.sources_for(None)]
    counts = Counter(label_key(parts[0]) for parts in places if len(parts) > 1)
    could = len(counts) > 1
    names_a_negative = any(label_key(part) in NEGATIVE_NAMES for parts in places for part in parts[:-1])
    all_in_classes = counts.total() == len(places) and min(counts.values()) >= MIN_PER_CLASS
    looks = could and (names_a_negative or (all_in_classes and len(counts) <= MAX_LIKELY_CLASSES))
    return replace(contents, could_be_cohort=could, looks_like_cohort=looks)
