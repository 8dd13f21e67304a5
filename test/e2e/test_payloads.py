"""The forms that a payload may take, and what its ops mean."""

import numpy as np

from harness import SOURCE
from programs import SCHEDULES, ProgramTest

PAYLOADS = SOURCE / "test/payloads"


def after_product(element, sums, out, body, n=6):
    """A generic on %sum, the sums of a 4 x 32 by 32 x n product, and %x, the elements of a third input."""
    a, b, s, r = f"tensor<4x32x{element}>", f"tensor<32x{n}x{element}>", f"tensor<4x{n}x{sums}>", f"tensor<4x{n}x{out}>"
    return f"""func.func @f(%a: {a}, %b: {b}, %c: {s}) -> {r} {{
      %zeros = arith.constant dense<{"0" if sums[0] == "i" else "0.0"}> : {s}
      %sums = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {s}) -> {s}
      %empty = tensor.empty() : {r}
      %out = linalg.map ins(%sums, %c : {s}, {s}) outs(%empty : {r}) (%sum: {sums}, %x: {sums}, %unused: {out}) {{
        {body}
        linalg.yield %result : {out}
      }}
      return %out : {r}
    }}"""


class Forms(ProgramTest):
    def on_every_target(self, name, given=None, **sizes):
        return [self.run_workload({"mlir": str(PAYLOADS / name), **sizes}, schedule, given) for schedule in SCHEDULES]

    def test_memrefs_and_their_views(self):
        for t in self.on_every_target("memrefs.mlir"):
            np.testing.assert_array_equal(t["out0"], t["arg2"] + t["arg0"].astype(float) @ t["arg1"])
            np.testing.assert_array_equal(t["out1"], np.concatenate([t["arg3"][:3], t["out0"][::2, :5]]))

    def test_loops_branches_calls_and_scalars(self):
        for flag in (False, True):
            given = {"arg0": np.arange(40, dtype=np.float32).reshape(4, 10), "arg1": np.float32(0.5), "arg2": flag}
            for t in self.on_every_target("control_flow.mlir", given):
                running = np.cumsum(given["arg0"], 0)
                np.testing.assert_array_equal(t["out0"], running * 0.5 if flag else running)
                self.assertEqual(t["out1"], given["arg0"][0].sum())

    def test_constants_and_results_that_are_only_passed_on(self):
        for t in self.on_every_target("constants.mlir"):
            np.testing.assert_array_equal(t["out0"], np.where([True, False, True], t["arg0"] * [1, 2, 3], [10, 20, 30]))
            np.testing.assert_array_equal(t["out1"], t["arg0"])
            np.testing.assert_array_equal(t["out2"], t["out0"])

    def test_dynamic_sizes_without_a_product(self):
        for t in self.on_every_target("dynamic_rows.mlir", dim0=5, dim1=37):
            padded = np.pad(np.concatenate([t["arg0"], t["arg1"]], 1), [(1, 0), (0, 0)], constant_values=1)
            self.assertEqual(padded.shape, (6, 45))
            np.testing.assert_allclose(t["out"], padded.sum(1), atol=1e-4)

    def test_loaded_tensors_give_the_dynamic_sizes(self):
        given = {"arg0": np.ones((3, 11)), "arg1": np.ones((3, 8))}
        t = self.run_workload({"mlir": str(PAYLOADS / "dynamic_rows.mlir")}, "cpu", given)
        self.assertEqual(list(t["out"]), [19] * 4)

    def test_the_first_of_equal_maxima_wins_and_a_nan_ends_the_search(self):
        x = np.zeros((12, 777), np.float32)
        x[1, [700, 70, 333]] = 5
        x[2] = -np.inf
        x[3, [10, 400, 500]] = [1, np.nan, 2]
        for schedule in SCHEDULES:
            t = self.run_workload({"mlir": str(SOURCE / "test/programs/argmax.mlir")}, schedule, {"arg0": x})
            self.assertEqual(list(t["out"][:4]), [0, 70, 0, 10])

    def test_a_long_sum_is_split(self):
        text = (SOURCE / "test/programs/total_mean.mlir").read_text()
        shape = text.split("tensor<")[1].split("xf")[0]
        t = self.run_text(text.replace(shape, "x".join(["600"] * (shape.count("x") + 1))), "cpu")
        self.assertEqual(self.kinds(), ["rows", "rows"])
        self.assertEqual(t["out"].size, 1)

    def test_a_product_that_the_target_refuses_runs_as_generic(self):
        linear = {"mlir": str(SOURCE / "test/programs/linear_f32.mlir")}
        self.run_workload(linear, "xegpu")
        self.assertEqual(set(self.kinds()), {"generic"})
        self.assertIn("rule 'input-types'", self.point["kernels"][0]["note"])
        self.write("c.yaml", {"workload": linear, "params": {"k_tile": 32}})
        self.assertIn("rule 'input-types'", self.call("run", "c.yaml", code=2).stderr)

    def test_one_kernel_is_dumped_and_edited(self):
        self.write("c.yaml", {"schedule": "cpu",
                              "workload": {"mlir": str(SOURCE / "test/programs/decoder_block.mlir")}})
        text = self.call("dump", "c.yaml", "--kernel", 0, "--stage", "loops").stdout
        self.write("k.mlir", text.replace("math.rsqrt", "math.exp"))
        results = self.run_lh("c.yaml", "--kernel", 0, "--from-stage", "loops", "k.mlir", code=1)
        self.assertEqual(results["counts"]["wrong"], 1)
        self.assertIn("--kernel: there are", self.call("dump", "c.yaml", "--kernel", 19, "--list", code=2).stderr)

    def test_what_cannot_run_names_its_line(self):
        head = "func.func private @nothing(f32) -> f32\nfunc.func @f(%x: f32) -> f32 {\n"
        for op, message in (('func.call @nothing(%x) : (f32) -> f32 loc("layer1")', "'nothing', which has no body"),
                            ('llvm.fneg %x : f32 loc("model.py":9:1)', "'llvm.fneg' cannot be run"),
                            ('func.call @missing(%x) : (f32) -> f32 loc("layer1")', "not reference a valid function"),
                            ('torch.aten.relu %x : f32 loc("layer1")', "torch")):
            self.write("f.mlir", f"{head}  %y = {op}\n  return %y : f32\n}}")
            errors = self.call("run", "--set", "workload={mlir: f.mlir}", code=2).stderr
            self.assertRegex(errors, r"f.mlir:3:\d+: .*" + message)

    def test_one_of_several_functions(self):
        function = "func.func @OP(%x: f32) -> f32 { %y = arith.OP %x, %x : f32 return %y : f32 }\n"
        self.write("f.mlir", function.replace("OP", "addf") + function.replace("OP", "mulf"))
        self.assertIn("name one of addf, mulf", self.call("inspect", "f.mlir", code=2).stderr)
        saved = self.run_workload({"mlir": "f.mlir", "entry": "mulf"}, "cpu", {"arg0": np.float32(3)})
        self.assertEqual(saved["out"], 9)


class Meaning(ProgramTest):
    def test_division_after_a_product_has_no_padded_lanes(self):
        given = {"arg0": np.full((4, 32), 3, np.int8), "arg1": np.full((32, 6), -5, np.int8),
                 "arg2": np.full((4, 6), 7, np.int32)}
        for schedule, op, wanted in zip(SCHEDULES, ("divsi", "remsi", "floordivsi"), (-68, -4, -69)):
            text = after_product("i8", "i32", "i32", f"%result = arith.{op} %sum, %x : i32")
            t = self.run_text(text, schedule, given)
            np.testing.assert_array_equal(t["out"], np.full((4, 6), wanted))

    def test_a_rounding_mode_is_kept(self):
        given = {"arg0": np.zeros((4, 32)), "arg1": np.zeros((32, 6)), "arg2": np.full((4, 6), 65520.0)}
        body = "%total = arith.addf %sum, %x : f32\n%result = arith.truncf %total toward_zero : f32 to f16"
        for schedule in SCHEDULES:
            t = self.run_text(after_product("f16", "f32", "f16", body), schedule, given)
            np.testing.assert_array_equal(t["out"], np.full((4, 6), 65504))

    def test_a_narrow_product_wraps_before_it_is_widened(self):
        given = {"arg0": np.array([[5, 0]] * 2, np.int8), "arg1": np.full((2, 2), 43, np.int8)}
        for schedule in SCHEDULES:
            t = self.run_workload({"mlir": str(PAYLOADS / "wrapping.mlir")}, schedule, given)
            np.testing.assert_array_equal(t["out"], np.full((2, 2), -41))

    def test_a_size_of_zero(self):
        text = after_product("f16", "f32", "f32", "%result = arith.addf %sum, %x : f32")
        for schedule in SCHEDULES:
            t = self.run_text(text.replace("4x32x", "4x0x").replace("<32x", "<0x"), schedule)
            np.testing.assert_array_equal(t["out"], t["arg2"])
            self.assertEqual(self.run_text(text.replace("<4x", "<0x"), schedule)["out"].shape, (0, 6))

    def test_an_operand_that_is_broadcast_along_the_batch(self):
        for schedule in SCHEDULES:
            t = self.run_workload({"mlir": str(PAYLOADS / "shared_operand.mlir")}, schedule)
            np.testing.assert_array_equal(t["out"], t["arg0"].astype(float) @ t["arg1"])
            self.assertIn("contraction", self.kinds())
