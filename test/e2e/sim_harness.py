"""Builds OpenCL C, and runs its kernels under `lh sim` or on a CPU OpenCL."""

import pickle
import sys

import numpy as np

from harness import OCLOC, SOURCE, TOOLS, LhTest

HOST = SOURCE / "test/e2e/kernel_hosts.py"
KERNELS = SOURCE / "test/opencl"


def ints(values):
    return np.array(values, np.int32)


def integer(value):
    return np.int32(value).tobytes()


class SimTest(LhTest):
    def setUp(self):
        super().setUp()
        self.rng = np.random.default_rng(15)
        self.env["OPENBLAS_NUM_THREADS"] = "1"

    def source(self, kernels):
        """`kernels` is a file of test/opencl, or text."""
        return KERNELS / kernels if kernels.endswith(".cl") else self.folder / self.write("given.cl", kernels)

    def build(self, kernels, options="", native=False):
        """With Intel's compiler."""
        self.call("compile", "-file", self.source(kernels), "-device", "bmg", "-options", f"-cl-std=CL3.0 {options}",
                  *([] if native else ["-spv_only"]), "-output", "built", "-output_no_suffix", program=OCLOC)
        return (self.folder / ("built.bin" if native else "built.spv")).read_bytes()

    def build_with_llvm(self, kernels, *options):
        """With the SPIR-V back end that lh and MLIR use."""
        self.call("-c", "--target=spirv64", "-cl-std=CL3.0", "-Xclang", "-finclude-default-header", *options,
                  self.source(kernels), "-o", "built.spv", program="clang-22")
        return (self.folder / "built.spv").read_bytes()

    def assemble(self, text):
        self.call(self.write("given.spvasm", text), "-o", "built.spv", program="spirv-as")
        return (self.folder / "built.spv").read_bytes()

    def run_job(self, command, module, launches, flags="", constants=(), **options):
        job = {"module": module, "launches": launches, "flags": flags, "constants": constants}
        (self.folder / "job").write_bytes(pickle.dumps(job))
        self.last = self.call(*command, "job", **options)
        return [arguments for *_, arguments in pickle.loads((self.folder / "job").read_bytes())["launches"]]

    def simulate(self, module, launches, *flags, **options):
        """Returns each launch's arguments as it left them. `self.report` has the rest."""
        after = self.run_job(["sim", "-o", "report.json", *flags, "--", sys.executable, "-B", HOST, "level-zero"],
                             module, launches, **options)
        self.report = self.read("report.json")
        return after

    def on_cpu_opencl(self, kernels, launches, options=""):
        prefix = TOOLS / "opencl"
        return self.run_job([f"OCL_ICD_VENDORS={prefix}/etc/OpenCL/vendors", f"LD_LIBRARY_PATH={prefix}/lib",
                             f"LH_OPENCL={prefix}/lib/libOpenCL.so.1", sys.executable, "-B", HOST, "opencl"],
                            self.source(kernels).read_bytes(), launches, f"-cl-std=CL3.0 {options}", program="env")

    def assert_same(self, launches, ours, theirs):
        for (name, *_), left, right in zip(launches, ours, theirs, strict=True):
            for index, (x, y) in enumerate(zip(left, right, strict=True)):
                np.testing.assert_array_equal(x, y, f"argument {index} of {name}")
