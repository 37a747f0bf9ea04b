"""From a bag to a result."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.core.aliases import is_among
from slidelight.core.errors import FileError
from slidelight.models import ensemble
from slidelight.models.border_scores import border_scores
from slidelight.models.compatibility import require_fit
from slidelight.models.ensemble import is_unfamiliar, score_model
from slidelight.models.model import Model
from slidelight.results.regions import SUSPICIOUS
from slidelight.results.result import SYNTHETIC, Result
from slidelight.tasks.prediction import Doubt, Status

UNFAMILIAR = (
    "Its tissue is unlike the model's training slides, as with another stain, organ or scanner, so its scores "
    "mean little. If it is the model's kind of slide, recalibrate the model on a few labelled slides of your own."
)
LEARNT = "The model learnt from this slide, so the call is no independent opinion."


def predict_bag(model: Model, bag: Bag, path: Path) -> Result:
    """Score a bag, or refuse by `path` features that are not the kind that the model was trained on."""
    card = model.card
    for member, own in zip((card, *card.members), (bag, *bag.members), strict=True):
        require_fit(member, own, path)
    with np.errstate(over="ignore", invalid="ignore"):
        scores, unfamiliar = score_model(model, bag), is_unfamiliar(model, bag.features)
    if not all(np.isfinite(part).all() for part in (scores.logits, scores.tile_logits, scores.attention)):
        raise FileError(path, "its features are far too large for this model. Embed the slide again.")
    answer = ensemble.answer(card.task, card.network_kind, scores.logits, scores.members)
    notes = [SYNTHETIC] if card.synthetic else []
    notes += card.cautions
    notes += [LEARNT] if is_among(bag.fingerprint, card.learnt_from) else []
    notes += [UNFAMILIAR] if unfamiliar else card.task.notes(answer)
    notes += [card.clinical.image_alone] if card.clinical else []
    if unfamiliar:
        answer = replace(answer, status=Status.UNFAMILIAR, prediction=None)
    else:
        unseen = answer.is_negative and bag.unseen_could_hide_a_lesion
        answer = answer.doubted(card.verdict.doubt or (Doubt.UNSEEN if unseen else None))
    chances = card.task.tile_scores(scores.tile_logits, bag.coords, bag.side_px, card.network_kind)
    findable = [name != card.negative for name in card.task.columns]
    has_lesions = bag.coords is not None and not card.task.quantity and (chances[:, findable] > SUSPICIOUS).any()
    return Result(
        **replace(answer, notes=(*notes, *bag.unseen_notes)).prediction_fields(),
        **bag.tile_fields(),
        model_identity=model.identity,
        slide_fingerprint=bag.fingerprint,
        classes=card.task.columns,
        attention=scores.attention,
        tile_probability=chances,
        border_scores=border_scores(model, bag.features) if has_lesions else None,
        quantity=card.task.quantity,
    )
