"""Puts a plan together as a graph that PyTorch can run."""

import operator
import os
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from lh.torch import report
from lh.torch.building import Compiled, Options, compile_segment
from lh.torch.calls import Bindings, BindingsForEachSize, Call
from lh.torch.computation import name_of
from lh.torch.plan import Plan
from lh.torch.segments import Segment, inverse, memory_order, modules_of
from lh.torch.support import is_empty, is_item, is_view, value_of


class Assembly:
    """The graph with a call in place of each segment, and its report."""

    def __init__(self, module: GraphModule, plan: Plan[Compiled], options: Options) -> None:
        self._plan, self._options = plan, options
        self._graph = Graph()
        self._copies: dict[Node, Node] = {}
        parts: dict[Node, report.Part] = {}
        inputs = module.graph.find_nodes(op="placeholder")
        self._copies |= {node: self._graph.node_copy(node) for node in inputs}
        self._last_input = self._copies[inputs[-1]] if inputs else None
        for item in plan.items:
            if item in self._copies:
                continue
            if isinstance(item, Segment):
                part = self._describe(item)
                parts[self._add_call(item, part)] = part
                continue
            self._copies[item] = self._graph.node_copy(item, self._copies.__getitem__)
            if item in plan.obstacles and not is_item(item) and not is_empty(item):
                parts[self._copies[item]] = report.Part(
                    "pytorch", _module_of([item]), [name_of(item.target)], plan.obstacles[item]
                )
        self._graph.eliminate_dead_code()
        self.module = GraphModule(module, self._graph)
        self.report = report.Report([parts[node] for node in self._graph.nodes if node in parts])

    def _describe(self, segment: Segment) -> report.Part:
        compiled = self._plan.pieces[segment].built
        ops = [name_of(node.target) for node in segment.nodes if not is_item(node) and not is_view(node)]
        kernel = compiled.kernel
        return report.Part(
            "lh", _module_of(segment.nodes), ops, compiled.note, kernel.record["kernels"], str(kernel.folder)
        )

    def _bindings_of(
        self, segment: Segment, orders: list[list[int]], part: report.Part
    ) -> Bindings | BindingsForEachSize:
        piece, device, options = self._plan.pieces[segment], segment.device, self._options
        if not piece.built.note:
            return Bindings(piece.built.kernel, orders)
        computation = piece.extraction.computation
        return BindingsForEachSize(
            computation, lambda sizes: compile_segment(computation, sizes, device, options, dynamic=False), orders, part
        )

    def _permuted(self, node: Node, order: list[int]) -> Node:
        return node if order == sorted(order) else self._graph.call_method("permute", (node, order))

    def _add_call(self, segment: Segment, part: report.Part) -> Node:
        piece = self._plan.pieces[segment]
        extraction, graph = piece.extraction, self._graph
        constants, orders, others = [], [], []
        for source, declared in zip(extraction.sources, extraction.computation.inputs):
            order = memory_order(value_of(source))
            if declared.constant:
                constants.append(self._copies[source])
                orders.append(order)
            else:
                others.append(self._permuted(self._copies[source], order))
        for size in extraction.carried:
            rows = self._copies[self._plan.symbols[size]] if size in self._plan.symbols else size
            others.append(
                graph.call_function(torch.empty, ((rows, 0),), {"dtype": torch.int8, "device": segment.device})
            )
        bindings = self._bindings_of(segment, orders, part)

        def lh_segment(*weights: Any) -> Call:
            return bindings.call_with(weights)

        # The weights are looked at first of all, while PyTorch's guards have just had them in the cache.
        with graph.inserting_after(self._last_input):
            ready = graph.call_function(lh_segment, tuple(constants))
        call = graph.call_method("__call__", (ready, tuple(others)))
        for number, node in enumerate(extraction.results):
            result = graph.call_function(operator.getitem, (call, number))
            if value_of(node).dtype == torch.uint8:  # which linalg does not tell from int8
                result = graph.call_method("view", (result, torch.uint8))
            self._copies[node] = self._permuted(result, inverse(memory_order(value_of(node))))
        for node in segment.nodes:
            self._copies.setdefault(node, call)  # only views that nothing needs read these
        return call


def _module_of(nodes: list[Node]) -> str:
    """The innermost that holds all those that are in any."""
    return "".join(os.path.commonprefix([modules_of(node) for node in nodes if modules_of(node)])[-1:])
