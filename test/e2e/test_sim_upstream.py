"""MLIR's own integration tests for Xe pass under `lh sim`. LH_LLVM_SOURCE names a checkout of LLVM 22."""

import os
import re
import unittest
from pathlib import Path

from harness import OCLOC, TOOLS, LhTest, extended

MLIR = Path(os.environ.get("LH_LLVM_SOURCE", "")) / "mlir"
LLVM = Path("/usr/lib/llvm-22")
FOLDERS = ("Dialect/XeGPU", "Dialect/XeVM", "GPU/LevelZero")


@extended
@unittest.skipUnless("LH_LLVM_SOURCE" in os.environ, "needs LH_LLVM_SOURCE")
class Upstream(LhTest):
    def build_runtime(self):
        """Distributions do not ship MLIR's Level Zero runtime, which needs a current loader."""
        self.call("-std=c++17", "-shared", "-fPIC", MLIR / "lib/ExecutionEngine/LevelZeroRuntimeWrappers.cpp",
                  f"-I{LLVM}/include", "-I.", f"-L{LLVM}/lib", "-lLLVM", TOOLS / "opencl/lib/libze_loader.so.1",
                  "-o", "runtime.so", program="clang++-22")

    def test_all(self):
        (self.folder / "level_zero").symlink_to(TOOLS / "driver/root/usr/include/level_zero")
        self.build_runtime()
        # MLIR's runtime leaves the type of some structures unset, which the validation layer refuses.
        del self.env["ZE_ENABLE_VALIDATION_LAYER"]
        self.env["PATH"] = f"{LLVM}/bin:{OCLOC.parent}:{self.env['PATH']}"
        files = [file for folder in FOLDERS for file in sorted((MLIR / "test/Integration" / folder).rglob("*.mlir"))]
        self.assertGreaterEqual(len(files), 14)
        for file in files:
            command = "set -o pipefail; " + " ".join(re.findall(r"^// RUN: (.*?)\\?$", file.read_text(), re.M))
            command = command.replace("mlir-runner", f"LD_LIBRARY_PATH={TOOLS}/opencl/lib mlir-runner")
            for name, path in (("%s", file), ("%mlir_levelzero_runtime", self.folder / "runtime.so"),
                               ("%mlir_runner_utils", LLVM / "lib/libmlir_runner_utils.so"),
                               ("%mlir_c_runner_utils", LLVM / "lib/libmlir_c_runner_utils.so")):
                command = command.replace(name, str(path))
            with self.subTest(f"{file.parent.name}/{file.name}"):
                self.call("sim", "--tolerate", "-o", "r.json", "--", "bash", self.write("test.sh", command))
                report = self.read("r.json")
                self.assertNotEqual(report["kernels"], {})
                for finding in report["findings"]:
                    self.assertRegex(finding["cause"], "the width must be .* is 32|has 4 bytes, not 8")
