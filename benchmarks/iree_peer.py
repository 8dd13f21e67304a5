#!/usr/bin/env python3
"""IREE's kernels for AMD GPUs beside ours: the same figures of both, and IREE's code on our simulator.

Usage: iree_peer.py figures    the main loops at 4096 x 4096 x 4096, as a table
       lh sim -- iree_peer.py check    runs IREE's code objects, and compares with NumPy

It needs NumPy, and `lh` and `iree-compile` (iree-base-compiler 3.14) on the PATH.
"""

import ctypes
import itertools
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

CHIPS = ("gfx942", "gfx950")
FLOAT8 = {"gfx942": "f8E4M3FNUZ", "gfx950": "f8E4M3FN"}


@dataclass
class Problem:
    chip: str
    element: str
    sizes: tuple[int, int, int]
    transpose_b: bool
    dynamic: bool = False

    def payload(self) -> str:
        m, n, k = self.sizes
        rows = "?" if self.dynamic else m
        sums, zero = {"i8": ("i32", "0"), "f64": ("f64", "0.0")}.get(self.element, ("f32", "0.0"))
        a, out = f"tensor<{rows}x{k}x{self.element}>", f"tensor<{rows}x{n}x{sums}>"
        b = f"tensor<{n}x{k}x{self.element}>" if self.transpose_b else f"tensor<{k}x{n}x{self.element}>"
        return f"""func.func @matmul(%a: {a}, %b: {b}) -> {out} {{
          %first = arith.constant 0 : index
          %rows = tensor.dim %a, %first : {a}
          %zero = arith.constant {zero} : {sums}
          %blank = tensor.empty({"%rows" if self.dynamic else ""}) : {out}
          %zeros = linalg.fill ins(%zero : {sums}) outs(%blank : {out}) -> {out}
          %out = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
              affine_map<(i, j, k) -> ({"j, k" if self.transpose_b else "k, j"})>, affine_map<(i, j, k) -> (i, j)>]
              ins(%a, %b : {a}, {b}) outs(%zeros : {out}) -> {out}
          return %out : {out}
        }}"""


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def compile_with_iree(problem: Problem, ping_pong: bool) -> tuple[str, str, bytes]:
    """Returns the host's IR, the assembly and the code object."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "matmul.mlir").write_text(problem.payload())
        host = run("iree-compile", folder / "matmul.mlir", "--iree-opt-level=O3", "--iree-hal-target-device=hip",
                   f"--iree-rocm-target={problem.chip}", f"--iree-rocm-enable-tensor-ukernels={str(ping_pong).lower()}",
                   "--iree-rocm-specialize-dispatches", "--iree-input-demote-f64-to-f32=false",
                   "--compile-to=hal", "--mlir-elide-elementsattrs-if-larger=8",
                   f"--iree-hal-dump-executable-intermediates-to={folder}",
                   f"--iree-hal-dump-executable-binaries-to={folder}")
        return host, next(folder.glob("*.rocmasm")).read_text(), next(folder.glob("*.hsaco")).read_bytes()


def figures_of(problem: Problem, assembly: str | None = None) -> Any:
    """Of our kernel, or of the assembly that takes its place."""
    with tempfile.TemporaryDirectory() as name:
        workload = {"sizes": problem.sizes, "dtypes": [problem.element, "f32"], "transpose_b": problem.transpose_b,
                    "dynamic": ["m"] if problem.dynamic and not assembly else []}
        flags = ["--set", "schedule=amdgpu", "--set", f"arch={problem.chip}",
                 "--set", f"workload={json.dumps(workload)}"]
        if assembly:
            # IREE's LLVM is newer, and spells the target in another way.
            (Path(name) / "peer.s").write_text(re.sub(r".*(\.amdgcn_target|amdhsa\.target).*\n", "", assembly))
            flags += ["--from-stage", "isa", f"{name}/peer.s"]
        run("lh", "pack", *flags, "-o", f"{name}/bundle")
        kernel = json.loads((Path(name) / "bundle/manifest.json").read_text())["points"][0]["kernel"]
        return kernel["variants"]["many-rows"] if "variants" in kernel else kernel


def print_figures() -> None:
    print("| chip | type | b | m | instructions | IREE's least | LDS bytes | IREE's least | spill bytes |")
    print("|---|---|---|---|---:|---:|---:|---:|---:|")
    for chip, element, (transpose_b, dynamic) in itertools.product(
            CHIPS, ("f16", "bf16", "f8"), ((True, False), (True, True), (False, False))):
        problem = Problem(chip, FLOAT8[chip] if element == "f8" else element, (4096, 4096, 4096), transpose_b, dynamic)
        ours = figures_of(problem)
        assemblies = [compile_with_iree(problem, ping_pong)[1] for ping_pong in (False, True)]
        theirs = [figures_of(problem, assembly)["main_loop"] for assembly in assemblies]
        cells = [chip, element, "transposed" if transpose_b else "plain", "dynamic" if dynamic else "static"]
        for key in ("instructions_per_mflop", "lds_bytes_per_mflop"):
            cells += [ours["main_loop"][key], min(loop[key] for loop in theirs)]
        print("|", " | ".join(map(str, [*cells, ours["spill_bytes"]])), "|", flush=True)


def encoded(values: Any, element: str) -> Any:
    """The values are whole numbers from -2 to 2, which every type holds."""
    if element == "bf16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    if element in FLOAT8.values():
        one = 0x40 if element.endswith("UZ") else 0x38
        return np.array([0x88 + one, 0x80 + one, 0, one, 8 + one], np.uint8)[values + 2]
    return values.astype({"f16": np.float16, "f32": np.float32, "f64": np.float64, "i8": np.int8}[element])


def launch(code: bytes, kernel: str, groups: int, threads: int, arrays: list[Any], numbers: list[int]) -> None:
    """The last array is the result."""
    hip = ctypes.CDLL("libamdhip64.so")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(hip, name)(*arguments):
            sys.exit(f"{name} failed with status {status}")

    module, function, pointers = ctypes.c_void_p(), ctypes.c_void_p(), [ctypes.c_void_p() for _ in arrays]
    call("hipModuleLoadData", ctypes.byref(module), code)
    call("hipModuleGetFunction", ctypes.byref(function), module, kernel.encode())
    for pointer, array in zip(pointers, arrays, strict=True):
        call("hipMalloc", ctypes.byref(pointer), ctypes.c_size_t(array.nbytes))
        call("hipMemcpyHtoD", pointer, array.ctypes, ctypes.c_size_t(array.nbytes))
    values = [*pointers, *map(ctypes.c_int32, numbers)]
    arguments = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    call("hipModuleLaunchKernel", function, groups, 1, 1, threads, 1, 1, 0, None, arguments, None)
    call("hipMemcpyDtoH", arrays[-1].ctypes, pointers[-1], ctypes.c_size_t(arrays[-1].nbytes))
    for pointer in pointers:
        call("hipFree", pointer)


def check(problem: Problem, ping_pong: bool) -> bool:
    host, assembly, code = compile_with_iree(problem, ping_pong)
    m, n, k = problem.sizes
    kernel = re.findall(r"\.name: +(matmul\w+)", assembly)[0]
    threads = int(re.findall(r"\.max_flat_workgroup_size: +(\d+)", assembly)[0])
    # At a dynamic m, the first kernel is the one with tiles of 256 x 256.
    groups = m * n // 256**2 if problem.dynamic else int(re.findall(r"workgroups\(\[%c(\d+)", host)[0])
    draw = np.random.default_rng(1)
    a, b = draw.integers(-2, 3, (m, k)), draw.integers(-2, 3, (k, n))
    out = np.full((m, n), 77, {"i8": np.int32, "f64": np.float64}.get(problem.element, np.float32))
    operands = [encoded(np.ascontiguousarray(x), problem.element) for x in (a, b.T if problem.transpose_b else b)]
    launch(code, kernel, groups, threads, [*operands, out], [m, 0] if problem.dynamic else [])
    is_right = bool(np.array_equal(out, a.astype(np.float32) @ b.astype(np.float32)))
    special = sorted(set(re.findall(r"v_mfma\w+|ds_read\w+_tr_\w+|s_setprio|v_\w+_dpp", assembly)))
    print("right" if is_right else "WRONG", problem, *special, flush=True)
    return is_right


def check_all() -> bool:
    cases = []
    for chip in CHIPS:
        for element, transpose_b in itertools.product(("f16", "bf16", FLOAT8[chip], "i8", "f32", "f64"), (True, False)):
            cases.append((Problem(chip, element, (256, 384, 512), transpose_b), False))
        cases += [(Problem(chip, "f16", sizes, True), False) for sizes in ((1, 512, 1024), (77, 130, 200))]
        for element in ("f16", "bf16", FLOAT8[chip]):
            cases.append((Problem(chip, element, (2048, 4096, 512), True, dynamic=True), True))
    outcomes = [check(*case) for case in cases]
    return all(outcomes)


if __name__ == "__main__":
    if sys.argv[1:] == ["figures"]:
        print_figures()
    elif sys.argv[1:] == ["check"]:
        sys.exit(0 if check_all() else 1)
    else:
        sys.exit(__doc__)
