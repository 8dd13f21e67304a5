"""What stands in the compiled graph for a segment: a function of its weights, which gives a function of the rest."""

import functools
import time
import weakref
from collections.abc import Callable
from typing import Any

from lh._native import Error
from lh.kernel import Kernel
from lh.torch import report
from lh.torch.computation import Computation, Sizes

Tensors = tuple[Any, ...]
Call = Callable[[Tensors], Tensors]


def _timed(kernel: Kernel, inputs: Tensors) -> Tensors:
    start = time.perf_counter()
    results = kernel.results(inputs)
    for stopwatch in report.stopwatches:
        stopwatch.seconds += time.perf_counter() - start
    return results


class Bindings:
    """A kernel with each set of weights that it has met, since PyTorch gives one graph to all modules of a class."""

    def __init__(self, kernel: Kernel, orders: list[list[int]]) -> None:
        """`orders` has each weight's dimensions as they lie in memory."""
        self._kernel, self._orders = kernel, orders
        self._bound: dict[tuple[int, ...], tuple[list[tuple[int, int]], Kernel]] = {}

    def call_with(self, weights: Tensors) -> Call:
        kernel = self._bind(weights) if weights else self._kernel
        return functools.partial(_timed, kernel) if report.stopwatches else kernel.results

    def _bind(self, weights: Tensors) -> Kernel:
        """Again whenever one has been written or moved."""
        key = tuple(map(id, weights))
        state = [(tensor.data_ptr(), 0 if tensor.is_inference() else tensor._version) for tensor in weights]
        known = self._bound.get(key)
        if known and known[0] == state:
            return known[1]
        if not known:
            for tensor in weights:
                weakref.finalize(tensor, self._bound.pop, key, None).atexit = False
        # As views, so that they do not keep the weights themselves alive.
        kernel = self._kernel.bind(*(tensor.detach().permute(order) for tensor, order in zip(weights, self._orders)))
        self._bound[key] = (state, kernel)
        return kernel


class BindingsForEachSize:
    """For a computation that cannot be compiled with open sizes."""

    def __init__(
        self,
        computation: Computation,
        compile_at: Callable[[Sizes], Kernel],
        orders: list[list[int]],
        part: report.Part,
    ) -> None:
        self._computation, self._compile_at, self._orders, self._part = computation, compile_at, orders, part
        self._known: dict[tuple[int, ...], Bindings | None] = {}

    def call_with(self, weights: Tensors) -> Call:
        return functools.partial(self._call, weights)

    def _call(self, weights: Tensors, others: Tensors) -> Tensors:
        dense, rest = (tensor.permute(order) for tensor, order in zip(weights, self._orders)), iter(others)
        inputs = [next(dense if each.constant else rest) for each in self._computation.inputs]
        sizes = self._computation.sizes_of(inputs)
        key = tuple(sizes.values())
        if key not in self._known:
            try:
                self._known[key] = Bindings(self._compile_at(sizes), self._orders)
            except Error as error:
                self._known[key] = None
                self._part.note += f"; PyTorch runs it for the sizes {key}: {error}"
        if bindings := self._known[key]:
            return bindings.call_with(weights)(others)
        return tuple(result.contiguous() for result in self._computation.run(inputs, sizes, {}))
