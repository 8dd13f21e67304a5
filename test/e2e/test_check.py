"""The check fails what is wrong at any scale, passes what is right, and says when it cannot tell."""

import math

import numpy as np

from harness import LH_EXEC, QUICK, SOURCE, LhTest

FIXTURES = SOURCE / "test/formats/v1"

AFTER_PRODUCT = """
func.func @f(%a: tensor<16x64xf16>, %b: tensor<64x32xf16>, %c: tensor<16x32xf32>) -> tensor<16x32xf32> {
  %zero = arith.constant dense<0.0> : tensor<16x32xf32>
  %sums = linalg.matmul ins(%a, %b : tensor<16x64xf16>, tensor<64x32xf16>)
                        outs(%zero : tensor<16x32xf32>) -> tensor<16x32xf32>
  %r = STEP : tensor<16x32xf32>
  return %r : tensor<16x32xf32>
}"""

LOOK_UP = """func.func @f(%table: tensor<7xi64>, %at: tensor<5xi16>) -> (tensor<5xi64>, tensor<5xi1>) {
  %e = tensor.empty() : tensor<5xi64>
  %found = linalg.map ins(%at : tensor<5xi16>) outs(%e : tensor<5xi64>) (%i: i16, %unused: i64) {
    %index = arith.index_cast %i : i16 to index
    %c7 = arith.constant 7 : index
    %inside = arith.cmpi ult, %index, %c7 : index
    cf.assert %inside, "no such row"
    %x = tensor.extract %table[%index] : tensor<7xi64>
    linalg.yield %x : i64
  }
  %zero = arith.constant dense<0> : tensor<5xi64>
  %negative = arith.cmpi slt, %found, %zero : tensor<5xi64>
  return %found, %negative : tensor<5xi64>, tensor<5xi1>
}"""

# The result of tanh is rounded to bf16 on the way, which is worth more than one term of the sum.
NORM_OF_TANH = """
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: tensor<24x400xbf16>) -> tensor<24x400xf32> {
  %narrow = math.tanh %x : tensor<24x400xbf16>
  %t = arith.extf %narrow : tensor<24x400xbf16> to tensor<24x400xf32>
  %squares = arith.mulf %t, %t : tensor<24x400xf32>
  %terms = tensor.extract_slice %squares[0, 0] [24, TERMS] [1, 1] : tensor<24x400xf32> to tensor<24xTERMSxf32>
  %zeros = arith.constant dense<0.0> : tensor<24xf32>
  %sums = linalg.reduce {arith.addf} ins(%terms : tensor<24xTERMSxf32>) outs(%zeros : tensor<24xf32>) dimensions = [1]
  %r = linalg.elementwise kind=#linalg.elementwise_kind<div> indexing_maps = [#all, #row, #all]
       ins(%t, %sums : tensor<24x400xf32>, tensor<24xf32>) outs(%t : tensor<24x400xf32>) -> tensor<24x400xf32>
  return %r : tensor<24x400xf32>
}"""


class CheckTest(LhTest):
    def setUp(self):
        super().setUp()
        self.env.pop("LH_CHECK_RUNS", None)

    def config(self, workload):
        return self.write("c.yaml", {"schedule": "cpu", "measure": QUICK, "workload": workload})

    def after_product(self, step):
        return {"mlir": self.write("f.mlir", AFTER_PRODUCT.replace("STEP", step))}

    def given(self, **arrays):
        (self.folder / "given").mkdir(exist_ok=True)
        for name, array in arrays.items():
            np.save(self.folder / f"given/{name}.npy", array)
        return "--load-tensors", "given", "--save-tensors", "saved"

    def saved(self, name):
        return np.load(self.folder / f"saved/{name}.npy")

    def point(self, workload, *flags):
        point, = self.run_lh(self.config(workload), *flags)["points"]
        return point

    def with_kernels_of(self, right, other, *flags):
        """The status of a bundle that has been given another's kernels. `right` and `other` make a workload."""
        for name, workload in (("right", right), ("other", other)):
            self.call("pack", self.config(workload()), "-o", name)
        self.call("right", *flags, "-o", "r.json", program=LH_EXEC)
        manifest, donor = self.read("right/manifest.json"), self.read("other/manifest.json")["points"][0]
        for launch in donor["launches"]:
            code = (self.folder / "other" / launch["file"]).read_bytes()
            launch["file"] = "other-" + launch["file"]
            (self.folder / "right" / launch["file"]).write_bytes(code)
        manifest["points"][0].update(launches=donor["launches"], buffers=donor["buffers"])
        self.write("right/manifest.json", manifest)
        self.call("right", *flags, "-o", "w.json", program=LH_EXEC, code=1)
        return self.results("w.json")["points"][0]["status"]


class Wrong(CheckTest):
    def test_an_mlp_with_the_kernels_of_another_small_scale(self):
        def mlp(scale):
            return lambda: {"use": "mlp", "m": 16, "layers": [64, 64, 64], "post_ops": [{"scale": scale}]}

        self.assertEqual(self.with_kernels_of(mlp(0.01), mlp(0.0001)), "wrong")

    def test_half_of_k_beside_a_large_mask(self):
        random = np.random.default_rng(1)
        mask = np.where(random.random((16, 32)) < 0.02, -1e9, 0)
        flags = self.given(arg0=random.normal(size=(16, 64)), arg1=random.normal(size=(64, 32)), arg2=mask)[:2]
        whole = AFTER_PRODUCT.replace("STEP", "arith.addf %sums, %c")
        half = whole.replace("%sums = linalg.matmul ins(%a, %b : tensor<16x64xf16>, tensor<64x32xf16>)", """
          %u = tensor.extract_slice %a[0, 0] [16, 32] [1, 1] : tensor<16x64xf16> to tensor<16x32xf16>
          %v = tensor.extract_slice %b[0, 0] [32, 32] [1, 1] : tensor<64x32xf16> to tensor<32x32xf16>
          %sums = linalg.matmul ins(%u, %v : tensor<16x32xf16>, tensor<32x32xf16>)""")
        self.assertEqual(self.with_kernels_of(lambda: {"mlir": self.write("f.mlir", whole)},
                                              lambda: {"mlir": self.write("g.mlir", half)}, *flags), "wrong")

    def test_a_term_that_is_worth_less_than_the_rounding(self):
        def norm(terms):
            return lambda: {"mlir": self.write(f"{terms}.mlir", NORM_OF_TANH.replace("TERMS", str(terms)))}

        self.assertEqual(self.with_kernels_of(norm(400), norm(399), "--save-tensors", "saved"), "wrong")
        self.assertRegex(self.results("w.json")["points"][0]["reason"], r"^in run \d+ of the check, ")
        self.assertGreater(abs(self.saved("out") / self.saved("expected") - 1).max(), 0.02)
        self.env["LH_CHECK_RUNS"] = "1"
        self.call("right", "-o", "once.json", program=LH_EXEC)
        self.env["LH_CHECK_RUNS"] = "few"
        self.assertIn("LH_CHECK_RUNS is 'few'", self.call("right", "-o", "few.json", program=LH_EXEC, code=2).stderr)


class Right(CheckTest):
    def test_fused_attention_in_every_run(self):
        workload = {"use": "attention", "batch": 1, "heads": 1, "kv_heads": 1, "q_len": 9, "kv_len": 70, "head_dim": 32}
        for schedule in ("xegpu", "amdgpu"):
            self.run_all_ok({"schedule": schedule, "workload": workload}, 1)

    def test_the_root_of_a_negative_sum(self):
        random = np.random.default_rng(2)
        a, b = random.normal(size=(16, 64)), random.normal(size=(64, 32))
        flags = self.given(arg0=a, arg1=b, arg2=np.zeros((16, 32)))
        self.assertIsNone(self.point(self.after_product("math.sqrt %sums"), *flags)["check"]["weak"])
        self.assertAlmostEqual(np.isnan(self.saved("out")).mean(), 0.5, delta=0.1)
        np.testing.assert_array_equal(np.isnan(self.saved("expected")), np.isnan(self.saved("out")))

    def test_subnormal_sums(self):
        random = np.random.default_rng(3)
        flags = self.given(a=random.normal(size=(8, 64)) * 1e-21, b=random.normal(size=(64, 16)) * 1e-21)
        self.point({"sizes": [8, 16, 64], "dtypes": ["f32", "f32"]}, *flags)
        self.assertTrue(0 < abs(self.saved("out")).max() < 1e-38)

    def test_infinities_and_nan_load(self):
        random = np.random.default_rng(4)
        a, b, c = random.normal(size=(16, 64)), random.normal(size=(64, 32)), np.zeros((16, 32))
        c[0, :3] = -math.inf, math.inf, math.nan
        for workload, flags in ((self.after_product("arith.addf %sums, %c"), self.given(arg0=a, arg1=b, arg2=c)),
                                ({"sizes": [16, 32, 64], "accumulate": True}, self.given(a=a, b=b, c=c))):
            self.assertEqual(self.point(workload, *flags)["check"]["undecided"], 0)
            np.testing.assert_array_equal(self.saved("out")[0, :3], c[0, :3])

    def test_data_that_proves_little(self):
        a, b = np.ones((16, 64)), -np.ones((64, 32))
        flags = self.given(a=a, b=b, arg0=a, arg1=b, arg2=np.zeros((16, 32)))
        for workload in (self.after_product("arith.maximumf %sums, %c"), {"sizes": [16, 32, 64], "post_ops": ["relu"]}):
            self.assertEqual(self.point(workload, *flags)["check"]["weak"], "every right value of 'out' is 0")
            self.assertIn("the check proves little: every right value", self.last.stdout + self.last.stderr)


class Integers(CheckTest):
    def test_indices_are_drawn_in_range(self):
        self.assertTrue(self.point({"mlir": self.write("f.mlir", LOOK_UP)})["check"]["exact"])

    def test_every_bit_is_loaded_and_saved(self):
        table = np.array([2**64 - 1, 2**60 + 1, 2, 3, 4, 5, 6], np.uint64)
        self.point({"mlir": self.write("f.mlir", LOOK_UP)}, *self.given(arg0=table, arg1=np.arange(5)))
        for name in ("out", "expected"):
            self.assertEqual(self.saved(name + "0").tolist(), [-1, 2**60 + 1, 2, 3, 4])
            self.assertEqual(self.saved(name + "1").tolist(), [True, False, False, False, False])

    def test_a_failed_assert_names_its_input(self):
        flags = self.given(arg0=np.arange(7), arg1=np.arange(5) + 3)
        done = self.call("run", self.config({"mlir": self.write("f.mlir", LOOK_UP)}), *flags, code=2)
        self.assertIn("f.mlir:7:5: with the input 'arg1', an assert fails: no such row", done.stderr)


class StoredBundles(LhTest):
    def test_those_of_version_0_1_are_checked(self):
        for name in ("mlir-bundle", "mlp-bundle"):
            self.call(FIXTURES / name, "-o", f"{name}.json", program=LH_EXEC)
            point, = self.results(f"{name}.json")["points"]
            self.assertEqual((point["status"], point["check"]["weak"]), ("ok", None))
