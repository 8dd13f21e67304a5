"""What is derived from constant inputs alone is made once, and is not timed."""

from harness import LH_EXEC, QUICK, LhTest

DERIVED_WEIGHTS = """
!x = tensor<8x64xf32>
!w = tensor<64x32xf32>
!y = tensor<8x32xf32>
func.func @f(%x: !x, %w: !w) -> !y {
  %powers = math.exp %w : !w
  %zeros = arith.constant dense<0.0> : !y
  %y = linalg.matmul ins(%x, %powers : !x, !w) outs(%zeros : !y) -> !y
  return %y : !y
}
"""


class Constants(LhTest):
    def pack(self, schedule, workload):
        self.call("pack", self.write("c.yaml", {"schedule": schedule, "workload": workload, "measure": QUICK}),
                  "-o", "bundle")
        return [launch.get("once", False) for launch in self.read("bundle/manifest.json")["points"][0]["launches"]]

    def run_bundle(self):
        self.call("bundle", "-o", "results.json", program=LH_EXEC)
        return self.results("results.json")["points"][0]

    def test_a_repack_of_a_constant_is_not_timed(self):
        self.use_cuda_card()  # each launch takes 1 ms on it
        ragged = {"sizes": [16, 67, 35]}
        for constant, once in (([], [False] * 3), (["b"], [False, True, False])):
            self.assertEqual(self.pack("cuda", {**ragged, "constant": constant}), once)
            point = self.run_bundle()
            self.assertEqual((point["status"], point["time_ms"]), ("ok", once.count(False)))

    def test_a_kernel_on_constants_runs_once(self):
        workload = {"mlir": self.write("f.mlir", DERIVED_WEIGHTS)}
        self.assertNotIn(True, self.pack("cpu", {**workload, "constant": ["arg0"]}))
        once = self.pack("cpu", {**workload, "constant": ["arg1"]})
        self.assertEqual((once[0], once[-1]), (True, False))
        self.assertEqual(self.run_bundle()["status"], "ok")

    def test_a_launch_on_a_changing_input_may_not_run_once(self):
        self.pack("cpu", {"sizes": [8, 8, 8]})
        manifest = self.read("bundle/manifest.json")
        manifest["points"][0]["launches"][0]["once"] = True
        self.write("bundle/manifest.json", manifest)
        self.assertIn("no constant input", self.call("bundle", program=LH_EXEC, code=2).stderr)
