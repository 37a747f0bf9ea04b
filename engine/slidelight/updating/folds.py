"""The part of a model that never saw one fold's slides."""

from slidelight.models.model import Model


def fold_model(model: Model, fold: int) -> Model:
    """Return one network of the model and of each of its members, with the model's own calibration.

    The border layer is left out, since every slide taught it.
    """

    def part(whole: Model) -> Model:
        card = whole.card.model_copy(update={"folds": 1, "training_fingerprints": (), "training_aliases": ()})
        if getattr(card.task, "votes", ()):
            card = card.model_copy(update={"task": card.task.model_copy(update={"votes": ()})})
        return Model.of(card, [whole.networks[fold % len(whole.networks)]], whole.references)

    return part(model).with_members(list(map(part, model.members)))
