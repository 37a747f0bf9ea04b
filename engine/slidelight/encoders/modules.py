"""Record what a user's torch module computes, as a `GraphNetwork` that needs neither its class nor a pickle."""

import copy
import io
import json
import operator
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor, fx, nn
from torch.utils._pytree import tree_leaves

from slidelight.core.errors import UsageError
from slidelight.encoders.encoder import MODULE, Design, ModuleInput
from slidelight.encoders.graph import BATCH, PYTHON_OPERATORS, STEPS, GraphNetwork, operator_named
from slidelight.encoders.own import About

IMAGENET_CLASSES = 1000
TOLERANCE = 1e-3
"""Of the largest feature."""
REPLACED = {"view.default": "reshape.default", "view_as.default": "reshape_as.default"}
"""The tiles arrive with their channels last, which a view may not suit."""
BLOCKS = {"wrap_with_autocast": 4, "wrap_with_set_grad_enabled": 1}
"""A `with` block, and how many arguments come before its body. The runtime sets the precision itself."""
INSTEAD = "Or embed the tiles yourself, and give the arrays."


def record_module(module: Any, tile_px: int, given: ModuleInput) -> tuple[About, dict[str, Tensor]]:
    """Return an encoder's description and tensors. What is not given is what a timm model states, or ImageNet's."""
    module = module.module if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel) else module
    name, stated = type(module).__name__, getattr(module, "pretrained_cfg", None) or {}
    own_px = getattr(getattr(module, "patch_embed", None), "img_size", None) or getattr(module, "image_size", None)
    input_px = given.side_px or (own_px[-1] if isinstance(own_px, Sequence) else own_px) or tile_px
    design = _design(input_px, given.mean or stated.get("mean"), given.std or stated.get("std"))
    tiles = torch.randn(BATCH, 3, input_px, input_px, generator=torch.Generator().manual_seed(0))
    with torch.random.fork_rng([]), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        try:
            network = _Features(copy.deepcopy(module).to("cpu", torch.float32), name).eval()
            expected = network(tiles.clone())
        except UsageError:
            raise
        except Exception as error:  # It is the user's code.
            raise UsageError(
                f"The module {name} cannot be run on a CPU, on tiles of the shape {list(tiles.shape)}: {_cause(error)} "
                "If it takes another size, give that as in recipe(module, resize=256)."
            ) from error
        try:
            with redirect_stderr(io.StringIO()):  # It prints the graph so far when it fails.
                program = torch.export.export(network, (tiles.clone(),), dynamic_shapes=[{0: torch.export.Dim.AUTO}])
            tensors = _tensors(program.module(check_guards=False), fixed_batch=not program.range_constraints)
            graph = GraphNetwork(tensors)
            graph.require_shapes(input_px, expected.shape[1])
            found = [graph(own.contiguous(memory_format=torch.channels_last)) for own in tiles.split([1, BATCH - 1])]
        except Exception as error:
            raise UsageError(
                f"The module {name} cannot be stored as an encoder: {_cause(error)} Its steps must be torch's own, and "
                f"may not depend on the tiles' values. {INSTEAD}"
            ) from error
    if not expected.isfinite().all():
        raise UsageError(f"Some features that the module {name} gives are not numbers. Check its weights.")
    if not (torch.cat(found) - expected).abs().max() <= TOLERANCE * expected.abs().max():
        raise UsageError(
            f"The module {name} gives one tile different features from call to call, even in eval mode. Remove what is "
            "random in it, or what depends on the rest of the batch."
        )
    design = _design(input_px, design.mean, design.deviation, expected.shape[1])
    if design.width == IMAGENET_CLASSES:
        advice = "If they are ImageNet's classes, replace its last layer with torch.nn.Identity()."
        warnings.warn(f"The module {name} gives 1,000 values for each tile. {advice}", stacklevel=2)
    return About(design=design, title=f"{name[:100]}, a torch module"), tensors


class _Features(nn.Module):
    """A module's output as [tiles, width]. A map of features is averaged."""

    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self._name = module, name

    def forward(self, tiles: Tensor) -> Tensor:
        output = self.module(tiles)
        if isinstance(output, Tensor) and output.ndim == 4 and output.shape[2] == output.shape[3]:
            output = output.mean((2, 3))
        if not isinstance(output, Tensor) or output.ndim != 2 or output.shape[0] != tiles.shape[0]:
            what = f"the shape {list(output.shape)}" if isinstance(output, Tensor) else f"a {type(output).__name__}"
            raise UsageError(
                f"For {tiles.shape[0]} tiles, the module {self._name} returns {what}, and not one row of features for "
                "each. Wrap it in a module that picks them, such as a transformer's first token."
            )
        return output.clone().float()


def _design(input_px: int, mean: Sequence[float] | None, std: Sequence[float] | None, width: int = 1) -> Design:
    given = {name: own for name, own in (("mean", mean), ("deviation", std)) if own is not None}
    try:
        return Design.model_validate({"architecture": MODULE, "width": width, "input_px": input_px, **given})
    except ValidationError as error:
        rules = {
            "width": f"The module gives {width:,} features for each tile, over the limit of 16,384.",
            "input_px": f"A module's tiles must be 28 to 1,036 pixels wide, not {input_px:,}.",
        }
        normalisation = "`mean` and `std` are each three numbers, for pixels from 0 to 1. No `std` may be 0."
        raise UsageError(rules.get(str(error.errors()[0]["loc"][0]), normalisation)) from None


def _tensors(traced: fx.GraphModule, *, fixed_batch: bool) -> dict[str, Tensor]:
    """Number the weights in the order of their use, so that equal modules give equal files."""
    tensors: dict[str, Tensor] = {}
    steps: list[object] = []
    known: dict[fx.Node, Any] = {}

    def attribute(node: fx.Node) -> Any:
        return operator.attrgetter(str(node.target))(node.graph.owning_module)

    def plain(value: Any) -> Any:
        if isinstance(value, fx.Node):
            if value not in known:
                known[value], tensors[str(len(tensors))] = {"weight": len(tensors)}, attribute(value).detach()
            return known[value]
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
            return {"torch": str(value).removeprefix("torch.")}
        return {"device": 0} if isinstance(value, torch.device) else value

    def record(graph: fx.Graph, inputs: list[Any]) -> list[Any]:
        known.update(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
        for node in (node for node in graph.nodes if node.op.startswith("call")):
            name = getattr(node.target, "__name__", str(node.target))
            if name in BLOCKS:
                block, *arguments = node.args[BLOCKS[name] :]
                known[node] = record(attribute(block).graph, plain(arguments))
            elif not _only_checks(name, node):
                name = REPLACED.get(name, name)
                if not (operator_named(name) and (name in PYTHON_OPERATORS or str(node.target).startswith("aten."))):
                    raise ValueError(f"it uses {node.target}.")
                steps.append([name, plain(node.args), {key: plain(own) for key, own in node.kwargs.items()}])
                known[node] = {"step": len(steps)}
        return list(map(plain, tree_leaves(graph.output_node().args)))

    steps.append(["alias.default", record(traced.graph, [{"step": 0}]), {}])
    text = json.dumps({"fixed_batch": fixed_batch, "steps": steps})
    return tensors | {STEPS: torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)}


def _only_checks(name: str, node: fx.Node) -> bool:
    """Whether it is an assertion, or compares sizes for one."""
    return name.startswith(("_assert", "sym_constrain")) or isinstance(node.meta.get("val"), bool | torch.SymBool)


def _cause(error: Exception) -> str:
    return f"{(str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip('.')}."
