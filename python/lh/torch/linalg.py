"""A computation as linalg, through torch-mlir.

For dynamic sizes torch-mlir writes run-time broadcasts and reshapes, which hide a model's structure. So the
computation is lowered twice with static sizes, and the numbers that differ become formulas in a workload's keys.
"""

import contextlib
import functools
import importlib.metadata
import itertools
import json
import logging
import math
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sympy
import torch
from torch._guards import tracing
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.fx.experimental.proxy_tensor import make_fx

from lh import cache
from lh._native import Error
from lh.torch.attention import PLAIN_FORMS
from lh.torch.computation import Computation, Sizes, aten, size_at
from lh.torch.corrections import CORRECTIONS
from lh.torch.fused import FUSED_LAYERS

try:
    import torch_mlir._mlir_libs
    from torch_mlir import ir
    from torch_mlir.dialects import torch as torch_dialect
    from torch_mlir.extras.fx_decomp_util import get_decomposition_table
    from torch_mlir.extras.fx_importer import FxImporter
except ImportError as error:
    raise Error(f"the back end for PyTorch needs torch-mlir: pip install torch-mlir ({error})") from None

# As a program of its own it may crash, as it does on some ops that it lacks.
OPT = Path(torch_mlir._mlir_libs.__file__).parent / "torch-mlir-opt"
PIPELINE = (
    "builtin.module(torchdynamo-export-to-torch-backend-pipeline, torch-backend-to-linalg-on-tensors-backend-pipeline)"
)
# Primes, which no model has for a size.
STAND_INS = ((1013, 1123, 1231, 1367, 1483, 1607), (2027, 2339, 2657, 2963, 3301, 3613))
NUMBER = re.compile(r"(?:(?<=\dx)|(?<![\w%#^.\"]))(-?\d+(?:\.\d+(?:[eE][-+]?\d+)?)?)")


def _cat(tensors: list[Any], dim: int = 0) -> Any:
    """An empty cache is a vector without elements, whatever is appended to it."""
    kept = [tensor for tensor in tensors if tensor.numel() > 0]
    dtype = functools.reduce(torch.promote_types, (tensor.dtype for tensor in tensors))
    return aten.cat([tensor.to(dtype) for tensor in kept], dim) if len(kept) > 1 else kept[0].to(dtype)


def _imported(computation: Computation, sizes: Sizes) -> str:
    instead = PLAIN_FORMS | FUSED_LAYERS | CORRECTIONS
    instead |= {aten.cat.default: _cat, aten.lift_fresh_copy.default: aten.clone}
    # PyTorch is in the middle of tracing the whole graph.
    with tracing(None), unset_fake_temporarily(), torch.no_grad():
        with FakeTensorMode():
            tensors = [
                torch.empty([size_at(size, sizes) for size in each.shape], dtype=each.dtype)
                for each in computation.inputs
            ]
        trace = make_fx(lambda *inputs: computation.run(inputs, sizes, instead), get_decomposition_table(), "fake")
        graph = trace(*tensors).graph
        graph.eliminate_dead_code()
        context = ir.Context()
        torch_dialect.register_dialect(context)
        importer = FxImporter(context=context)
        importer.import_stateless_graph(graph)
    return str(importer.module)


@contextlib.contextmanager
def _silenced(name: str) -> Iterator[None]:
    """That logger prints the trace of an error before it is raised."""
    logger = logging.getLogger(name)
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def _lowered(computation: Computation, sizes: Sizes) -> str:
    try:
        with _silenced("torch._subclasses.fake_tensor"):
            text = _imported(computation, sizes)
    except Exception as error:  # neither library has a class for what it does not support
        raise Error(f"torch-mlir cannot import it: {str(error).strip().splitlines()[0]}") from None
    done = subprocess.run([OPT, f"--pass-pipeline={PIPELINE}"], input=text, capture_output=True, text=True)
    if done.returncode != 0:
        cause = re.search(r"error: (.*?)(: %.*)?$", done.stderr, re.MULTILINE)
        raise Error(f"torch-mlir cannot lower it: {cause[1][:200] if cause else 'it crashed'}")
    if found := re.search(r"\btm_tensor\.\w+", done.stdout):
        raise Error(f"torch-mlir makes a {found[0]} of it, which is no linalg")
    return done.stdout


def _candidates(formulas: tuple[Any, ...]) -> Iterator[Any]:
    """A reshape may have joined several dimensions."""
    factors = {formula.as_coeff_Mul()[1] for formula in formulas}
    factors |= {symbol for formula in formulas for symbol in formula.free_symbols}
    for count in (1, 2, 3):
        for chosen in itertools.combinations_with_replacement(sorted(factors, key=str), count):
            yield math.prod(chosen)


def _spelled(formula: Any) -> str:
    """In the expressions of a workload, which have no powers."""
    if formula.is_Pow:
        return " * ".join([_spelled(formula.base)] * int(formula.exp))
    if formula.is_Add or formula.is_Mul:
        return (
            "("
            + (" + " if formula.is_Add else " * ").join(
                map(_spelled, formula.as_ordered_terms() if formula.is_Add else formula.args)
            )
            + ")"
        )
    return f"(0 - {-formula})" if formula.is_negative else str(formula)


def _fill_constants(text: str) -> str:
    """MLIR has no dense constant of a dynamic shape."""
    constant = re.compile(r"%([\w.]+) = arith\.constant dense<([-+.\w]+)> : (tensor<.*\$.*x(\w+)>)")

    def fill(found: re.Match[str]) -> str:
        name, value, tensor, element = found.groups()
        scalar = value if element == "i1" else f"{value} : {element}"
        return (
            f"%value_{name} = arith.constant {scalar}\n    %empty_{name} = tensor.empty() : {tensor}\n"
            f"    %{name} = linalg.fill ins(%value_{name} : {element}) outs(%empty_{name} : {tensor}) -> {tensor}"
        )

    return constant.sub(fill, text)


def _template(computation: Computation) -> str:
    if len(computation.keys) > len(STAND_INS[0]) or not all(each.is_polynomial() for each in computation.formulas):
        raise Error("its sizes are not sums and products of a few of its inputs' sizes")
    samples = [dict(zip(computation.keys, primes)) for primes in STAND_INS]
    # MLIR names a constant after its value.
    texts = [_with_plain_names(_lowered(computation, sizes)) for sizes in samples]
    first, second = (NUMBER.split(text) for text in texts)
    if first[::2] != second[::2]:
        raise Error("torch-mlir lowers it differently for different sizes")
    candidates = [(each, *(size_at(each, sizes) for sizes in samples)) for each in _candidates(computation.formulas)]

    @functools.cache
    def hole(one: str, other: str) -> str:
        x, y = (sympy.Rational(number) for number in (one, other))
        for formula, at_first, at_second in candidates:
            factor = (y - x) / (at_second - at_first) if at_second != at_first else sympy.S.Half
            offset = x - factor * at_first
            if factor.is_Integer and offset.is_Integer and abs(offset) < min(STAND_INS[0]) / 2:
                return f"${{{'1.0 * ' if '.' in one else ''}{_spelled(factor * formula + offset)}}}"
        raise Error("a number in it depends on the sizes in a way that lh cannot follow")

    return _fill_constants("".join(one if one == other else hole(one, other) for one, other in zip(first, second)))


def _with_plain_names(text: str) -> str:
    names: dict[str, str] = {}
    return re.sub(r"%c-?\d[\w]*", lambda found: names.setdefault(found[0], f"%number{len(names)}"), text)


@functools.cache
def _versions() -> list[str]:
    sources = [cache.digest(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.py"))]
    return [torch.__version__, importlib.metadata.version("torch-mlir"), *sources]


def workload_of(computation: Computation, sizes: Sizes, dynamic: bool) -> dict[str, Any]:
    """The keys of a workload: one for any sizes, with these for its own, or for these alone. Raises `Error`."""
    dynamic = dynamic and bool(computation.keys)
    key = cache.digest([computation.text, None if dynamic else dict(sizes), _versions()])
    path = cache.folder("payloads") / f"{key}.mlir"
    if not path.exists():
        cache.write(path, _template(computation) if dynamic else _lowered(computation, sizes))
    constants = [f"arg{i}" for i, each in enumerate(computation.inputs) if each.constant]
    if not dynamic:
        return {"mlir": path, "constant": constants}
    definition = {"version": 1, "keys": dict(sizes), "payload": str(path)}
    return {"use": cache.file_of(json.dumps(definition), ".yaml"), "dynamic": list(sizes), "constant": constants}
