"""Softmax and norms on awkward data, and how much memory they move."""

import numpy as np

from harness import LH, SOURCE
from programs import ProgramTest

# Each row is too long for its team's registers, so the GPUs take it online.
ONLINE = {"team": 32, "workgroup": 32, "unroll": 2}
SETTINGS = (("cpu", {}), ("xegpu", {}), ("cuda", {}), ("xegpu", ONLINE), ("cuda", {**ONLINE, "cluster": 2}))


class AwkwardData(ProgramTest):
    def results_everywhere(self, workload, given):
        for schedule, params in SETTINGS:
            yield self.run_workload({**workload, "dtype": "f32"}, schedule, given, params=params)["out"]

    def test_masked_stretches_give_no_nan(self):
        x = np.random.default_rng(1).normal(0, 10, (5, 3000)).astype(np.float32)
        x[0, :2500] = x[1, 100:] = x[2, 1:-1] = -np.inf
        x[3] -= 1e4
        x[4] = np.linspace(-150, 50, 3000)  # every block has a new maximum, and some results are subnormal
        powers = np.exp(x.astype(float) - x.max(1, keepdims=True))
        for out in self.results_everywhere({"use": "softmax", "rows": 5, "columns": 3000}, {"x": x}):
            np.testing.assert_allclose(out, powers / powers.sum(1, keepdims=True), rtol=2e-5, atol=1e-44)

    def test_a_row_without_a_softmax_is_nan_and_spoils_no_other(self):
        x = np.ones((4, 3000), np.float32)
        x[0], x[1, 7], x[2, 2999] = -np.inf, np.nan, np.inf
        for out in self.results_everywhere({"use": "softmax", "rows": 4, "columns": 3000}, {"x": x}):
            self.assertEqual(np.isnan(out).sum(1).tolist(), [3000, 3000, 3000, 0])

    def test_the_variance_of_data_far_from_zero(self):
        x = np.random.default_rng(2).normal(1000, 1, (3, 3000)).astype(np.float32)
        x[1, 0] = 5000
        x[2] += np.linspace(0, 300, 3000)
        given = {"x": x, "weight": np.ones(3000, np.float32), "bias": np.zeros(3000, np.float32)}
        for out in self.results_everywhere({"use": "layer_norm", "rows": 3, "columns": 3000}, given):
            np.testing.assert_allclose(out.astype(float).std(1), 1, rtol=2e-5)


class Traffic(ProgramTest):
    def moved_on_xe(self, workload, **params):
        """The bytes that the work-items ask for, over those of the tensors."""
        self.write("c.yaml", {"schedule": "xegpu", "workload": workload, "params": params})
        self.call("sim", "--counters", "-o", "report.json", "--", LH, "run", "c.yaml", "--device", "sim",
                  "--save-tensors", "saved", "-o", "results.json")
        counters, = self.read("report.json")["kernels"].values()
        tensors = [np.load(path) for path in self.folder.glob("saved/*") if path.stem != "expected"]
        return (counters["global_bytes_read"] + counters["global_bytes_written"]) / sum(t.nbytes for t in tensors)

    def test_a_row_that_fits_is_read_once(self):
        for rows, columns in ((50, 197), (3, 5000)):
            workload = {"use": "softmax", "rows": rows, "columns": columns, "dtype": "f32"}
            self.assertLessEqual(self.moved_on_xe(workload), 1.1)

    def test_a_longer_row_is_read_twice(self):
        self.assertLessEqual(self.moved_on_xe({"use": "softmax", "rows": 2, "columns": 8000, "dtype": "f32"}, **ONLINE),
                             1.5)

    def test_a_norm_keeps_its_weights_for_many_rows(self):
        self.assertLessEqual(self.moved_on_xe({"use": "layer_norm", "rows": 1024, "columns": 768, "dtype": "f32"}), 1.1)

    def test_a_very_long_row_is_shared_out_and_no_copy_of_it_is_stored(self):
        for columns in (1 << 19, 524309):  # the second is prime
            self.run_workload({"use": "softmax", "rows": 1, "columns": columns, "dtype": "f32"}, "cpu")
            sizes = [kernel["sizes"] for kernel in self.point["kernels"]]
            self.assertEqual([each["rows"] for each in sizes if each["columns"] > 4096], [64, 64])
            self.assertEqual([each["rows"] for each in sizes if each["columns"] == 1], [columns])

    def test_a_few_long_columns_are_shared_out(self):
        t = self.run_workload({"use": str(SOURCE / "examples/column_peak.yaml"), "rows": 16384, "columns": 64}, "cpu")
        self.assertEqual([kernel["sizes"]["rows"] for kernel in self.point["kernels"]], [128 * 64, 64])
        np.testing.assert_array_equal(t["out"], abs(t["x"]).max(0))

    def test_pytorchs_spellings_are_one_launch(self):
        for schedule in ("xegpu", "cuda"):
            cases = [{"workload": {"mlir": str(SOURCE / f"test/programs/{name}.mlir")}}
                     for name in ("softmax", "log_softmax_middle", "layer_norm", "add_rms_norm")]
            self.call("pack", self.write("c.yaml", {"schedule": schedule, "cases": cases}), "-o", schedule)
            points = self.read(f"{schedule}/manifest.json")["points"]
            self.assertEqual([len(point["launches"]) for point in points], [1] * 4)
