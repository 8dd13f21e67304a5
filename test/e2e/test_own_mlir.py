"""Users' own MLIR, and the payloads that lh gen writes."""

import json

import numpy as np

from harness import BUILD, EXTENDED, QUICK, SOURCE, LhTest

PAYLOADS = SOURCE / "test/payloads"
SCHEDULES = ("xegpu", "cpu", "cuda")
MAPS = "[affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]"
OPERANDS = "ins(%a, %b : tensor<20x48xf16>, tensor<48x32xf16>) outs(%c : tensor<20x32xf32>)"
SPELLINGS = [
    f"linalg.matmul {OPERANDS}",
    f"linalg.matmul indexing_maps = {MAPS} {OPERANDS}",
    f"linalg.contract indexing_maps = {MAPS} {OPERANDS}",
    f"""linalg.generic {{iterator_types = ["reduction", "parallel", "parallel"],
          indexing_maps = {MAPS.replace("(m, n, k)", "(k, n, m)")}}} {OPERANDS} {{
        ^bb0(%x: f16, %y: f16, %sum: f32):
          %0 = arith.extf %x : f16 to f32
          %1 = arith.extf %y : f16 to f32
          %2 = arith.mulf %1, %0 : f32
          %3 = arith.addf %2, %sum : f32
          linalg.yield %3 : f32
        }}"""]


def function(op):
    return f"""func.func @f(%a: tensor<20x48xf16>, %b: tensor<48x32xf16>, %c: tensor<20x32xf32>) -> tensor<20x32xf32> {{
      %r = {op} -> tensor<20x32xf32>
      return %r : tensor<20x32xf32>
    }}"""


class OwnMlir(LhTest):
    def setUp(self):
        super().setUp()
        self.use_cuda_card()

    def inspect(self, file):
        return json.loads(self.call("inspect", file, "--json").stdout)

    def run_file(self, file, schedule, *flags, **sizes):
        self.run_all_ok({"schedule": schedule, "workload": {"mlir": str(file), **sizes}}, 1,
                        "--save-tensors", "saved", *flags)
        return {path.stem: np.load(path).astype(float) for path in (self.folder / "saved").iterdir()}

    def test_four_spellings_agree(self):
        for op in SPELLINGS:
            facts = self.inspect(self.write("f.mlir", function(op)))
            self.assertEqual([facts[key] for key in ("root_op", "batch", "m", "n", "k", "post_ops", "accumulate")],
                             [op.split()[0], [], [20], [32], [48], [], True])
            for schedule in SCHEDULES:
                t = self.run_file("f.mlir", schedule)
                np.testing.assert_array_equal(t["out"], t["arg0"] @ t["arg1"] + t["arg2"])

    def test_a_size_that_only_one_operand_fixes(self):
        self.write("f.mlir", function(SPELLINGS[0]).replace("20x48", "?x48").replace("48x32", "?x?"))
        t = self.run_file("f.mlir", "cpu")
        np.testing.assert_array_equal(t["out"], t["arg0"] @ t["arg1"] + t["arg2"])
        self.write("f.mlir", (PAYLOADS / "scaled.mlir").read_text().replace("tensor<?x1xf32>", "tensor<9x1xf32>"))
        self.assertEqual(self.inspect("f.mlir")["dynamic"], [])
        self.assertEqual(self.run_file("f.mlir", "cpu")["out"].shape[0], 9)

    def test_the_dispatch_runs_everywhere_from_one_compilation(self):
        self.assertEqual(self.inspect(SOURCE / "examples/dispatch.mlir")["m"], [None])
        for schedule in ("xegpu", "cpu"):
            points = self.run_all_ok("own_dispatch", 3, "--set", f"schedule={schedule}",
                                     "--set", "measure=" + json.dumps(QUICK))["points"]
            self.assertEqual(len({point["kernel"]["sha256"] for point in points}), 1)
            self.assertTrue(all(point["check"]["exact"] for point in points))
        self.call("pack", "own_dispatch", "--set", "schedule=cuda", "-o", "bundle")

    def test_groups_collapse_and_consumers_fuse(self):
        facts = self.inspect(PAYLOADS / "groups.mlir")
        self.assertEqual([facts[key] for key in ("batch", "m", "n", "k", "post_ops")],
                         [[2], [None, 4], [3, 16], [5, 8], ["bias", "relu", "mul"]])
        for schedule in SCHEDULES:
            t = self.run_file(PAYLOADS / "groups.mlir", schedule, m=28)
            product = np.einsum("bijkl,bmnkl->bijmn", t["arg0"], t["arg1"])
            np.testing.assert_array_equal(t["out"], np.maximum(product + t["arg2"], 0) * t["arg3"])
        self.assertIn("a dynamic size times 4", self.call("run", "all-ok.yaml", "--set", "workload.m=7", code=2).stderr)
        self.assertIn("fixes it as 40", self.call("run", "all-ok.yaml", "--set", "workload.k=7", code=2).stderr)

    def test_as_a_framework_writes_it(self):
        self.assertEqual(self.inspect(PAYLOADS / "linear.mlir")["post_ops"], ["bias", "silu"])
        for schedule in SCHEDULES:
            t = self.run_file(PAYLOADS / "linear.mlir", schedule, m=9)
            x = t["arg0"] @ t["arg1"].T + t["arg2"]
            np.testing.assert_allclose(t["out"], x / (1 + np.exp(-x)), atol=0.02)

    def test_several_contractions(self):
        facts = self.inspect(PAYLOADS / "gated.mlir")
        self.assertEqual((facts["kernels"], facts["n"]), (2, [96]))
        marked = (PAYLOADS / "gated.mlir").read_text().replace("matmul ins(%narrow", "matmul {root_op} ins(%narrow")
        self.assertEqual(self.inspect(self.write("marked.mlir", marked))["n"], [32])
        for schedule in SCHEDULES:
            t = self.run_file(PAYLOADS / "gated.mlir", schedule)
            hidden = np.tanh(t["arg0"] @ t["arg1"]) * (t["arg0"] @ t["arg2"])
            np.testing.assert_allclose(t["out"], hidden @ t["arg3"], atol=0.01)

    def test_groups_that_do_not_collapse_are_copied(self):
        text = (PAYLOADS / "groups.mlir").read_text().replace("(b, p, q, k, l)>", "(b, p, q, l, k)>")
        self.write("f.mlir", text.replace("16x5x8", "16x8x5"))
        for schedule in SCHEDULES:
            t = self.run_file("f.mlir", schedule, m=28)
            product = np.einsum("bijkl,bmnlk->bijmn", t["arg0"], t["arg1"])
            np.testing.assert_array_equal(t["out"], np.maximum(product + t["arg2"], 0) * t["arg3"])

    def test_the_check_can_fail(self):
        self.write("c.yaml", {"schedule": "cpu", "measure": QUICK,
                              "workload": {"mlir": str(PAYLOADS / "linear.mlir"), "m": 9}})
        self.write("k.mlir", self.call("dump", "c.yaml", "--stage", "initial").stdout.replace("math.exp", "math.exp2"))
        self.assertEqual(self.run_lh("c.yaml", "--from-stage", "initial", "k.mlir", code=1)["counts"]["wrong"], 1)

    def test_an_edit_is_not_answered_from_the_journal(self):
        self.write("c.yaml", {"workload": {"mlir": self.write("f.mlir", function(SPELLINGS[0]))}})
        self.assertEqual([self.run_lh("c.yaml")["points"][0]["cached"] for _ in range(2)], [False, True])
        self.call("export", "--best", "results.json", "-o", "out/best.yaml")
        self.run_lh("out/best.yaml")
        self.write("f.mlir", function(SPELLINGS[2]))
        self.assertFalse(self.run_lh("c.yaml")["points"][0]["cached"])

    def test_refusals_give_place_and_cause(self):
        for text, message in ((function("linalg.matmul ins(%a %b"), r":2:\d+: expected"),
                              ("", ":1:1: there is no function"),
                              ("(" * 9999, ":1:1: nesting is deeper")):
            self.write("f.mlir", text)
            for command in (["inspect", "f.mlir"], ["run", "--set", "workload={mlir: f.mlir}"]):
                self.assertRegex(self.call(*command, code=2).stderr, "f.mlir" + message)

        linear = (PAYLOADS / "linear.mlir").read_text()
        for text, message in ((linear.replace("outs(%zeros", "outs(%empty"), "holds garbage"),
                              (linear.replace("arith.negf %x : f16", "func.call @g(%x) : (f16) -> f16")
                               + "func.func private @g(f16) -> f16", "'g', which has no body")):
            self.write("f.mlir", text)
            self.assertRegex(self.call("run", "--set", "workload={mlir: f.mlir, m: 4}", code=2).stderr,
                             r"f.mlir:\d+:\d+: .*" + message)
            self.assertIn(message, self.inspect("f.mlir")["obstacle"])


class Gen(LhTest):
    def setUp(self):
        super().setUp()
        self.use_cuda_card()

    def test_what_gen_writes_reads_back_and_runs(self):
        post_ops = ["bias", "gelu", "residual", "sigmoid", "scale", "silu", "tanh", "mul", "relu"]
        flags = ["--sizes", 7, 40, 33, "--batch", 2, "--dtypes", "bf16,f32", "--transpose-b", "--dynamic", "m,k",
                 "--post-ops", ",".join(post_ops).replace("scale", "{scale: 0.5}")]
        for style, root in (([], "linalg.batch_matmul"), (["--generic"], "linalg.generic")):
            self.call(*flags, *style, "-o", "f.mlir", program=BUILD / "bin/mlir-gen")
            facts = json.loads(self.call("inspect", "f.mlir", "--json").stdout)
            self.assertEqual([facts[key] for key in ("root_op", "batch", "m", "n", "k", "post_ops", "transpose_b")],
                             [root, [2], [None], [40], [None], post_ops, True])
            self.run_all_ok({"schedule": "cpu", "workload": {"mlir": "f.mlir", "m": 7, "k": 33}}, 1)

    def test_an_mlp_is_a_kernel_a_layer(self):
        self.call("pack", "--set", "workload={use: mlp}", "-o", "bundle")
        launches = self.read("bundle/manifest.json")["points"][0]["launches"]
        self.assertEqual([launch["args"][:3] for launch in launches],
                         [["a", "b0", "bias0"], ["hidden0", "b1", "bias1"], ["hidden1", "b2", "bias2"]])
        self.call("gen", "mlp", "--layers", "24,50,8", "--dynamic", "m", "-o", "f.mlir")
        for schedule in SCHEDULES:
            if EXTENDED or schedule != "cuda":  # the interpreter is slow at this size
                self.run_all_ok({"schedule": schedule, "workload": "mlp"}, 1)
            self.run_all_ok({"schedule": schedule, "workload": {"mlir": "f.mlir", "m": 5}}, 1)
            self.run_all_ok({"schedule": schedule, "workload": {"use": "mlp", "layers": [24, 50, 8], "m": 5}}, 1,
                            "--save-tensors", "t")
            t = {path.stem: np.load(path).astype(float) for path in (self.folder / "t").iterdir()}
            hidden = np.maximum(t["a"] @ t["b0"] + t["bias0"], 0)
            np.testing.assert_allclose(t["out"], np.maximum(hidden @ t["b1"] + t["bias1"], 0), atol=0.01)

    def test_every_8_bit_float_is_widened_exactly(self):
        for dtype, exponent_bits, count in (("f8e4m3", 4, 127), ("f8e5m2", 5, 124)):
            steps, bias = 2 ** (7 - exponent_bits), 2 ** (exponent_bits - 1) - 1
            values = np.array([(i % steps + steps * (i >= steps)) / steps * 2.0 ** (max(i // steps, 1) - bias)
                               for i in range(count)])
            matrix = np.diag(np.concatenate([values, -values]))
            (self.folder / "given").mkdir(exist_ok=True)
            for name in "ab":
                np.save(self.folder / f"given/{name}.npy", matrix)
            for schedule in SCHEDULES:
                workload = {"sizes": [2 * count] * 3, "dtypes": [dtype, "f32"]}
                self.run_all_ok({"schedule": schedule, "workload": workload},
                                1, "--load-tensors", "given", "--save-tensors", "t")
                np.testing.assert_array_equal(np.load(self.folder / "t/out.npy"), matrix @ matrix)
