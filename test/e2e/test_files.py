"""Tensors and bundles, held against NumPy; and the stored formats of version 1."""

import math
import shutil

import numpy as np

from harness import LH_EXEC, SOURCE, LhTest

FIXTURES = SOURCE / "test/formats/v1"


class Tensors(LhTest):
    def load(self, name):
        return np.load(self.folder / f"saved/{name}.npy")

    def save(self, **arrays):
        (self.folder / "given").mkdir(exist_ok=True)
        for name, array in arrays.items():
            np.save(self.folder / f"given/{name}.npy", array)

    def test_every_post_op_agrees_with_numpy(self):
        workload = ("{sizes: 9x24x40, batch: 2, dtypes: [bf16, f32], transpose_a: true, accumulate: true,"
                    " post_ops: [bias, gelu, mul, {scale: 0.3}, silu, residual, tanh, relu, sigmoid]}")
        self.run_lh("--set", "workload=" + workload, "--save-tensors", "saved")
        a, b, c, bias, mul, residual = (
            self.load(name).astype(float) for name in ("a", "b", "c", "bias", "mul", "residual"))
        x = a.transpose(0, 2, 1) @ b + c + bias
        x = 0.5 * x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) * mul * 0.3
        x = np.maximum(np.tanh(x / (1 + np.exp(-x)) + residual), 0)
        np.testing.assert_allclose(self.load("out"), 1 / (1 + np.exp(-x)), atol=1e-6)
        self.assertEqual(self.load("a").dtype, np.float32)

    def test_given_tensors_in_any_layout_bypass_the_journal(self):
        random = np.random.default_rng(1)
        a, b = random.normal(size=(20, 300)), random.normal(size=(300, 48))
        self.run_lh("--sizes", 20, 48, 300)
        self.save(a=np.asfortranarray(a), b=b.astype(">f8"))
        results = self.run_lh("--sizes", 20, 48, 300, "--load-tensors", "given", "--save-tensors", "saved")
        self.assertFalse(results["points"][0]["cached"])
        np.testing.assert_array_equal(self.load("a"), a.astype(np.float16))
        np.testing.assert_allclose(
            self.load("out"), self.load("a").astype(float) @ b.astype(np.float16), atol=1e-4)

    def test_bad_tensors(self):
        for a, message in ((np.ones((3, 2)), r"the shape is \(3, 2\).* has \(2, 3\)"),
                           (np.full((2, 3), 1e6), "no finite f16"),
                           (np.ones((2, 3), complex), "no plain number"),
                           (np.ones((2, 3)), "b.npy: cannot read")):
            self.save(a=a)
            done = self.call("run", "--sizes", 2, 4, 3, "--load-tensors", "given", code=2)
            self.assertRegex(done.stderr, message)


class Bundles(LhTest):
    def test_a_bundle_gives_what_a_run_gives(self):
        self.use_card()
        flags = ["xegpu_first_sweep", "--sizes", 64, 64, 64]
        self.call("pack", *flags, "-o", "bundle")
        self.call("bundle", "-o", "exec.json", program=LH_EXEC)
        run, executed = self.run_lh(*flags), self.results("exec.json")
        self.assertEqual((executed["points"], executed["winners"]), (run["points"], run["winners"]))

    def test_exec_stands_alone(self):
        libraries = self.call(LH_EXEC, program="ldd").stdout
        self.assertNotRegex(libraries, "LLVM|MLIR|yaml|ze_loader")
        self.assertLess(LH_EXEC.stat().st_size, 5e6)

    def test_bad_manifests(self):
        self.call("pack", "--sizes", 8, 16, 32, "-o", "bundle")
        good = self.read("bundle/manifest.json")
        point = good["points"][0]

        def launching(**change):
            return {"points": [{**point, "launches": [{**point["launches"][0], **change}]}]}

        for change, message in (({"requires": ["warp-drive"]}, 'requires "warp-drive"'),
                                ({"version": 9}, "upgrade lh"),
                                (launching(file="../x"), "must lie inside"),
                                (launching(args=["x"]), "no buffer 'x'"),
                                (launching(grid=[0, 1, 1]), "must be from 1"),
                                ({"points": [{**point, "workload": {"sizes": [9, 16, 32]}}]}, "9x32xf16")):
            self.write("bundle/manifest.json", {**good, **change})
            self.assertIn(message, self.call("bundle", program=LH_EXEC, code=2).stderr)


class VersionOne(LhTest):
    """What users have stored must keep opening: these files are never made again."""

    def test_config_schedule_and_results(self):
        shutil.copytree(FIXTURES, self.folder, dirs_exist_ok=True)
        stored = self.read("results.json")
        self.use_card()
        now = self.run_lh("config.yaml", output="now.json")
        self.assertEqual([p["id"] for p in now["points"]], [p["id"] for p in stored["points"]])
        self.call("compare", "results.json", "now.json")

    def test_dynamic_bundle(self):
        self.call(FIXTURES / "dynamic-bundle", "--sizes", 70, 32, 64, "-o", "r.json", program=LH_EXEC)
        self.assertEqual([(p["status"], p["variant"]) for p in self.results("r.json")["points"]], [("ok", "general")])

    def test_bundle(self):
        self.call(FIXTURES / "bundle", "-o", "r.json", program=LH_EXEC)
        self.assertEqual(self.results("r.json")["counts"]["ok"], 1)
