"""From a model to a sweep."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from lh import tool
from lh._native import Error
from lh.torch import linalg
from lh.torch.computation import Computation, Sizes
from lh.torch.graphs import constants_of
from lh.torch.kernels import KernelWorkload, heaviest_first
from lh.torch.plan import Plan, Refusal


def _require_cut(computation: Computation, sizes: Sizes, _: Any) -> None:
    try:
        facts = json.loads(
            tool.call("inspect", linalg.workload_of(computation, sizes, dynamic=False)["mlir"], "--json")
        )
    except Error as error:
        raise Refusal(str(error)) from None
    if facts["obstacle"]:
        raise Refusal(facts["obstacle"])


def segments_of(
    model: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[tuple[Computation, Sizes]]:
    """What lh would be given in this call. PyTorch runs it."""
    found: list[tuple[Computation, Sizes]] = []

    def collect(module: GraphModule, _: list[Any]) -> Any:
        plan = Plan(module.graph, constants_of(module), ("cpu", "cuda", "xpu", "meta"), _require_cut)
        found.extend((piece.extraction.computation, piece.sizes) for piece in plan.pieces.values())
        module.recompile()
        return make_boxed_func(module.forward)

    # Every call has a back end of its own, which PyTorch counts as compiling the model again.
    with torch.no_grad(), torch._dynamo.config.patch(recompile_limit=256):
        torch.compile(model, backend=aot_autograd(fw_compiler=collect), dynamic=False)(*args, **kwargs)
    return found


def _name_of(number: int, kernel: KernelWorkload) -> str:
    return f"{number:02}-{kernel.kind}-{'x'.join(str(size) for size in kernel.sizes.values())}"


def write_workloads(
    model: Callable[..., Any],
    args: Sequence[Any],
    folder: tool.StrPath,
    *,
    kwargs: Mapping[str, Any] | None = None,
    schedule: tool.StrPath = "xegpu",
) -> Path:
    """Writes each kernel of `model(*args, **kwargs)` as MLIR, and a config with a case for each, the heaviest first.

    Returns the config's path. The model may be on the meta device, without weights.
    """
    config = Path(folder) / "kernels.yaml"
    if config.exists():
        raise Error(f"{config}: this file exists, and would be lost; name another folder")
    kernels = heaviest_first(segments_of(model, (args,) if isinstance(args, torch.Tensor) else args, kwargs or {}))
    if not kernels:
        raise Error("this call has nothing that lh can take")
    config.parent.mkdir(parents=True, exist_ok=True)
    whole = sum(kernel.cost for kernel in kernels)
    lines = [
        "# A model's kernels, the heaviest first.",
        "version: 1",
        f"schedule: {json.dumps(tool.plain(schedule))}",
        "cases:",
    ]
    for number, kernel in enumerate(kernels):
        name = _name_of(number, kernel)
        (config.parent / f"{name}.mlir").write_text(kernel.text)
        lines.append(f"  - name: {name} # {kernel.calls} call(s), about {kernel.cost / whole:.0%} of the work")
        lines.append(f"    workload: {{mlir: {name}.mlir, constant: [{', '.join(kernel.constant)}]}}")
    config.write_text("\n".join(lines) + "\n")
    return config
