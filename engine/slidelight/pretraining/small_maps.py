"""Convolutions whose output has only a few places, as the last stage's has for a small view.

There most of a kernel lies on padding, and a CPU's routine for convolutions is slow. One matrix product for each
place, over the pixels that are really there, gives the same result up to three times as fast.
"""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

MAX_PLACES = 9


class SmallMapConvolution(nn.Conv2d):
    """Only for 3 x 3 kernels with one pixel of zeros around the input."""

    def forward(self, images: Tensor) -> Tensor:
        *_, height, width = images.shape
        rows, columns = range(0, height, self.stride[0]), range(0, width, self.stride[1])
        if len(rows) * len(columns) > MAX_PLACES:
            return super().forward(images)
        pixels, taps = _by_place(images), _by_place(self.weight.to(images.dtype))

        def output(y: int, x: int) -> Tensor:
            inside = [(dy, dx) for dy, dx in taps if (y + dy - 1, x + dx - 1) in pixels]
            seen = torch.cat([pixels[y + dy - 1, x + dx - 1] for dy, dx in inside], 1)
            return functional.linear(seen, torch.cat([taps[place] for place in inside], 1), self.bias)

        outputs = torch.stack([output(y, x) for y, x in product(rows, columns)], 1)
        return outputs.view(len(images), len(rows), len(columns), -1).permute(0, 3, 1, 2)


def speed_up_small_maps(network: nn.Module) -> None:
    """Change the network's plain convolutions in place. Its tensors and their names stay as they are."""
    for module in network.modules():
        if type(module) is nn.Conv2d:
            kind = module.kernel_size, module.padding, module.dilation, module.groups, module.padding_mode
            if kind == ((3, 3), (1, 1), (1, 1), 1, "zeros"):
                module.__class__ = SmallMapConvolution


def _by_place(maps: Tensor) -> dict[tuple[int, ...], Tensor]:
    """Split [N, channels, height, width] in one operation, whose gradient is then one too."""
    places = product(*map(range, maps.shape[2:]))
    return dict(zip(places, maps.permute(0, 2, 3, 1).flatten(1, 2).unbind(1), strict=True))
