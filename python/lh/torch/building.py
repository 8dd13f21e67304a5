"""A segment's kernel, under the user's options."""

from dataclasses import dataclass
from typing import Any

from lh import commands
from lh._native import Error
from lh.kernel import Kernel
from lh.places import torch_place
from lh.torch import linalg, tuning
from lh.torch.computation import Computation, Sizes
from lh.torch.plan import Refusal

SCHEDULES = {"cpu": "cpu", "cuda": "cuda", "amd": "amdgpu"}


@dataclass(frozen=True)
class Options:
    """What `torch.compile` takes as `options`."""

    schedule: str | None = None
    """By default that of the tensors' device."""
    device: str = "auto"
    """Where a GPU's schedule runs, for a model that is on the CPU."""
    tune: float = 0
    """The seconds to spend on each graph's heaviest kernels."""
    verbose: bool = False
    """Prints each graph's report."""

    def schedule_for(self, device: Any) -> str:
        return self.schedule or SCHEDULES[torch_place(device).target]


@dataclass
class Compiled:
    kernel: Kernel
    """Unless `note` says why not, it takes any sizes."""
    note: str = ""


def compile_segment(computation: Computation, sizes: Sizes, device: Any, options: Options, dynamic: bool) -> Kernel:
    workload = linalg.workload_of(computation, sizes, dynamic)
    return commands.compile(workload, tuning.with_winners(options.schedule_for(device)), device=options.device)


def build(computation: Computation, sizes: Sizes, device: Any, options: Options) -> Compiled:
    note = ""
    for dynamic in (True, False) if computation.keys else (False,):
        try:
            return Compiled(compile_segment(computation, sizes, device, options, dynamic), note)
        except Error as error:
            cause = str(error)
        # A fault that any workload would meet, such as a wrong schedule, must not hand the model to PyTorch.
        commands.compile("softmax", options.schedule_for(device), rows=1, columns=1)
        note = f"compiled for each size: {cause}"
    raise Refusal(cause)
