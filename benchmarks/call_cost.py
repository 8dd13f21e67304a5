"""What a call costs over the bare launch, from C and from Python, on problems that take next to no time.

Usage: PYTHONPATH=build/python python3 benchmarks/call_cost.py build/bin/lh-call-cost [cpu|cuda]
"""

import argparse
import functools
import subprocess
import timeit
from typing import Any

import torch

import lh
from lh.places import TYPE_NAMES

SIZES = {"rows": 1, "m": 1}


def workloads_for(device: str) -> dict[str, dict[str, Any]]:
    dtype = "f32" if device == "cpu" else "bf16"
    softmax = {"use": "softmax", "rows": 1, "columns": 16, "dtype": dtype}
    product = {"sizes": [1, 16, 16], "dtypes": dtype, "post_ops": ["bias"]}
    return {
        "softmax": softmax,
        "softmax, dynamic rows": softmax | {"dynamic": ["rows"]},
        "matmul with bias": product,
        "matmul with bias, dynamic m": product | {"dynamic": ["m"]},
    }


def microseconds_of(kernel: lh.Kernel, inputs: list[Any]) -> float:
    """With the allocation of the result. A GPU's queue is emptied between the turns."""
    calls = 100
    wait = torch.cuda.synchronize if kernel.target != "cpu" else lambda: None
    return min(timeit.repeat(functools.partial(kernel, *inputs), wait, number=calls, repeat=200)) / calls * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="lh-call-cost, which ./dev test builds")
    parser.add_argument("device", nargs="?", default="cpu", choices=["cpu", "cuda"])
    arguments = parser.parse_args()
    for name, workload in workloads_for(arguments.device).items():
        kernel = lh.compile(workload, schedule=arguments.device)
        line = subprocess.run([arguments.program, kernel.folder], capture_output=True, text=True, check=True).stdout
        times = {key: float(value) for key, value in (word.split("=") for word in line.split())}
        tensors = [
            torch.zeros(
                [SIZES.get(str(size), size) for size in each.shape], dtype=getattr(torch, TYPE_NAMES[each.dtype])
            )
            for each in kernel.inputs
        ]
        callers = {"PyTorch": [tensor.to(arguments.device) for tensor in tensors]}
        if arguments.device == "cpu":
            callers["NumPy"] = [tensor.numpy() for tensor in tensors]
        costs = {"C": times["cost_us"]}
        costs |= {caller: microseconds_of(kernel, inputs) - times["bare_us"] for caller, inputs in callers.items()}
        more = ", ".join(f"{caller} {cost:.2f}" for caller, cost in costs.items())
        print(f"{name}: the bare launch takes {times['bare_us']:.2f} us; more from {more}")


if __name__ == "__main__":
    main()
