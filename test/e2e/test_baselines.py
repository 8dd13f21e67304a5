"""Workloads that are no product have libraries and programs as baselines, and a roofline too."""

import sys

from harness import QUICK, TOOLS, LhTest, extended

SOFTMAX = {"use": "softmax", "rows": 5, "columns": 37, "dtype": "f32"}
ATTENTION = {"use": "attention", "batch": 2, "heads": 4, "kv_heads": 4, "q_len": 9, "kv_len": 9, "head_dim": 16,
             "dtype": "f32"}

BASELINE_PROGRAM = """
import json, sys
import numpy as np
for line in sys.stdin:
    request, answer = json.loads(line), {}
    if request["request"] == "load" and request["output"]:
        assert request["workload"]["use"] == "softmax" and request["tensors"]["out"]["dtype"] == "f32"
        powers = np.exp(np.fromfile(request["inputs"]["x"], np.float32).reshape(request["tensors"]["x"]["shape"]))
        (powers / powers.sum(int(sys.argv[1]), keepdims=True)).tofile(request["output"])
    elif request["request"] == "time":
        answer = {"time_ms": 2.5 * request["calls"]}
    print(json.dumps(answer), flush=True)
"""


class Baselines(LhTest):
    def entries(self, baseline, workloads):
        cases = [{"workload": workload} for workload in workloads]
        results = self.run_all_ok({"schedule": "cpu", "baselines": [baseline], "cases": cases}, len(cases))
        return [point["baselines"][0] for point in results["points"]]

    def test_a_program_is_checked_on_any_workload(self):
        self.write("c.py", BASELINE_PROGRAM)
        flags = [f"--baseline=axis{axis}={sys.executable} c.py {axis}" for axis in (1, 0)]
        point, = self.run_all_ok({"schedule": "cpu", "workload": SOFTMAX}, 1, *flags)["points"]
        right, wrong = point["baselines"]
        self.assertEqual((right["speedup"], wrong["speedup"]), (2.5 / point["time_ms"], None))

    def test_a_library_of_products_declines(self):
        entry, = self.entries("openblas", [SOFTMAX])
        self.assertEqual(entry["time_ms"], None)
        self.assertIn("takes a single product", entry["reason"])

    @extended
    def test_onednn(self):
        self.env["LH_BASELINE_PATH"] = str(TOOLS / "baselines/lib")
        norms = [{**SOFTMAX, "use": name, "epsilon": 0.25} for name in ("layer_norm", "rms_norm")]
        attentions = [{**ATTENTION, **keys} for keys in (
            {}, {"causal": True}, {"kv_heads": 2}, {"kv_heads": 1, "kv_len": 20, "causal": True},
            {"q_len": 1, "causal": True})]
        *taken, declined = self.entries("onednn", [SOFTMAX, *norms, *attentions, {
            "use": "grouped_matmul", "m": 4, "n": 4, "k": 4, "groups": 2, "dtype": "f32"}])
        self.assertEqual([entry["reason"] for entry in taken], [None] * len(taken))
        self.assertTrue(all(entry["speedup"] > 0 for entry in taken))
        self.assertIn("takes the shipped workloads attention", declined["reason"])


class Roofline(LhTest):
    def point(self, cache):
        config = {"schedule": "cpu", "workload": {**SOFTMAX, "rows": 512}, "measure": {**QUICK, "cache": cache}}
        return self.run_all_ok(config, 1)["points"][0]

    def test_a_cold_softmax_is_bound_by_memory(self):
        point = self.point("cold")
        self.assertAlmostEqual(point["roofline_share"], point["gb_per_s"] / point["timing"]["peak_gb_per_s"])

    def test_data_in_the_cache_has_no_memory_roof(self):
        point = self.point("warm")
        self.assertAlmostEqual(point["roofline_share"], point["peak_share"])
