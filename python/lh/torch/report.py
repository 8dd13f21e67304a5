"""What went where, and why."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Part:
    """A segment that lh runs, or one op that PyTorch does."""

    runner: str
    """ "lh" or "pytorch"."""
    module: str
    ops: list[str]
    note: str = ""
    """Why PyTorch runs it; or of a segment, what else there is to know."""
    kernels: list[dict[str, Any]] = field(default_factory=list)
    """Each with its `kind`, `sizes` and `params`, at the sizes of the first call."""
    bundle: str = ""

    def __str__(self) -> str:
        if self.runner == "pytorch":
            return f"{self.ops[0]}: {self.note}"
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(each["kind"] for each in self.kernels).items())
        return f"{len(self.ops)} op(s) in {len(self.kernels)} kernel(s): {kinds}{'; ' if self.note else ''}{self.note}"


@dataclass
class Report:
    """Of one graph. PyTorch makes another after a graph break, and when it traces again."""

    parts: list[Part] = field(default_factory=list)
    seconds: float = 0
    """That compiling took."""

    def __str__(self) -> str:
        ours = sum(len(part.ops) for part in self.parts if part.runner == "lh")
        lines = [
            f"{ours} of {sum(len(part.ops) for part in self.parts)} op(s) run in lh; compiled in {self.seconds:.1f} s"
        ]
        width = max((len(part.module) for part in self.parts), default=0)
        return "\n".join(lines + [f"  {part.runner:7}  {part.module:{width}}  {part}" for part in self.parts])


reports: list[Report] = []
"""One for each graph that the back end has compiled in this process."""


def explain() -> str:
    """All of `reports` as text."""
    return "\n".join(f"graph {number}: {report}" for number, report in enumerate(reports))


@dataclass(eq=False)
class Stopwatch:
    seconds: float = 0


stopwatches: list[Stopwatch] = []


@contextlib.contextmanager
def time_in_kernels() -> Iterator[Stopwatch]:
    """Adds up the wall time of the calls of lh's kernels. On a GPU that is only the time to launch them."""
    stopwatch = Stopwatch()
    stopwatches.append(stopwatch)
    try:
        yield stopwatch
    finally:
        stopwatches.remove(stopwatch)
