"""What can be seen of a node before anything is compiled."""

import operator
from collections.abc import Collection
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from lh.places import TYPE_NAMES
from lh.torch.attention import ATTENTION_OPS, arguments_of
from lh.torch.corrections import fault_in
from lh.torch.fused import FUSED_LAYERS

aten = torch.ops.aten
ELEMENT_TYPES = {getattr(torch, name) for name in TYPE_NAMES.values()} | {torch.uint8}
MOST_DIMENSIONS = 8

# These cost nothing in PyTorch, and fold into their readers in lh.
_VIEWS = {
    *(aten.view, aten._unsafe_view, aten.reshape, aten.squeeze, aten.unsqueeze, aten.expand),
    *(aten.permute, aten.transpose, aten.t, aten.alias, aten.detach),
    *(aten.slice, aten.select, aten.split, aten.split_with_sizes, aten.unbind),
}
_PRODUCTS = {aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten.convolution}
_UNINITIALIZED = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}


def value_of(node: Node) -> Any:
    return node.meta.get("val")


def family_of(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def is_item(node: Node) -> bool:
    """Whether it is one result of an op that has several."""
    return node.op == "call_function" and node.target is operator.getitem


def with_items(node: Node) -> list[Node]:
    return [node, *filter(is_item, node.users)]


def writes(node: Node) -> bool:
    return hasattr(node.target, "_schema") and bool(node.target._schema.is_mutable)


def products_in(node: Node) -> int:
    return 4 if node.target in FUSED_LAYERS else family_of(node) in _PRODUCTS


def is_view(node: Node) -> bool:
    return is_view(node.args[0]) if is_item(node) else family_of(node) in _VIEWS


def tensors_of(node: Node) -> list[Any]:
    return [leaf for leaf in tree_leaves(value_of(node)) if isinstance(leaf, torch.Tensor)]


def formula_of(size: Any) -> Any:
    """A SymPy expression where it is dynamic, and else a number."""
    if not isinstance(size, torch.SymInt):
        return size
    return size.node.expr if size.node.expr.free_symbols else int(size.node.expr)


def is_empty(node: Node) -> bool:
    """Whether its results never have an element, as when they are numbers."""
    return all(formula_of(tensor.numel()) == 0 for tensor in tensors_of(node))


def _is_known(size: Any, symbols: Collection[Any]) -> bool:
    return all(symbol in symbols for symbol in getattr(formula_of(size), "free_symbols", ()))


def _slices_by_size(node: Node) -> bool:
    """Such as table[:n]. It is legal only for some values of n, and a kernel is compiled for all."""
    if family_of(node) not in (aten.slice, aten.select, aten.split, aten.split_with_sizes):
        return False
    source = value_of(node.args[0]).shape
    changes = any(list(map(formula_of, part.shape)) != list(map(formula_of, source)) for part in tensors_of(node))
    return changes and any(not isinstance(formula_of(value_of(each)), int) for each in node.all_input_nodes[1:])


def _obstacle_in_op(node: Node) -> str | None:
    op = node.target
    if getattr(op, "namespace", None) not in ("aten", "prims"):
        return "it is not one of PyTorch's own ops"
    if writes(node):
        return "it writes into a tensor"
    if family_of(node) in ATTENTION_OPS:
        dropout = arguments_of(op, node.args, node.kwargs).get("dropout_p")
        if dropout or any(user.args[1] != 0 and user.users for user in node.users):
            return "it has dropout, or keeps results for a backward pass"
    elif torch.Tag.nondeterministic_seeded in op.tags:
        return "it draws from PyTorch's random numbers"
    if fault := fault_in(node):
        return fault
    if family_of(node) in _UNINITIALIZED:
        return "it only allocates"
    if op.is_view and not is_view(node) or _slices_by_size(node):
        return "it is a view, which costs nothing there"
    return None


def obstacle_of(node: Node, symbols: Collection[Any], devices: Collection[str]) -> str | None:
    """Why a call must stay with PyTorch; None if it may be tried. `symbols` are the sizes of the graph's inputs."""
    if is_item(node):
        return obstacle_of(node.args[0], symbols, devices)
    if obstacle := _obstacle_in_op(node):
        return obstacle
    results = tensors_of(node)[:1] if family_of(node) in ATTENTION_OPS else tensors_of(node)
    if not results:
        return "its result is no tensor"
    if results[0].device.type not in devices:
        return f"it is on the device '{results[0].device}'"
    if is_empty(node):
        return "its result is empty"
    tensors = list(results)
    for source in node.all_input_nodes:
        value = value_of(source)
        if isinstance(value, torch.Tensor):
            tensors.append(value)
        elif not isinstance(value, int | torch.SymInt) or not _is_known(value, symbols):
            return "it takes a number that is known only as the graph runs"
    for tensor in tensors:
        if tensor.dtype not in ELEMENT_TYPES:
            return f"lh has no {tensor.dtype}"
        if tensor.layout != torch.strided or tensor.dim() > MOST_DIMENSIONS:
            return f"a tensor is sparse, or has over {MOST_DIMENSIONS} dimensions"
        if not all(_is_known(size, symbols) for size in tensor.shape):
            return "a size depends on data"
        if tensor.device != results[0].device:
            return "it moves data between devices"
    return None
