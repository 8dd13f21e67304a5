"""Decides who runs each node of a graph. What lh takes is found by trying it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sympy
import torch
from torch.fx import Graph, Node, Proxy
from torch.fx.proxy import GraphAppendingTracer
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from lh._native import Error
from lh.torch.attention import guard_equal_sizes
from lh.torch.computation import Computation, Sizes
from lh.torch.segments import Extraction, Partition, Segment, example_of
from lh.torch.support import aten, family_of, formula_of, is_item, obstacle_of, value_of, with_items

Built = TypeVar("Built")


class Refusal(Error):
    """lh cannot take a computation, and may take others."""


def _symbols_of(graph: Graph) -> dict[Any, Node]:
    """A node for each dynamic size of the graph's inputs."""
    inputs = graph.find_nodes(op="placeholder")
    symbols = {formula_of(value_of(node)): node for node in inputs if isinstance(value_of(node), torch.SymInt)}
    for node in inputs:
        for dimension, size in enumerate(getattr(value_of(node), "shape", ())):
            if isinstance(formula_of(size), sympy.Symbol) and formula_of(size) not in symbols:
                with graph.inserting_after(inputs[-1]):
                    symbols[formula_of(size)] = graph.call_function(aten.sym_size.int, (node, dimension))
                symbols[formula_of(size)].meta["val"] = size
    return {
        symbol: node
        for symbol, node in symbols.items()
        if isinstance(symbol, sympy.Symbol) and value_of(node).node.hint is not None
    }


def _equalities_of(symbols: dict[Any, Node]) -> dict[Any, Any]:
    """Some sizes in terms of the others. PyTorch guards such as a + 1 == b + 1 on every call, and keeps both names."""
    equal: dict[Any, Any] = {}
    if not symbols:
        return equal
    shapes = value_of(next(iter(symbols.values()))).node.shape_env
    for guard in shapes.guards:
        if not isinstance(guard.expr, sympy.Eq):
            continue
        zero = sympy.expand(shapes.replace(guard.expr.lhs - guard.expr.rhs).xreplace(equal))
        for symbol in sorted(zero.free_symbols, key=str) if zero.free_symbols <= symbols.keys() else ():
            value = sympy.expand(symbol - zero * zero.coeff(symbol))
            is_sum = value.is_polynomial() and all(factor >= 0 for factor in value.as_coefficients_dict().values())
            if zero.coeff(symbol) in (1, -1) and is_sum and symbol not in value.free_symbols:
                equal = {known: formula.xreplace({symbol: value}) for known, formula in equal.items()} | {symbol: value}
                break
    return equal


def _compute_sizes_from(symbols: dict[Any, Node], graph: Graph) -> None:
    """Then no tensor has to leave a segment only to be measured."""
    tracer = GraphAppendingTracer(graph)
    known = {symbol: Proxy(node, tracer) for symbol, node in symbols.items()}
    for node in list(graph.nodes):
        if family_of(node) not in (aten.sym_size, aten.sym_numel) or node.args[0].op == "placeholder":
            continue
        formula = formula_of(value_of(node))
        if not isinstance(formula, int) and formula.free_symbols <= known.keys():
            with graph.inserting_before(node):
                size = sympy_interp(PythonReferenceAnalysis, known, formula).node
            size.meta["val"] = value_of(node)
            node.replace_all_uses_with(size)
            graph.erase_node(node)


@dataclass
class Piece(Generic[Built]):
    extraction: Extraction
    sizes: Sizes
    """In the call that was traced."""
    built: Built


class Plan(Generic[Built]):
    def __init__(
        self,
        graph: Graph,
        constants: Collection[Node],
        devices: Collection[str],
        build: Callable[[Computation, Sizes, Any], Built],
    ) -> None:
        """`build` is given a computation, its sizes and its device. It may raise `Refusal`."""
        self._constants, self._build = constants, build
        self._outcomes: dict[tuple[str, Any], Built | Refusal] = {}
        guard_equal_sizes(graph)
        self.symbols = _symbols_of(graph)
        self._equalities = _equalities_of(self.symbols)
        _compute_sizes_from(self.symbols, graph)
        graph.eliminate_dead_code(lambda node: node in self.symbols.values() or node.is_impure())
        obstacles = {
            node: obstacle_of(node, self.symbols, devices) for node in graph.nodes if node.op == "call_function"
        }
        self.obstacles = {node: obstacle for node, obstacle in obstacles.items() if obstacle}
        """Why each node that stays with PyTorch does."""
        self._taken = obstacles.keys() - self.obstacles.keys()
        self._starts: set[Node] = set()
        while True:
            partition = Partition(graph, self._taken, self._starts)
            tried = {segment: self._try(segment) for segment in partition.segments}
            self.pieces = {segment: piece for segment, piece in tried.items() if isinstance(piece, Piece)}
            if len(self.pieces) == len(tried):
                break
            for segment, outcome in tried.items():
                if isinstance(outcome, Refusal):
                    self._mend(segment, outcome)
        self.items = partition.items

    def _try(self, segment: Segment) -> "Piece[Built] | Refusal":
        extraction = Extraction(segment, self._taken, self._constants, self._equalities)
        sizes = extraction.example_sizes({symbol: example_of(value_of(node)) for symbol, node in self.symbols.items()})
        key = (extraction.computation.text, segment.device)
        if key not in self._outcomes:
            try:
                self._outcomes[key] = self._build(extraction.computation, sizes, segment.device)
            except Refusal as error:
                self._outcomes[key] = error
        outcome = self._outcomes[key]
        return outcome if isinstance(outcome, Refusal) else Piece(extraction, sizes, outcome)

    def _mend(self, segment: Segment, error: Refusal) -> None:
        """Gives PyTorch the ops that fail by themselves; if only their combination does, cuts it in two."""
        ops = [node for node in segment.nodes if not is_item(node)]
        culprits = self._culprits(ops, error)
        for node, cause in culprits.items():
            for member in with_items(node):
                self.obstacles[member] = str(cause)
                self._taken.remove(member)
        if not culprits:
            self._starts.add(ops[len(ops) // 2])

    def _culprits(self, ops: list[Node], error: Refusal) -> dict[Node, Refusal]:
        if len(ops) == 1:
            return {ops[0]: error}
        found: dict[Node, Refusal] = {}
        for half in (ops[: len(ops) // 2], ops[len(ops) // 2 :]):
            outcome = self._try(Segment([member for node in half for member in with_items(node)]))
            if isinstance(outcome, Refusal):
                found |= self._culprits(half, outcome)
        return found
