"""The model file: safetensors, with the card as JSON in its header. Opening one runs no code from it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from slidelight.core.errors import FileError, UsageError
from slidelight.core.files import reading
from slidelight.core.outputs import DEFAULT_GUARD, Guard, Kind
from slidelight.encoders.catalogue import known_encoder
from slidelight.encoders.own import install_encoder, own_weights_path
from slidelight.models.border_scores import border_scores
from slidelight.models.ensemble import is_unfamiliar, score_bag
from slidelight.models.model import Model, ModelCard
from slidelight.tasks.bootstrap import TAIL, auc_cases
from slidelight.tasks.classification.task import Classification

MODEL_SUFFIX = ".slidelight"
CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt")
IMPORT_ADVICE = " To make a model of a DSMIL or CLAM checkpoint, use `slidelight import checkpoint`."
FORMAT_VERSION = 3
HEADER_KEY = "slidelight_model"
SNIFFED_BYTES = 64
ENCODER_PREFIX = "encoder."
"""With its SHA-256, the name of the bytes of an encoder that cannot be downloaded."""
MAX_FILE_BYTES = 8 * 2**30
MAX_WIDTH = 2**16


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        return HEADER_KEY.encode() in file.read(SNIFFED_BYTES)


MODEL = Kind("a model", _is_model)


def save_model(model: Model, path: Path, guard: Guard = DEFAULT_GUARD) -> None:
    tensors: dict[str, np.ndarray] = dict(model.tensors)
    for recipe in model.card.recipes:
        encoder = known_encoder(recipe.encoder, recipe.weights_sha256)
        if encoder and encoder.download is None:
            tensors[ENCODER_PREFIX + encoder.sha256] = np.fromfile(own_weights_path(encoder.sha256), np.uint8)
    card = model.card_json
    # One key, because safetensors writes several in any order, and a repeated run should give the same file.
    header = {
        "version": FORMAT_VERSION if "task" in json.loads(card) else 1,
        "card": card,
        "checksum": _checksum(card, model),
    }
    with guard.writing(path, MODEL) as draft:
        draft.write_bytes(safetensors.numpy.save(tensors, {HEADER_KEY: json.dumps(header)}))


def load_model(path: Path) -> Model:
    """Read a model, and keep any encoder that it carries among the user's own."""
    with reading(path), path.open("rb"):  # open() says best why a file cannot be read.
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FileError(path, f"it is larger than a model can be ({MAX_FILE_BYTES // 2**30} GB).")
    try:
        with reading(path), safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[HEADER_KEY])
            if header["version"] > FORMAT_VERSION:
                raise FileError(path, "a newer version of Slidelight made this model. Update Slidelight to use it.")
            names = set(file.keys())
            tensors = {name: file.get_tensor(name) for name in names if not name.startswith(ENCODER_PREFIX)}
            model = Model(_card(header["card"], header["version"]), tensors, header["card"])
            if header["checksum"] != _checksum(header["card"], model):
                raise FileError(path, "the model has been damaged or edited since it was saved. Get another copy.")
            require_consistent(model, path)
            for sha256 in {recipe.weights_sha256 for recipe in model.card.recipes}:
                if ENCODER_PREFIX + sha256 in names:
                    _keep_encoder(file.get_tensor(ENCODER_PREFIX + sha256).tobytes(), sha256, path)
            return model
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise FileError(path, f"the model cannot be used: {cause}.") from error
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError, UsageError) as error:
        advice = IMPORT_ADVICE if path.suffix.lower() in CHECKPOINT_SUFFIXES else ""
        raise FileError(path, f"not a Slidelight model, or a damaged one.{advice}") from error


def _card(text: str, version: int) -> ModelCard:
    """A version 1 card is always a classifier's, and has the task's fields among its own."""
    if version == 1:
        fields = json.loads(text)
        task = {name: fields.pop(name) for name in Classification.model_fields if name in fields}
        if validation := fields.get("validation"):
            _narrow_perfect_auc(validation["metrics"])
        text = json.dumps(
            fields | {"task": task | {"kind": "classification"}, "imported": fields.get("settings") is None}
        )
    return ModelCard.model_validate_json(text)


def _narrow_perfect_auc(metrics: dict[str, Any]) -> None:
    """Version 1 gave a perfect AUC the interval of a rate, which is so wide that the verdict would doubt the model."""
    fewest, *others = sorted(own["count"] for own in metrics["patients"]["by_class"].values())
    for auc in (metrics["slides"]["auc"], metrics["patients"]["auc"]):
        if auc and auc["value"] == 1 and fewest:
            auc["low"] = TAIL ** (1 / auc_cases(1, fewest, sum(others)))


def _keep_encoder(content: bytes, sha256: str, path: Path) -> None:
    if hashlib.sha256(content).hexdigest() != sha256:
        raise FileError(path, "the encoder in this model is damaged. Get another copy.")
    install_encoder(content, path)


def require_consistent(model: Model, path: Path) -> None:
    """Score a made-up bag, which shows whether the weights fit one another and the card."""
    card = model.card
    unfit = FileError(path, "its weights do not fit one another, or its classes and features.")
    if not all(tensor.dtype == np.float32 and np.isfinite(tensor).all() for tensor in model.tensors.values()):
        raise FileError(path, "some of its weights are not numbers.")
    if card.width > MAX_WIDTH:
        raise unfit
    try:
        features = np.zeros((2, card.width), np.float32)
        scores = score_bag(card, model.networks, features)
        is_unfamiliar(model, features)
        border_scores(model, features).reshape(scores.tile_logits.shape)
        for member in model.members:
            require_consistent(member, path)
        card.task.predict(scores.logits, card.network_kind)
    except (KeyError, ValueError, IndexError) as error:
        raise unfit from error
    if scores.logits.shape != (card.folds, 2, len(card.task.columns)):
        raise unfit


def _checksum(card: str, model: Model) -> str:
    digest = hashlib.sha256(card.encode())
    for name, tensor in sorted(model.tensors.items()):
        digest.update(f"{name}{tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
