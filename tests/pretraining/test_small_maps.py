import copy

import pytest
import torch
from torch import nn

from slidelight.pretraining.small_maps import speed_up_small_maps


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 2), (3, 3), (5, 4), (8, 8)])
@pytest.mark.parametrize(
    "options", [{}, {"stride": 2}, {"bias": False}, {"groups": 2}, {"dilation": 2, "padding": 2}], ids=str
)
def test_a_convolution_keeps_its_output_its_gradients_and_its_tensors(size, options):
    torch.manual_seed(0)
    plain = nn.Conv2d(4, 6, 3, **{"padding": 1} | options)
    speed_up_small_maps(fast := copy.deepcopy(plain))
    images = torch.randn(5, 4, *size, requires_grad=True)

    def results(layer):
        output = layer(images)
        return output, torch.autograd.grad(output.sin().sum(), [images, *layer.parameters()]), layer.state_dict()

    torch.testing.assert_close(results(fast), results(plain))
