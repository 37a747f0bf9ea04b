"""Turn other tools' weights files, any timm model and torch modules into encoder files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import timm
import torch
from torch import Tensor

from slidelight.core.errors import EncoderError, FileError, UsageError
from slidelight.encoders.access import cause_of, refusal
from slidelight.encoders.catalogue import catalogue
from slidelight.encoders.encoder import Design, ModuleInput, Options
from slidelight.encoders.layouts import State, WeightsFile
from slidelight.encoders.modules import record_module
from slidelight.encoders.network import outline, width_of
from slidelight.encoders.own import About, encoder_file_bytes

RESNETS = {"resnet18": 512, "resnet34": 512, "resnet50": 2048, "resnet101": 2048, "resnet152": 2048}
VIT_SIZES = {192: "tiny", 384: "small", 768: "base", 1024: "large"}
UNNORMALISED = {"mean": (0.0, 0.0, 0.0), "deviation": (1.0, 1.0, 1.0)}
MAX_GUESSED_PX = 512
"""DINOv2's files are laid out for 518 pixels, and are used at 224."""


def import_weights(path: Path, like: str | None = None) -> bytes:
    """Read weights for `like`, a catalogue id or a timm model. Without it, recognise a ResNet or a plain ViT."""
    published = WeightsFile(path)
    like = like or _released_as(path.name)
    for about in [_like(like)] if like else map(_from_a_file, _candidate_designs(published)):
        design = about.design
        if state := published.fitted_to(outline(design), whole=not design.options.features_only):
            return encoder_bytes(about, state)
    if like:
        raise FileError(path, f"these weights do not fit {like}: they are for another architecture, or incomplete.")
    raise FileError(
        path,
        "its weights fit none of the ResNets and vision transformers that Slidelight recognises. Name the "
        f"architecture, a catalogue id or a timm model, as in NAME={path}.",
    )


def import_timm_model(name: str) -> bytes:
    """Download a timm model, and keep the input size and normalisation that it was published with."""
    design = timm_design(name)
    try:
        backbone = timm.create_model(name, pretrained=True, num_classes=0)
    except Exception as error:  # The hub's errors, its HTTP library's and timm's share no base.
        advice = refusal(error, name, timm.get_pretrained_cfg(name).hf_hub_id, gated=False)
        raise EncoderError(
            advice
            or f"The weights of {name} could not be downloaded ({cause_of(error)}). Connect to the internet once, "
            f"or fetch them on another machine and give the encoder as {name}=FILE."
        ) from error
    return encoder_bytes(About(design=design, title=f"timm's {name}"), backbone.state_dict())


def import_module(module: object, tile_px: int, given: ModuleInput) -> bytes:
    return encoder_bytes(*record_module(module, tile_px, given))


def timm_design(name: str) -> Design:
    """Return the design of a timm model, with or without the tag of its weights."""
    architecture, _, tag = name.partition(".")
    if architecture not in timm.list_models() or (tag and name not in timm.list_pretrained()):
        raise UsageError(f'timm has no model "{name}". Try resnet18, resnet50 or vit_small_patch16_224.')
    published = timm.get_pretrained_cfg(name)
    design = Design(
        architecture=architecture,
        width=1,
        input_px=published.input_size[-1] if published.fixed_input_size else None,
        mean=published.mean,
        deviation=published.std,
    )
    return design.model_copy(update={"width": width_of(outline(design), design)})


def encoder_bytes(about: About, state: Mapping[str, Tensor]) -> bytes:
    tensors = {name: value.detach().cpu().clone(memory_format=torch.contiguous_format) for name, value in state.items()}
    return encoder_file_bytes(about, {name: value.numpy() for name, value in tensors.items()})


def _released_as(filename: str) -> str | None:
    """Return the encoder that is published under this file name, which tells how its tiles were normalised."""
    entries = (entry for entry in catalogue().values() if entry.download and entry.download.address)
    return next((entry.id for entry in entries if entry.download and entry.download.filename == filename), None)


def _like(name: str) -> About:
    if entry := catalogue().get(name):
        return About.of(entry).model_copy(update={"title": f"{entry.title}, from a file"})
    return _from_a_file(timm_design(name))


def _from_a_file(design: Design) -> About:
    return About(design=design, title=f"{design.architecture}, from a file")


def _candidate_designs(published: WeightsFile) -> Iterator[Design]:
    state = published.state
    if "conv1.weight" in state:
        for architecture, width in RESNETS.items():
            design = Design(architecture=architecture, width=width, instance_norm="bn1.weight" not in state)
            yield design.model_copy(update=UNNORMALISED) if published.from_dsmil else design
    elif [state[name].ndim for name in ("patch_embed.proj.weight", "pos_embed") if name in state] == [4, 3]:
        yield from _transformer_designs(state)


def _transformer_designs(state: State) -> Iterator[Design]:
    width, *_, patch = state["patch_embed.proj.weight"].shape
    side = int(state["pos_embed"].shape[1] ** 0.5) * patch
    side = side if 2 * patch <= side <= MAX_GUESSED_PX else 224
    for suffix in ("224", "dinov2", "reg4_dinov2"):
        if timm.is_model(architecture := f"vit_{VIT_SIZES.get(width)}_patch{patch}_{suffix}"):
            options = Options(img_size=side, init_values=1e-5 if "blocks.0.ls1.gamma" in state else None)
            yield Design(architecture=architecture, width=width, input_px=side, options=options)
