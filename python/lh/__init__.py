"""Compiles, runs and tunes kernels made with MLIR. `torch.compile(model, backend="lh")` needs no import."""

from lh._native import Error
from lh._native import version as __version__
from lh.commands import compile, gen, run
from lh.kernel import Declaration, Kernel, load
from lh.tool import PREFIX as prefix

__all__ = ["Declaration", "Error", "Kernel", "__version__", "compile", "gen", "load", "prefix", "run"]
