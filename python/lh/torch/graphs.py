"""What `torch.compile(model, backend="lh")` calls for each graph."""

import functools
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.source import LocalSource
from torch._guards import TracingContext
from torch.fx import GraphModule, Node

from lh._native import Error
from lh.torch import bounds, report, tuning
from lh.torch.assembly import Assembly
from lh.torch.building import Compiled, Options, build
from lh.torch.kernels import heaviest_first
from lh.torch.plan import Plan

log = logging.getLogger("lh")


def constants_of(module: GraphModule) -> set[Node]:
    """The parameters and buffers that the graph does not write."""
    facts = TracingContext.get().fw_metadata
    inputs = module.graph.find_nodes(op="placeholder")
    return {inputs[i] for i in facts.static_input_indices if i not in facts.mutated_inp_runtime_indices}


def _fix_settings(module: GraphModule) -> None:
    """With dynamic=True, even a float such as a norm's epsilon comes as a tensor on the host. Only an argument may."""
    for node in module.graph.find_nodes(op="call_method", target="item"):
        number, argument = node.meta.get("example_value"), node.args[0].meta.get("grapharg")
        if isinstance(number, torch.SymFloat) and number.node.hint is not None and argument:
            if not isinstance(argument.source, LocalSource):
                float(number)  # asking is what adds the guard


def _tune(plan: Plan[Compiled], options: Options) -> int:
    """On the device that has the graph's last segment."""
    if not plan.pieces:
        return 0
    device = list(plan.pieces)[-1].device
    pieces = [piece for segment, piece in plan.pieces.items() if segment.device == device]
    kernels = heaviest_first((piece.extraction.computation, piece.sizes) for piece in pieces)
    records = [record for piece in pieces for record in piece.built.kernel.record["kernels"]]
    selector = options.device if device.index is None else f"gpu:{device.index}"
    return tuning.tune(kernels, records, options.schedule_for(device), selector, options.tune)


def _compile_graph(module: GraphModule, constants: set[Node], options: Options) -> Callable[..., Any]:
    start = time.perf_counter()

    def plan() -> Plan[Compiled]:
        return Plan(module.graph, constants, ("cpu", "cuda"), functools.partial(build, options=options))

    bounds.add_checks(module.graph)
    planned = plan()
    if options.tune > 0 and _tune(planned, options):
        planned = plan()
    assembly = Assembly(module, planned, options)
    assembly.report.seconds = time.perf_counter() - start
    report.reports.append(assembly.report)
    log.info("%s", assembly.report)
    if options.verbose:
        print(f"lh: {assembly.report}")
    boxed: Callable[..., Any] = make_boxed_func(assembly.module.forward)
    return boxed


def backend(module: GraphModule, inputs: list[Any], options: Mapping[str, Any] | None = None, mode: str = "") -> Any:
    names = [each.name for each in fields(Options)]
    if unknown := [name for name in options or {} if name not in names]:
        raise Error(f"the back end has no option '{unknown[0]}'; it has {', '.join(names)}")
    if mode:
        raise Error(f"the back end has no mode '{mode}'; to tune for a minute, say options={{'tune': 60}}")
    chosen = Options(**(options or {}))
    _fix_settings(module)
    return aot_autograd(
        inference_compiler=lambda graph, _: _compile_graph(graph, constants_of(graph), chosen),
        # Where gradients are wanted, the weights are about to change.
        fw_compiler=lambda graph, _: _compile_graph(graph, set(), chosen),
        bw_compiler=lambda graph, _: make_boxed_func(graph.forward),
    )(module, inputs)
