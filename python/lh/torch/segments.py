"""Cuts a graph into segments for lh, and the nodes between them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from lh.torch.computation import Computation, Input, Step, Value
from lh.torch.support import aten, formula_of, is_item, is_view, products_in, tensors_of, value_of, with_items, writes


def example_of(size: Any) -> int:
    """Its value in the call that was traced. Unlike int(), this adds no guard."""
    return int(size.node.hint) if isinstance(size, torch.SymInt) else int(size)


def memory_order(tensor: Any) -> list[int]:
    """Its dimensions from the outermost in memory. Those of size 1 stay where they are."""
    order = list(range(tensor.dim()))
    places = [i for i in order if example_of(tensor.shape[i]) != 1]
    strides = [example_of(stride) for stride in tensor.stride()]
    if all(strides[i] for i in places):
        for place, dimension in zip(places, sorted(places, key=lambda i: -strides[i])):
            order[place] = dimension
    return order


def inverse(order: list[int]) -> list[int]:
    return [order.index(i) for i in range(len(order))]


def modules_of(node: Node) -> list[str]:
    """The paths of the modules that it is in, such as model.layers.0, from the outermost."""
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
    inner = [re.sub(r"getattr|_modules|[LG]\[('args'\]\[\d+|'\w+')\]", "", path) for path in paths]
    return [".".join(re.findall(r"\w+", path)) for path in inner]


@dataclass(eq=False)
class Segment:
    """Nodes that compute, in their order. Views are no members: each segment repeats those that it reads through."""

    nodes: list[Node] = field(default_factory=list)

    @property
    def device(self) -> Any:
        return tensors_of(self.nodes[0])[0].device


class Partition:
    def __init__(self, graph: Graph, taken: Collection[Node], starts: Collection[Node] = ()) -> None:
        """`taken` are the nodes for lh, views included. A new segment begins at each of `starts`."""
        self.taken = taken
        self.items: list[Node | Segment] = []
        self._open = Segment()
        # What depends on the open segment: its members, and views that must wait for it.
        self._dependent: dict[Node, None] = {}
        layers, layer = _layers_of(graph), None
        for node in graph.nodes:
            depends = any(source in self._dependent for source in node.all_input_nodes)
            if node in taken and not is_view(node):
                if is_item(node):  # which has joined with its op
                    continue
                moves = self._open.nodes and self._open.device != tensors_of(node)[0].device
                if moves or node in starts or layers.get(node, layer) != layer:
                    self._close()
                layer = layers.get(node, layer)
                self._open.nodes += with_items(node)
                self._dependent |= dict.fromkeys(with_items(node))
            elif depends and node in taken:
                self._dependent[node] = None
            else:
                if depends or node.op == "output" or writes(node):
                    self._close()
                self.items.append(node)

    @property
    def segments(self) -> list[Segment]:
        return [item for item in self.items if isinstance(item, Segment)]

    def _close(self) -> None:
        if self._open.nodes:
            self.items += [self._open, *filter(is_view, self._dependent)]
        self._open, self._dependent = Segment(), {}


def _layers_of(graph: Graph) -> dict[Node, str]:
    """A layer is a module in a list, with several products. Each is a segment, so equal ones are compiled once."""
    numbered = {node: [path for path in modules_of(node) if re.search(r"(^|\.)\d+$", path)] for node in graph.nodes}
    products = Counter(paths[0] for node, paths in numbered.items() if paths for _ in range(products_in(node)))
    return {
        node: paths[0] if paths and products[paths[0]] > 1 else ""
        for node, paths in numbered.items()
        if "nn_module_stack" in node.meta
    }


class Extraction:
    """A segment as a `Computation`, and how that is wired into the graph."""

    def __init__(
        self, segment: Segment, taken: Collection[Node], constants: Collection[Node], equalities: Mapping[Any, Any]
    ) -> None:
        self._members, self._taken, self._equalities = set(segment.nodes), taken, equalities
        self._inner: dict[Node, None] = {}
        self._symbols: dict[Any, Any] = {}
        self._formulas: dict[Any, None] = {}
        self.sources: list[Node] = []
        for node in segment.nodes:
            self._include(node)
        self.results = [
            node for node in segment.nodes if isinstance(value_of(node), torch.Tensor) and self._leaves(node)
        ]

        inputs = [self._declare(source, source in constants) for source in self.sources]
        for node in self._inner:
            for value in (*(size for tensor in tensors_of(node) for size in tensor.shape), *self._numbers_of(node)):
                self._formula(value)
        dimensions = {size for each in inputs if not each.constant for size in each.shape}
        self.carried: list[Any] = [symbol for symbol, key in self._symbols.items() if key not in dimensions]
        """The sizes that no input has as a dimension. Each is passed as that of a tensor without elements."""
        if all(each.constant for each in inputs) and not self.carried:
            self.carried.append(1)  # which says where the call is
        inputs += [Input((self._symbols.get(size, size), 0), torch.int8) for size in self.carried]

        self._steps: list[Step] = []
        self._first_step = len(inputs)
        outputs = self._add_steps()
        keys = tuple(key.name for key in self._symbols.values())
        self.computation = Computation(tuple(inputs), tuple(self._steps), outputs, keys, tuple(self._formulas))

    def example_sizes(self, examples: Mapping[Any, int]) -> dict[str, int]:
        return {key.name: examples[symbol] for symbol, key in self._symbols.items()}

    def _include(self, node: Node) -> None:
        if node in self._inner or node in self.sources or not tensors_of(node):
            return
        if node not in self._members and not (node in self._taken and is_view(node)):
            self.sources.append(node)
            return
        for source in node.all_input_nodes:
            self._include(source)
        self._inner[node] = None

    def _leaves(self, node: Node) -> bool:
        """Whether anything but this segment reads it, perhaps through views."""
        return any(
            self._leaves(user) if user in self._taken and is_view(user) else user not in self._members
            for user in node.users
        )

    @staticmethod
    def _numbers_of(node: Node) -> list[Any]:
        return [value_of(source) for source in node.all_input_nodes if not tensors_of(source)]

    def _formula(self, size: Any) -> Any:
        formula = sympy.sympify(formula_of(size)).xreplace(self._equalities)
        if not formula.free_symbols:
            return int(formula)
        for symbol in sorted(formula.free_symbols, key=str):
            self._symbols.setdefault(symbol, sympy.Symbol(f"size{len(self._symbols)}"))
        formula = formula.xreplace(self._symbols)
        self._formulas[formula] = None
        return formula

    def _declare(self, source: Node, constant: bool) -> Input:
        tensor = value_of(source)
        shape = tuple(self._formula(tensor.shape[i]) for i in memory_order(tensor))
        return Input(shape, tensor.dtype, constant and all(isinstance(size, int) for size in shape))

    def _step(self, op: Any, args: Any, kwargs: Any) -> Value:
        self._steps.append(Step(op, args, kwargs))
        return Value(self._first_step + len(self._steps) - 1)

    def _permuted(self, value: Value, order: list[int]) -> Value:
        return value if order == sorted(order) else self._step(aten.permute.default, (value, order), {})

    def _add_steps(self) -> tuple[Value, ...]:
        """Tensors cross the border as they lie in memory, so one with permuted strides is not copied."""
        values = {
            source: self._permuted(Value(number), inverse(memory_order(value_of(source))))
            for number, source in enumerate(self.sources)
        }
        for node in self._inner:
            args, kwargs = map_arg(
                (node.args, node.kwargs), lambda each: values.get(each) or self._formula(value_of(each))
            )
            values[node] = self._step(node.target, args, kwargs)
        return tuple(self._permuted(values[node], memory_order(value_of(node))) for node in self.results)
