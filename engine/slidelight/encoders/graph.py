"""A network stored as data: a list of torch's own operators, with their arguments. No code is stored, or run.

It can come from a colleague's file, so only operators that do arithmetic on tensors are looked up.
"""

import json
import operator
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from slidelight.core.errors import EncoderError
from slidelight.encoders.encoder import Design

STEPS = "steps"
"""The tensor of bytes that holds the steps, as JSON. The others are the weights, by number."""
TAGS = {torch.Tag.core, torch.Tag.pointwise}
OPERATORS = frozenset(
    """
    __and__ __iand__ __ior__ __or__ _upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact2d
    adaptive_avg_pool2d adaptive_max_pool1d adaptive_max_pool2d affine_grid_generator aminmax argsort baddbmm
    batch_norm bilinear broadcast_to cdist channel_shuffle chunk concat concatenate contiguous conv1d conv2d
    conv_transpose2d cosine_similarity cumprod detach diag dropout einsum expand_as eye feature_dropout fft_irfft2
    fft_rfft2 flatten floor_divide glu grid_sampler group_norm hardswish hstack im2col index_add index_copy
    instance_norm layer_norm lift_fresh_copy linalg_norm linalg_vector_norm linear linspace log_sigmoid log_softmax
    logsumexp mT matmul max_pool1d max_pool2d median meshgrid moveaxis movedim narrow new_empty new_full new_ones
    new_zeros norm numpy_T one_hot ones ones_like outer pad pixel_shuffle pixel_unshuffle prelu quantile
    repeat_interleave reshape reshape_as rms_norm roll rot90 scaled_dot_product_attention softmax split stack std
    std_mean swapaxes t take_along_dim tensor_split tensordot tile to transpose tril triu type_as unbind unflatten
    unfold upsample_bicubic2d upsample_linear1d upsample_nearest1d var_mean zero zeros zeros_like
    """.split()  # noqa: SIM905
)
"""Those beside the ones with the `TAGS`."""
_ON_SIZES = {operator.add, operator.sub, operator.mul, operator.floordiv, operator.truediv, operator.mod, operator.neg}
PYTHON_OPERATORS: dict[str, Any] = {own.__name__: own for own in (*_ON_SIZES, operator.getitem)}
BATCH = 4
"""The tiles that a network is recorded on. One that counts them, as with `len(tiles)`, always gets this many."""
MAX_VALUES = 2**29
"""In any one tensor that is computed for them."""


@cache
def operator_named(name: str) -> Callable[..., Any] | None:
    """Return an operator such as "conv2d.default", or None if no encoder may use it."""
    if name in PYTHON_OPERATORS:
        return PYTHON_OPERATORS[name]  # type: ignore[no-any-return]
    family, _, overload = name.partition(".")
    found = getattr(getattr(torch.ops.aten, family, None), overload, None)
    if not isinstance(found, torch._ops.OpOverload):
        return None
    plain = family if family.endswith("__") else family.removesuffix("_")  # One in place is like its plain form.
    forms = getattr(torch.ops.aten, plain, found.overloadpacket)
    is_tagged = any(TAGS.intersection(getattr(forms, own).tags) for own in forms.overloads())
    return found if is_tagged or plain in OPERATORS else None


class GraphNetwork(nn.Module):
    """Each step is [operator, arguments, keywords]. An argument is a number, a list or one of these:

    {"step": N} is a result, where the tiles are step 0; {"weight": N}; {"torch": "float32"}; and {"device": 0}.
    """

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        stored = json.loads(tensors[STEPS].numpy().tobytes())
        self._batch = BATCH if stored["fixed_batch"] else None
        self._steps = [(operator_named(name), arguments, keywords) for name, arguments, keywords in stored["steps"]]
        if not all(step[0] for step in self._steps):
            raise ValueError("it has an operator that no encoder may use")
        for name in tensors.keys() - {STEPS}:
            self.register_buffer(f"weight_{name}", tensors[name])
        last_use = {used: step for step, own in enumerate(self._steps, 1) for used in _steps_in([own[1], own[2]])}
        self._spent: dict[int, list[int]] = {}
        for used, step in last_use.items():
            self._spent.setdefault(step, []).append(used)

    def forward(self, tiles: Tensor) -> Tensor:
        size = self._batch or len(tiles)
        filled = torch.cat([tiles, tiles[-1:].expand(spare, -1, -1, -1)]) if (spare := -len(tiles) % size) else tiles
        return torch.cat([deque(self._results(own), maxlen=1).pop() for own in filled.split(size)])[: len(tiles)]

    def require_shapes(self, input_px: int, width: int) -> None:
        """Run it on shapes alone, which takes no memory."""
        for result in self._results(torch.empty(BATCH, 3, input_px, input_px, device="meta")):
            if any(isinstance(own, Tensor) and own.numel() > MAX_VALUES for own in tree_leaves(result)):
                raise ValueError(f"it computes over {MAX_VALUES:,} values at once")
        if result.shape != (BATCH, width):
            raise ValueError("its features are not as wide as it says")

    def _results(self, tiles: Tensor) -> Iterator[Any]:
        results, device = {0: tiles}, tiles.device

        def value_of(given: Any) -> Any:
            match given:
                case list():
                    return list(map(value_of, given))
                case {"step": step}:
                    return results[step]
                case {"weight": number}:
                    return self.get_buffer(f"weight_{number}").to(device)
                case {"device": _}:
                    return device
                case {"torch": name} if isinstance(vars(torch)[name], torch.dtype | torch.layout | torch.memory_format):
                    return vars(torch)[name]
            return given

        for step, (run, arguments, keywords) in enumerate(self._steps, 1):
            values = value_of(arguments)
            if run in _ON_SIZES and not all(isinstance(own, int | float) for own in values):
                raise ValueError("it does arithmetic on what is no size")
            results[step] = run(*values, **{key: value_of(own) for key, own in keywords.items()})  # type: ignore[misc]
            yield results[step]
            for used in self._spent.get(step, ()):
                del results[used]


def load_graph(weights: Path, design: Design) -> GraphNetwork:
    try:
        network = GraphNetwork(safetensors.torch.load_file(weights))
        network.require_shapes(design.input_px or 0, design.width)
    except Exception as error:  # Operators raise anything at all on arguments that do not fit.
        raise EncoderError(f"{weights}: the network in this encoder cannot be run: {error}.") from error
    return network


def _steps_in(arguments: Any) -> Iterator[int]:
    if isinstance(arguments, dict) and "step" in arguments:
        yield arguments["step"]
    elif isinstance(arguments, list | dict):
        for own in arguments.values() if isinstance(arguments, dict) else arguments:
            yield from _steps_in(own)
