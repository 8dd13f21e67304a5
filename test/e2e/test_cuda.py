"""The Hopper target as far as it goes without a card; with one, its conformance too."""

import shutil
import subprocess
import unittest

import draws
from harness import EXTENDED, LH, LH_EXEC, LhTest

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
        return self.write("draws.yaml", {"schedule": "cuda", "cases": draws.cuda_cases(count, seed=1),
                                         "measure": {"cache": "warm", "min_samples": 3, "max_time_s": 0.002}})

    def test_no_driver(self):
        self.env["LH_CUDA_DRIVER"] = "libabsent.so"
        self.assertRegex(self.call("run", "cuda_llm", code=3).stderr, "NVIDIA's driver is missing.*lh pack")
        self.pack(self.write("c.yaml", {"schedule": "cuda"}))
        self.call("bundle", program=LH_EXEC, code=3)

    def test_every_legal_point_compiles(self):
        count = 200 if EXTENDED else 40
        points = self.pack(self.random_config(count))
        self.assertEqual(len(points), count)
        for point in points if PTXAS else []:
            self.assertNotRegex(self.assemble(point), "C75", point["params"])

    @unittest.skipUnless(PTXAS, "needs ptxas")
    def test_default_kernels_neither_spill_nor_serialise(self):
        epilogues = [["gelu"], ["residual"], ["bias", "silu", "mul"]]
        fused = self.write("fused.yaml", {"schedule": "cuda", "sweep": {"grid": {
            "workload.post_ops": epilogues, "workload.dtypes": [["f16", "f32"], ["bf16", "bf16"]]}}})
        for config in ("cuda_matmul", "cuda_llm", "cuda_shapes", fused):
            for point in self.pack(config):
                self.assertNotRegex(self.assemble(point), r"C75|\b[1-9]\d* bytes (spill|stack)", point["workload"])

    @unittest.skipUnless(has_card(), "needs a Hopper GPU")
    def test_random_points_are_right(self):
        self.assertEqual(self.run_lh(self.random_config(200))["counts"]["ok"], 200)
