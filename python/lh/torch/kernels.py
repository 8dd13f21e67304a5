"""The kernels that a computation is cut into, each as a workload of its own."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from lh import cache, tool
from lh.torch import linalg
from lh.torch.computation import Computation, Sizes


@dataclass
class KernelWorkload:
    kind: str
    sizes: dict[str, int]
    product: dict[str, Any] | None
    """Of a contraction, its keys as those of `matmul`."""
    text: str
    constant: list[str]
    cost: float
    """Of all its calls; it only orders kernels."""
    calls: int = 1

    def workload(self) -> dict[str, Any]:
        return {"mlir": cache.file_of(self.text, ".mlir"), "constant": self.constant}


def _kernels_of(computation: Computation, sizes: Sizes) -> list[KernelWorkload]:
    # About what a processor computes while it reads one element.
    operations_per_element = 16
    whole = linalg.workload_of(computation, sizes, dynamic=False)
    kernels = []
    for each in json.loads(tool.call("inspect", whole["mlir"], "--json"))["kernel_list"]:
        if each["form"] not in (None, "gated"):
            continue  # its text has a view, which is no payload
        constant = [f"arg{i}" for i, name in enumerate(each["inputs"]) if name in whole["constant"]]
        tensors = each["signature"]["inputs"] + each["signature"]["outputs"]
        cost = max(each["operations"], sum(math.prod(tensor["shape"]) for tensor in tensors) * operations_per_element)
        kernels.append(KernelWorkload(each["kind"], each["sizes"], each["product"], each["text"], constant, cost))
    return kernels


def heaviest_first(calls: Iterable[tuple[Computation, Sizes]]) -> list[KernelWorkload]:
    """Equal kernels count as one."""
    cuts: dict[str, list[KernelWorkload]] = {}
    found: dict[str, KernelWorkload] = {}
    for computation, sizes in calls:
        key = computation.text + repr(sizes)
        if key not in cuts:
            cuts[key] = _kernels_of(computation, sizes)
        for kernel in cuts[key]:
            total = found.setdefault(kernel.text, replace(kernel, cost=0, calls=0))
            total.cost += kernel.cost
            total.calls += 1
    return sorted(found.values(), key=lambda kernel: -kernel.cost)
