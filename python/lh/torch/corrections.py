"""Ops for which torch-mlir's own lowering gives another answer than PyTorch does."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

aten = torch.ops.aten
_ADAPTIVE_MAXIMA = {aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default}


def _gelu(x: Any, approximate: str = "none") -> Any:
    """Its constant for the form with tanh is wrong from the fourth digit on."""
    if approximate == "none":
        return aten.gelu(x)
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    inner = math.sqrt(2 / math.pi) * (wide + 0.044715 * wide * wide * wide)
    return (0.5 * wide * (1 + inner.tanh())).to(x.dtype)


def _keeping_nan(op: Any) -> Callable[..., Any]:
    """It lowers these to a comparison and a choice, which turn a NaN into a number."""

    def corrected(*args: Any, **kwargs: Any) -> Any:
        result = op(*args, **kwargs)
        for operand in (*args, *kwargs.values()):
            if isinstance(operand, torch.Tensor) and operand.is_floating_point():
                result = torch.where(operand.isnan(), operand.to(result.dtype), result)
        return result

    return corrected


_EXTREMES = (
    *(aten.maximum.default, aten.minimum.default, aten.hardtanh.default, aten.relu6.default, aten.hardsigmoid.default),
    *(aten.clamp.default, aten.clamp_min.default, aten.clamp_max.default),
    *(aten.clamp.Tensor, aten.clamp_min.Tensor, aten.clamp_max.Tensor),
)
CORRECTIONS: dict[Any, Callable[..., Any]] = {aten.gelu.default: _gelu} | {op: _keeping_nan(op) for op in _EXTREMES}


def _has_uneven_windows(node: Node) -> bool:
    if node.target not in _ADAPTIVE_MAXIMA:
        return False
    source, counts = node.args
    sides = source.meta["val"].shape[-len(counts) :]
    return any(not isinstance(side % count, int) or side % count != 0 for side, count in zip(sides, counts))


def _widens_bytes(node: Node) -> bool:
    def has_bytes(each: Node) -> bool:
        return getattr(each.meta.get("val"), "dtype", None) is torch.uint8

    result = getattr(node.meta.get("val"), "dtype", torch.uint8)
    is_wider = result not in (torch.uint8, torch.bool) and node.target is not aten._to_copy.default
    return is_wider and any(map(has_bytes, node.all_input_nodes))


def fault_in(node: Node) -> str | None:
    """What torch-mlir would get wrong in an op that has no correction."""
    if _has_uneven_windows(node):
        return "torch-mlir would give all its windows one size"
    if _widens_bytes(node):
        return "torch-mlir may take its unsigned bytes as signed"
    return None
