"""The Hopper target on an interpreter of its PTX; with a card, on that too."""

import re
import shutil
import subprocess
import unittest

import draws
from harness import EXTENDED, LH, LH_EXEC, QUICK, LhTest

PTXAS = shutil.which("ptxas")


def has_card():
    listing = subprocess.run([LH, "devices"], capture_output=True, text=True).stdout
    return any(" cuda " in line and "cannot" not in line for line in listing.splitlines())


class Cuda(LhTest):
    def pack(self, config):
        self.call("pack", config, "-o", "bundle")
        return self.read("bundle/manifest.json")["points"]

    def assemble(self, point):
        return self.call("-v", "-arch=sm_90a", "bundle/" + point["launches"][0]["file"], "-o", "/dev/null",
                         program=PTXAS).stderr

    def random_config(self, count):
        cases = draws.cuda_cases(count, seed=1)
        return self.write("draws.yaml", {"schedule": "cuda", "cases": cases, "measure": QUICK})

    def test_no_driver(self):
        self.env["LH_CUDA_DRIVER"] = "libabsent.so"
        self.assertRegex(self.call("run", "cuda_llm", code=3).stderr, "NVIDIA's driver is missing.*lh pack")
        self.pack(self.write("c.yaml", {"schedule": "cuda"}))
        self.call("bundle", program=LH_EXEC, code=3)

    def test_every_legal_point_compiles(self):
        count = 200 if EXTENDED else 16
        points = self.pack(self.random_config(count))
        self.assertEqual(len(points), count)
        for point in points if PTXAS else []:
            self.assertNotRegex(self.assemble(point), "C75", point["params"])

    @unittest.skipUnless(PTXAS, "needs ptxas")
    def test_default_kernels_neither_spill_nor_serialise(self):
        epilogues = [["gelu"], ["residual"], ["bias", "silu", "mul"], ["residual", "silu", "gelu"]]
        fused = self.write("fused.yaml", {"schedule": "cuda", "sweep": {"grid": {
            "workload.sizes": [[4096, 4096, 4096], [3786, 3584, 7168]],
            "workload.post_ops": epilogues, "workload.dtypes": [["f16", "f32"], ["bf16", "bf16"]]}}})
        for config in ["cuda_shapes", fused] + ["cuda_matmul", "cuda_llm"] * EXTENDED:
            for point in self.pack(config):
                self.assertNotRegex(self.assemble(point), r"C75|\b[1-9]\d* bytes (spill|stack)", point["workload"])

    @unittest.skipUnless(has_card(), "needs a Hopper GPU")
    def test_random_points_are_right(self):
        self.assertEqual(self.run_lh(self.random_config(200))["counts"]["ok"], 200)


class Interpreted(LhTest):
    def setUp(self):
        super().setUp()
        self.use_cuda_card()

    def run_on_few_sms(self, cases):
        """So that a block takes several tiles of a small product."""
        self.run_all_ok({"schedule": "cuda", "arch": {"extends": "sm_90a", "sms": 4}, "cases": cases}, len(cases))

    def test_random_points_are_right(self):
        self.run_on_few_sms(draws.cases(1000 if EXTENDED else 40, 2, draws.CUDA_TYPES, draws.cuda_params, most=400))

    def test_random_dynamic_points_are_right(self):
        cases = draws.cases(200 if EXTENDED else 6, 3, draws.CUDA_TYPES, draws.cuda_params)
        self.run_on_few_sms(draws.with_dynamic_sizes(cases, 3))

    def test_a_chosen_cluster_fits_the_card(self):
        self.run_on_few_sms([{"name": "wide", "workload": {"sizes": [304, 96, 256], "batch": 3},
                              "params": {"wg_tile": [256, 128], "swap": False, "cluster_across": 4, "split_k": 2}}])

    def test_an_older_gpu(self):
        self.env["LH_TEST_CUDA_MAJOR"] = "8"
        self.assertIn("has compute capability 8.0, and these kernels need 9.0",
                      self.call("run", "cuda_llm", code=3).stderr)

    def test_broken_kernels_are_caught(self):
        self.write("c.yaml", {
            "schedule": "cuda", "measure": QUICK, "workload": {"sizes": [128, 256, 512], "dtypes": ["f16", "f32"]},
            "params": {"wg_tile": [64, 256], "swap": False, "stages": 2, "cluster": 2, "split_k": 1}})
        text = self.call("dump", "c.yaml", "--stage", "nvvm").stdout
        for pattern, replacement, outcome in (
                ("nvvm.wgmma.wait.group.sync.aligned 1", "nvvm.wgmma.wait.group.sync.aligned 2", "wrong"),
                (r".*nvvm.cp.async.bulk.wait_group 1.*", "", "wrong"),
                (r".*nvvm.cp.async.bulk.wait_group 0.*", "", "crashed: .*still being read"),
                (r".*nvvm.griddepcontrol +wait.*", "", "crashed: .*before the kernel before has ended"),
                (r"(scf.for .* = %c0_i32 to) %c2_i32", r"\1 %c0_i32", "crashed: .*a block that has ended"),
                (r".*nvvm.mbarrier.arrive .*", "", "crashed: .*waits for ever")):
            edited, edits = re.subn(pattern, replacement, text)
            self.assertGreater(edits, 0, pattern)
            point, = self.run_lh("c.yaml", "--from-stage", "nvvm", self.write("edited", edited), code=1)["points"]
            self.assertRegex(f"{point['status']}: {point['reason']}", outcome, pattern)
