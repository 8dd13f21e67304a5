"""A piece of a PyTorch graph without its names, so that a model's equal layers are equal here too."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
import torch
from torch.fx.node import map_aggregate

aten = torch.ops.aten
Sizes = Mapping[str, int]


@dataclass(frozen=True)
class Value:
    """An input, or the result of a step. The inputs are numbered first."""

    number: int


@dataclass(frozen=True)
class Input:
    shape: tuple[Any, ...]
    """Each size is a number or a SymPy expression in the keys."""
    dtype: Any
    constant: bool = False


@dataclass(frozen=True)
class Step:
    op: Any
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]


def size_at(size: Any, sizes: Sizes) -> int:
    return int(sympy.sympify(size).xreplace({sympy.Symbol(key): sympy.Integer(n) for key, n in sizes.items()}))


@dataclass(frozen=True)
class Computation:
    """All tensors are dense and row-major where they go in and come out."""

    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Value, ...]
    keys: tuple[str, ...]
    """The sizes that differ between calls. Each is a dimension of an input."""
    formulas: tuple[Any, ...]
    """The sizes and numbers in it that depend on the keys."""

    @cached_property
    def text(self) -> str:
        steps = [(str(step.op), step.args, dict(step.kwargs)) for step in self.steps]
        return repr((self.inputs, steps, self.outputs))

    def sizes_of(self, tensors: Sequence[Any]) -> dict[str, int]:
        found: dict[str, int] = {}
        for declared, tensor in zip(self.inputs, tensors):
            found |= {str(size): actual for size, actual in zip(declared.shape, tensor.shape)}
        return {key: found[key] for key in self.keys}

    def run(self, tensors: Sequence[Any], sizes: Sizes, instead: Mapping[Any, Callable[..., Any]]) -> tuple[Any, ...]:
        """In PyTorch, on the tensors' device. `instead` replaces some ops."""
        values = list(tensors)

        def argument(value: Any) -> Any:
            if isinstance(value, Value):
                return values[value.number]
            if isinstance(value, torch.device):
                return tensors[0].device
            return size_at(value, sizes) if isinstance(value, sympy.Expr) else value

        for step in self.steps:
            # The strides are not those that the graph was traced with.
            op = aten.reshape.default if step.op in (aten.view.default, aten._unsafe_view.default) else step.op
            args, kwargs = map_aggregate((step.args, step.kwargs), argument)
            values.append(instead.get(op, op)(*args, **kwargs))
        return tuple(values[output.number] for output in self.outputs)


def name_of(op: Any) -> str:
    if op is operator.getitem:
        return "getitem"
    return str(op) if hasattr(op, "_schema") else op.__name__
