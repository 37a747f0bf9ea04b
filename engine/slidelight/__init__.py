"""Slide-level models for whole-slide pathology images. The names here are the library's public interface."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from slidelight.core.errors import Cancelled, FileError, SlidelightError

__all__ = [
    "Alignment", "Bag", "Cancelled", "Case", "Check", "Comparison", "Evaluation", "Exploration", "ExportOptions",
    "ExportedReviews", "Field", "FigureOptions", "FileError", "Findings", "Finetuning", "ImportedReviews", "Layer",
    "Layout", "Model", "ModelUpdate", "Overlay", "Prediction", "Predictions", "Pretraining", "Recipe", "Region",
    "Result", "ReviewAgreement", "Settings", "Shapes", "SlidelightError", "Style", "Suggestions", "Training", "Update",
    "align", "cases", "check", "compare", "embed", "evaluate", "explore", "export_reviews", "export_slide", "figure",
    "finetune", "import_checkpoint", "import_pcam", "import_reviews", "load_model", "predict", "pretrain",
    "recalibrate", "recipe", "review_agreement", "slide_embeddings", "suggest", "teach", "to_anndata", "train",
    "update",
]  # fmt: skip

# Libraries read these as they are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
# torch's threads spin while they wait, which makes training many times slower when another program wants a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

if TYPE_CHECKING:
    from slidelight.api.case import Case, cases
    from slidelight.api.embeddings import embed, slide_embeddings, to_anndata
    from slidelight.api.explore import explore
    from slidelight.api.from_marks import teach
    from slidelight.api.jobs import (
        check,
        compare,
        evaluate,
        finetune,
        import_checkpoint,
        import_pcam,
        load_model,
        predict,
        pretrain,
        recalibrate,
        recipe,
        train,
    )
    from slidelight.api.measurements import Comparison, Evaluation, Training
    from slidelight.api.own_work import align, export_slide, figure
    from slidelight.api.predictions import Prediction, Predictions
    from slidelight.api.reviews import export_reviews, import_reviews, review_agreement
    from slidelight.api.updating import suggest, update
    from slidelight.bags.bag import Bag
    from slidelight.bags.recipe import Recipe
    from slidelight.cohorts.check import Check
    from slidelight.core.geometry import Region
    from slidelight.core.progress import Update
    from slidelight.exports.fields import Field
    from slidelight.exports.options import ExportOptions, FigureOptions, Layout, Shapes
    from slidelight.learnt.exploration import Exploration
    from slidelight.models.model import Model
    from slidelight.models.settings import Settings
    from slidelight.results.heatmap import Layer
    from slidelight.results.overlay import Overlay, Style
    from slidelight.results.result import Result
    from slidelight.reviews.cases import Findings
    from slidelight.reviews.exchange.transfer import ExportedReviews, ImportedReviews
    from slidelight.viewing.alignment.transform import Alignment
    from slidelight.workflows.finetune import Finetuning
    from slidelight.workflows.pretrain import Pretraining
    from slidelight.workflows.second_reads import ReviewAgreement
    from slidelight.workflows.suggest import Suggestions
    from slidelight.workflows.update import ModelUpdate
else:  # Hidden from type checkers, which would accept any misspelt name.
    _HOMES = (
        "core.progress", "results.heatmap", "results.overlay", "exports.options", "api.predictions", "api.jobs",
        "api.embeddings", "workflows.pretrain", "workflows.finetune", "api.reviews", "api.own_work", "api.case",
        "api.updating", "api.from_marks", "api.explore",
    )  # fmt: skip

    def __getattr__(name):
        """Import each name on first use, so that the window and the command line load only what they need."""
        if name not in __all__:
            raise AttributeError(f"module 'slidelight' has no attribute '{name}'")
        modules = (import_module(f"slidelight.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__():
        return __all__
