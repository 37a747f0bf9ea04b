"""The one definition of an encoder's network, which every runtime starts from."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
from timm.layers import SwiGLUPacked
from torch import Tensor, nn

from slidelight.core.errors import EncoderError, FileError, UsageError
from slidelight.encoders.class_token import trim_last_block
from slidelight.encoders.encoder import MODULE, Design, Encoder
from slidelight.encoders.graph import load_graph
from slidelight.encoders.layouts import WeightsFile, needed_by


class TileNetwork(nn.Module):
    """From bytes, [N, height, width, 3], to features, [N, width]. Bytes are a quarter of the data to move to a GPU."""

    backbone: Any
    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: nn.Module, design: Design) -> None:
        super().__init__()
        self.backbone, self._pooling = backbone, design.pooling
        self.arithmetic = torch.float32
        """Training sets this for mixed precision. The runtimes have their own means."""
        self.register_buffer("mean", 255 * torch.tensor(design.mean), persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor(design.deviation), persistent=False)

    def forward(self, tiles: Tensor) -> Tensor:
        if self._pooling == "class+mean":
            tokens = self.tokens(tiles)
            return torch.cat([tokens[:, 0], tokens[:, self.backbone.num_prefix_tokens :].mean(1)], 1)
        with self._mixed_precision():
            output = self.backbone(self._normalised(tiles))
        features: Tensor = output[0].float().mean((2, 3)) if isinstance(output, list) else output.float()
        return features

    def tokens(self, tiles: Tensor) -> Tensor:
        """Return a vision transformer's output before pooling: the class token, any registers, then the patches."""
        with self._mixed_precision():
            tokens: Tensor = self.backbone.forward_features(self._normalised(tiles))
        return tokens.float()

    def _normalised(self, tiles: Tensor) -> Tensor:
        return ((tiles.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)

    def _mixed_precision(self) -> AbstractContextManager[object]:
        if self.arithmetic == torch.float32:
            return nullcontext()
        return torch.autocast(self.mean.device.type, self.arithmetic)


def build_backbone(design: Design, *, any_size: bool = False) -> nn.Module:
    """Return the timm network, with random weights. With `any_size`, a plain ViT takes views of other sizes too."""
    if design.architecture == MODULE:
        raise UsageError(
            "An encoder that was given as a torch module cannot be trained further. If timm has its architecture, save "
            "its weights, and give the encoder as MODEL=FILE."
        )
    options = design.options.model_dump(exclude_none=True)
    options |= {"norm_layer": nn.InstanceNorm2d} if design.instance_norm else {}
    options |= {"mlp_layer": SwiGLUPacked, "act_layer": nn.SiLU} if design.swiglu else {}
    options |= {"dynamic_img_size": True} if any_size else {}
    try:
        backbone: nn.Module = timm.create_model(design.architecture, num_classes=0, **options)
    except (RuntimeError, TypeError, AssertionError, IndexError) as error:
        raise EncoderError(f"This version of timm cannot build the {design.architecture} that is asked for.") from error
    return backbone


def outline(design: Design) -> nn.Module:
    """Return the network's names and shapes, which take no memory."""
    with torch.device("meta"):
        return build_backbone(design)


def width_of(backbone: Any, design: Design) -> int:
    own = backbone.feature_info.channels()[0] if design.options.features_only else backbone.head_hidden_size
    return int(own) * (2 if design.pooling == "class+mean" else 1)


def load_backbone(encoder: Encoder, weights: Path) -> nn.Module:
    """Return the network with its weights. Shapes are checked first, so a design takes no more memory than its file."""
    design = encoder.design
    backbone = outline(design)
    try:
        if encoder.download:
            state = WeightsFile(weights).fitted_to(backbone, whole=not design.options.features_only)
        else:
            state = needed_by(backbone, safetensors.torch.load_file(weights))
    except FileError as error:  # It would fail every slide, not one.
        raise EncoderError(f"{error} Delete it, and it is downloaded again.") from error
    if state is None or width_of(backbone, design) != design.width:
        raise EncoderError(f"{weights}: these weights do not fit {encoder.id}, which is a {design.architecture}.")
    if not encoder.download:  # Some of timm's networks compute tables that no file holds.
        backbone = build_backbone(design)
    backbone.load_state_dict(state, assign=encoder.download is not None)
    return backbone


def build_network(encoder: Encoder, weights: Path) -> TileNetwork:
    """Return the network for embedding."""
    if encoder.design.architecture == MODULE:
        return TileNetwork(load_graph(weights, encoder.design), encoder.design).eval()
    backbone = load_backbone(encoder, weights)
    if encoder.design.pooling == "own":
        trim_last_block(backbone)
    return TileNetwork(backbone, encoder.design).eval()
