"""A kernel clamps an index that is out of range. So the graph also asks whether one is, and fails as PyTorch would."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import has_side_effect, map_arg

from lh.torch.support import aten, formula_of, value_of


def _require_in_range(name: str, all_in_range: Any) -> None:
    message = f"an index of {name} is out of range"
    if all_in_range.device.type != "cpu":
        torch._assert_async(all_in_range, message)  # which does not wait for the device
    elif not all_in_range:
        raise IndexError(message)


has_side_effect(_require_in_range)


def _lookups_in(node: Node) -> list[tuple[int, Node]]:
    """Each dimension of the first argument that a tensor indexes, with that tensor."""
    if node.target is aten.embedding.default:
        return [(0, node.args[1])]
    if node.target in (aten.gather.default, aten.index_select.default) and value_of(node.args[0]).dim() > 0:
        return [(node.args[1], node.args[2])]
    if node.target is aten.index.Tensor:
        lookups = [(dimension, indices) for dimension, indices in enumerate(node.args[1]) if indices is not None]
        has_mask = any(value_of(indices).dtype in (torch.bool, torch.uint8) for _, indices in lookups)
        return [] if has_mask else lookups
    return []


def _add_test(node: Node, dimension: int, indices: Node) -> Node:
    def add(op: Any, *args: Any) -> Node:
        added = node.graph.call_function(op, args)
        added.meta["val"] = op(*map_arg(args, value_of))
        added.meta["nn_module_stack"] = node.meta.get("nn_module_stack", {})
        return added

    size = formula_of(value_of(node.args[0]).shape[dimension])
    with node.graph.inserting_before(node):
        end = size if isinstance(size, int) else add(aten.sym_size.int, node.args[0], dimension)
        start: Any = 0
        if node.target is aten.index.Tensor:
            start = -end if isinstance(end, int) else add(operator.neg, end)
        inside = add(aten.logical_and.default, add(aten.ge.Scalar, indices, start), add(aten.lt.Scalar, indices, end))
        return add(aten.all.default, inside)


def add_checks(graph: Graph) -> None:
    """The tests become part of the kernels, and their answers are read at the graph's end."""
    for node in list(graph.nodes):
        for dimension, indices in _lookups_in(node):
            answer = _add_test(node, dimension, indices)
            with graph.inserting_before(graph.output_node()):
                graph.call_function(_require_in_range, (str(node.target), answer))
