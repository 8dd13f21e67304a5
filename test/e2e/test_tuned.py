"""A schedule's `tuned` entries, and other things that models' kernels need of the tool."""

import json

from harness import LhTest

ROWS_TO_SEQUENCES = """
func.func @f(%x: tensor<${batch_size}x${length}x4xf32>) -> tensor<${batch_size}x${length}xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero : tensor<${batch_size * length}xf32>
  %rows = tensor.collapse_shape %x [[0, 1], [2]]
    : tensor<${batch_size}x${length}x4xf32> into tensor<${batch_size * length}x4xf32>
  %sums = linalg.reduce { arith.addf } ins(%rows : tensor<${batch_size * length}x4xf32>)
    outs(%zeros : tensor<${batch_size * length}xf32>) dimensions = [1]
  %out = tensor.expand_shape %sums [[0, 1]] output_shape [${batch_size}, ${length}]
    : tensor<${batch_size * length}xf32> into tensor<${batch_size}x${length}xf32>
  return %out : tensor<${batch_size}x${length}xf32>
}
"""


class Tuned(LhTest):
    def depths(self, workload, **config):
        self.write("mine.yaml", {"extends": "cpu", "tuned": [
            {"when": "n == 48", "params": {"reg_tile": [6, 5], "k_tile": 8}},  # which is illegal
            {"when": "n == 48 && most.m > 8", "params": {"k_tile": 16}},
            {"when": "dynamic.m && most.m == 8", "params": {"k_tile": 24}}]})
        name = self.write("c.yaml", {"workload": {"dtypes": "f32", **workload}, "schedule": "mine.yaml", **config})
        (point,) = json.loads(self.call("plan", name, "--json").stdout)["points"]
        return [kernel["params"]["k_tile"] for kernel in point["kernels"]]

    def test_each_kernel_takes_the_first_legal_entry_that_holds(self):
        self.assertEqual(self.depths({"sizes": [32, 48, 64]}), [16])
        self.assertEqual(self.depths({"m": 32, "layers": [64, 48, 32]}), [16, 48])
        self.assertEqual(self.depths({"sizes": [5, 48, 64], "dynamic": ["m"]}), [24])
        self.assertEqual(self.depths({"sizes": [32, 48, 64], "dynamic": ["m"]}, variants=[]), [16])
        self.assertEqual(self.depths({"sizes": [32, 48, 64]}, params={"k_tile": 32}), [32])


class Reference(LhTest):
    def test_one_dimension_becomes_two_dynamic_ones(self):
        self.write("w.yaml", {"keys": {"batch_size": 3, "length": 5}, "payload": ROWS_TO_SEQUENCES})
        self.run_all_ok({"workload": {"use": "w.yaml", "dynamic": ["batch_size", "length"]}, "schedule": "cpu"}, 1)
