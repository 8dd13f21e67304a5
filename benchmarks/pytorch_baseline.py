"""Usage: pytorch_baseline.py eager|compiled|sdpa_cudnn

PyTorch as a baseline of lh, by the exchange that docs/reference/baselines.md describes. sdpa_cudnn is eager attention
that must go through cuDNN. On a GPU the calls are replayed from a graph, so that Python's time does not count.
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from pytorch_workloads import TYPES, program_of
from torch.nn.attention import SDPBackend, sdpa_kernel

Message = dict[str, Any]


def keep_freed_memory() -> None:
    """Or each call on the CPU would be timed with the page faults of its new result."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


class Baseline:
    def __init__(self, mode: str) -> None:
        self.mode = mode
        self.device = "cpu"
        self.function: Callable[..., torch.Tensor] = torch.clone
        self.copies: list[list[torch.Tensor]] = []
        # A result lives until its copy's next turn, so that it too goes to memory that has left the cache.
        self.results: dict[int, torch.Tensor] = {}
        self.graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self.turn = 0

    def start(self, request: Message) -> Message:
        if request["target"] not in ("cpu", "cuda"):
            raise ValueError(f"it runs on the CPU and on Hopper, not on {request['target']}")
        torch.set_num_threads(request["threads"])
        torch.set_grad_enabled(False)
        torch.backends.cudnn.benchmark = True
        if request["target"] == "cuda":
            self.device = "cuda"
            uuids = [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]
            torch.cuda.set_device([uuid.replace("-", "") for uuid in uuids].index(request["uuid"]))
            torch.cuda.set_stream(torch.cuda.Stream())
        return {"version": torch.__version__}

    def read(self, path: str, spec: Message) -> torch.Tensor:
        data = torch.from_file(path, size=Path(path).stat().st_size, dtype=torch.uint8)
        return data.view(TYPES[spec["dtype"]]).reshape(spec["shape"]).to(self.device)

    def load(self, request: Message) -> Message:
        if self.mode == "sdpa_cudnn" and request["workload"].get("use") != "attention":
            raise ValueError("it takes attention alone")
        self.copies, self.results, self.graphs = [], {}, {}
        inputs = {name: self.read(path, request["tensors"][name]) for name, path in request["inputs"].items()}
        function, arguments = program_of(request["workload"], inputs)
        self.function = torch.compile(function, dynamic=False) if self.mode == "compiled" else function
        self.copies = [[tensor.clone() for tensor in arguments] for _ in range(request["copies"])]
        self.turn = 0
        self.call(len(self.copies))
        if request["output"]:
            self.results[0].contiguous().flatten().view(torch.uint8).cpu().numpy().tofile(request["output"])
        return {}

    def call(self, count: int) -> None:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION) if self.mode == "sdpa_cudnn" else nullcontext():
            for _ in range(count):
                self.results.pop(self.turn, None)
                self.results[self.turn] = self.function(*self.copies[self.turn])
                self.turn = (self.turn + 1) % len(self.copies)

    def time_on_card(self, calls: int) -> float:
        if calls not in self.graphs:
            graph = self.graphs[calls] = torch.cuda.CUDAGraph()
            graph.capture_begin()
            self.call(calls)
            graph.capture_end()
            graph.replay()  # the first replay also uploads it
        # Every replay takes the same copies, so reading something larger pushes them out of the cache.
        if len(self.copies) > 1:
            cache_bytes = torch.cuda.get_device_properties().L2_cache_size
            torch.empty(cache_bytes, dtype=torch.float32, device="cuda").sum()
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        self.graphs[calls].replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop))

    def time(self, request: Message) -> Message:
        if self.device == "cuda":
            return {"time_ms": self.time_on_card(request["calls"])}
        self.call(request["warm_up"])
        start = time.perf_counter()
        self.call(request["calls"])
        return {"time_ms": 1e3 * (time.perf_counter() - start)}


def main() -> None:
    keep_freed_memory()
    torch._dynamo.config.recompile_limit = 10_000  # each shape is compiled by itself
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what PyTorch prints is no answer
    baseline = Baseline(sys.argv[1])
    actions = {"start": baseline.start, "load": baseline.load, "time": baseline.time}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = actions[request["request"]](request)
        except Exception as error:  # whatever it cannot compute, it declines
            answer = {"error": f"{type(error).__name__}: {error}"[:300]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
