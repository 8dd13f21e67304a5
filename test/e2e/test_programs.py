"""PyTorch's programs give PyTorch's answers, on every target."""

import json

import numpy as np

from harness import LH_EXEC, SOURCE
from programs import ProgramTest

PROGRAMS = SOURCE / "test/programs"


class Programs(ProgramTest):
    def check_all(self, schedule):
        for path in sorted(PROGRAMS.glob("*.mlir")):
            with self.subTest(path.stem):
                data = dict(np.load(path.with_suffix(".npz")))
                inputs = {name: values for name, values in data.items() if name.startswith("arg")}
                saved = self.run_workload({"mlir": str(path)}, schedule, inputs)
                for name in data.keys() - inputs.keys() - {"bound"}:
                    self.assert_close(saved[name], data[name], data["bound"])

    def test_on_the_cpu(self):
        self.check_all("cpu")

    def test_on_xe(self):
        self.check_all("xegpu")

    def test_on_hopper(self):
        self.check_all("cuda")

    def test_on_amd(self):
        self.check_all("amdgpu")

    def test_neighbours_share_a_kernel(self):
        for name, kinds in (("linear", ["contraction"]), ("linear_3d_gelu", ["contraction"]),
                            ("softmax", ["rows"]), ("layer_norm", ["rows"]), ("add_rms_norm", ["rows"]),
                            ("rope", ["generic"]), ("gated_mlp", ["contraction"] * 2)):
            facts = json.loads(self.call("inspect", PROGRAMS / f"{name}.mlir", "--json").stdout)
            self.assertEqual([kernel["kind"] for kernel in facts["kernel_list"]], kinds, name)

    def test_a_bundle_runs_and_shares_its_scratch(self):
        self.call("pack", "--set", f"workload={{mlir: {PROGRAMS}/decoder_block.mlir}}", "--set", "schedule=cpu",
                  "--set", "measure={cache: warm, min_samples: 3, max_time_s: 0.002}", "-o", "bundle")
        point = self.read("bundle/manifest.json")["points"][0]
        used = {name for launch in point["launches"] for name in launch["args"] if isinstance(name, str)}
        scratch = [buffer for buffer in point["buffers"] if buffer["role"] == "scratch" and buffer["name"] in used]
        self.assertLess(len(scratch), len(point["kernels"]))
        self.call("bundle", "-o", "results.json", program=LH_EXEC)
        kernels = self.results("results.json")["points"][0]["kernels"]
        self.assertTrue(all(kernel["time_ms"] > 0 and kernel["lines"] for kernel in kernels))
