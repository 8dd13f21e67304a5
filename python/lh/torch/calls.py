"""What stands in the compiled graph for a segment."""

import time
import weakref
from collections.abc import Callable
from typing import Any

from lh._native import Error
from lh.kernel import Kernel
from lh.torch import report
from lh.torch.computation import Computation, Sizes

Tensors = tuple[Any, ...]


class KernelCall:
    """Takes a computation's constant inputs, and its others."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        # By the weights' identities, since PyTorch gives one graph to all modules of a class.
        self._bound: dict[tuple[int, ...], tuple[list[tuple[int, int]], Kernel]] = {}

    def __call__(self, constants: Tensors, others: Tensors, orders: tuple[Any, ...]) -> Tensors:
        kernel = self._bind(constants, orders) if constants else self._kernel
        if not report.stopwatches:
            return kernel.results(others)
        start = time.perf_counter()
        results = kernel.results(others)
        for stopwatch in report.stopwatches:
            stopwatch.seconds += time.perf_counter() - start
        return results

    def _bind(self, constants: Tensors, orders: tuple[Any, ...]) -> Kernel:
        """Again whenever a weight has been written or moved."""
        key = tuple(map(id, constants))
        state = [(tensor.data_ptr(), 0 if tensor.is_inference() else tensor._version) for tensor in constants]
        known = self._bound.get(key)
        if known and known[0] == state:
            return known[1]
        if not known:
            for tensor in constants:
                weakref.finalize(tensor, self._bound.pop, key, None).atexit = False
        # As views, so that they do not keep the weights themselves alive.
        kernel = self._kernel.bind(*(tensor.detach().permute(order) for tensor, order in zip(constants, orders)))
        self._bound[key] = (state, kernel)
        return kernel


class CallForEachSize:
    """For a computation that cannot be compiled with open sizes."""

    def __init__(self, computation: Computation, compile_at: Callable[[Sizes], Kernel], part: report.Part) -> None:
        self._computation, self._compile_at, self._part = computation, compile_at, part
        self._calls: dict[tuple[int, ...], KernelCall | None] = {}

    def __call__(self, constants: Tensors, others: Tensors, orders: tuple[Any, ...]) -> Tensors:
        weights, rest = (tensor.permute(order) for tensor, order in zip(constants, orders)), iter(others)
        inputs = [next(weights if each.constant else rest) for each in self._computation.inputs]
        sizes = self._computation.sizes_of(inputs)
        key = tuple(sizes.values())
        if key not in self._calls:
            try:
                self._calls[key] = KernelCall(self._compile_at(sizes))
            except Error as error:
                self._calls[key] = None
                self._part.note += f"; PyTorch runs it for the sizes {key}: {error}"
        if call := self._calls[key]:
            return call(constants, others, orders)
        return tuple(result.contiguous() for result in self._computation.run(inputs, sizes, {}))
