"""Workloads as YAML files: the shipped ones beside NumPy, and a user's own."""

import json

import numpy as np

from harness import LH_EXEC, QUICK, SOURCE
from programs import SCHEDULES, ProgramTest

OWN = str(SOURCE / "examples/column_peak.yaml")


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layer_norm(t, keys):
    centred = t["x"] - t["x"].mean(1, keepdims=True)
    return centred / np.sqrt(centred.var(1, keepdims=True) + keys["epsilon"]) * t["weight"] + t["bias"]


def attention(t, keys):
    k, v = (np.repeat(t[name], keys["heads"] // keys["kv_heads"], 1) for name in "kv")
    scores = t["q"] @ k.swapaxes(2, 3) / np.sqrt(keys["head_dim"])
    if keys["causal"]:
        scores[..., ~np.tri(keys["q_len"], keys["kv_len"], keys["kv_len"] - keys["q_len"], bool)] = -np.inf
    return softmax(scores) @ v


def gated_matmul(t, keys):
    gate = t["a"] @ t["gate"].T
    return gate / (1 + np.exp(-gate)) * (t["a"] @ t["up"].T)


def quantized_matmul(t, keys):
    b = t["b"].astype(int)
    if keys["weights"] == "int4":
        b = np.stack([b & 15, b >> 4 & 15], -1).reshape(keys["n"], -1) - 8
    return t["a"] @ (b * np.repeat(t["scales"], keys["group"], 1)).T


def grouped_matmul(t, keys):
    assert t["ends"][-1] == keys["m"] and (np.diff(t["ends"]) >= 0).all()
    groups = np.searchsorted(t["ends"], np.arange(keys["m"]), "right")
    return np.einsum("mk,mnk->mn", t["a"], t["b"][groups])


def conv2d(t, keys):
    margin = (keys["padding"],) * 2
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(t["x"], [(0, 0), margin, margin, (0, 0)]), (keys["kernel"],) * 2, (1, 2))
    return np.einsum("bhwcij,fijc->bhwf", windows[:, ::keys["stride"], ::keys["stride"]], t["w"])


HEADS = {"batch": 2, "heads": 4, "kv_heads": 2, "q_len": 5, "kv_len": 19, "head_dim": 16}
SHIPPED = [
    ("softmax", {"rows": 5, "columns": 1100, "dtype": "bf16"}, lambda t, keys: softmax(t["x"])),
    ("layer_norm", {"rows": 7, "columns": 197, "epsilon": 0.25, "dtype": "f32"}, layer_norm),
    ("rms_norm", {"rows": 3, "columns": 2048, "epsilon": 0.5, "dtype": "f16"},
     lambda t, keys: t["x"] / np.sqrt((t["x"] ** 2).mean(1, keepdims=True) + keys["epsilon"]) * t["weight"]),
    ("attention", {**HEADS, "causal": True, "dtype": "f16"}, attention),
    ("gated_matmul", {"m": 9, "n": 40, "k": 64, "dtype": "bf16"}, gated_matmul),
    ("quantized_matmul", {"m": 3, "n": 24, "k": 64, "group": 16, "weights": "int4", "dtype": "f16"}, quantized_matmul),
    ("quantized_matmul", {"m": 1, "n": 9, "k": 48, "group": 16, "weights": "int8", "dtype": "f32"}, quantized_matmul),
    ("grouped_matmul", {"m": 13, "n": 10, "k": 24, "groups": 5, "dtype": "bf16"}, grouped_matmul),
    ("conv2d", {"batch": 2, "height": 9, "width": 7, "channels": 3, "filters": 8, "kernel": 3, "stride": 2,
                "padding": 1, "dtype": "f16"}, conv2d)]
ROUNDING = {"f32": 1e-6, "f16": 1e-3, "bf16": 8e-3}


class Shipped(ProgramTest):
    def check(self, schedule, name, keys, answer, **more):
        with self.subTest(f"{name} on {schedule}"):
            saved = self.run_workload({"use": name, **keys, **more}, schedule)
            wide = {name: values.astype(float) for name, values in saved.items()}
            self.assert_close(saved["out"], answer(wide, keys), ROUNDING[keys["dtype"]])

    def test_each_agrees_with_numpy(self):
        for schedule in (*SCHEDULES, "amdgpu"):
            for name, keys, answer in SHIPPED:
                self.check(schedule, name, keys, answer)

    def test_any_size_may_be_dynamic(self):
        dynamic = {"layer_norm": ["rows", "columns"], "attention": ["q_len", "kv_len"],
                   "quantized_matmul": ["m", "k"], "grouped_matmul": ["m"], "conv2d": ["batch", "height"]}
        for turn, (name, keys, answer) in enumerate(case for case in SHIPPED if case[0] in dynamic):
            self.check(SCHEDULES[turn % 3], name, keys, answer, dynamic=dynamic[name])

    def test_a_broken_rule_is_counted(self):
        self.write("c.yaml", {"workload": {"use": "attention", "heads": 6},
                              "sweep": {"grid": {"workload.kv_heads": [2, 4]}}})
        plan = json.loads(self.call("plan", "c.yaml", "--json").stdout)
        self.assertEqual(plan["illegal_by_rule"], {"whole-groups": 1})


class Own(ProgramTest):
    def test_it_sweeps_over_its_keys_on_every_target(self):
        for schedule in SCHEDULES:
            sweep = {"grid": {"workload.rows": [3, 300, 900], "workload.dtype": ["FP16", "f32"]}, "where": "rows < 500"}
            config = {"schedule": schedule, "workload": {"use": OWN, "columns": 40}, "sweep": sweep}
            results = self.run_all_ok(config, 4)
            self.assertEqual({point["workload"]["dtype"] for point in results["points"]}, {"f16", "f32"})
            t = self.run_workload({"use": OWN, "rows": 77, "columns": 33}, schedule)
            np.testing.assert_array_equal(t["out"], np.abs(t["x"]).max(0))

    def test_one_bundle_runs_at_any_dynamic_size(self):
        self.write("c.yaml", {"schedule": "cpu", "measure": QUICK,
                              "workload": {"use": OWN, "rows": 5, "columns": 40, "dynamic": ["rows"]}})
        self.call("pack", "c.yaml", "-o", "bundle")
        self.call("bundle", "--set", "rows=123", "--save-tensors", "t", "-o", "r.json", program=LH_EXEC)
        wanted = np.abs(np.load(self.folder / "t/x.npy")).max(0)
        np.testing.assert_array_equal(np.load(self.folder / "t/out.npy"), wanted)
        self.assertEqual(np.load(self.folder / "t/x.npy").shape, (123, 40))
        errors = self.call("bundle", "--set", "columns=8", program=LH_EXEC, code=2).stderr
        self.assertIn("columns is not dynamic", errors)

    def test_parameters_carry_their_kind(self):
        config = {"schedule": "cpu", "workload": {"use": "attention", **HEADS, "dtype": "f32"},
                  "params": {"threads": 1, "k_unroll": 2}, "sweep": {"grid": {"rows.width": [4, 8]}}}
        for point, width in zip(self.run_all_ok(config, 2)["points"], (4, 8)):
            self.assertEqual({kernel["params"]["threads"] for kernel in point["kernels"]}, {1})
            for kind, name, value in (("rows", "width", width), ("contraction", "k_unroll", 2)):
                chosen = {kernel["params"][name] for kernel in point["kernels"] if kernel["kind"] == kind}
                self.assertEqual(chosen, {value})
        self.assertIn("has the parameter 'k_tile'",
                      self.call("dump", "--set", "workload={use: softmax}", "--set", "params.k_tile=32", code=2).stderr)

    def test_the_best_point_is_exported_with_its_file(self):
        self.write("c.yaml", {"schedule": "cpu", "measure": QUICK, "workload": {"use": OWN, "rows": 9, "columns": 40},
                              "sweep": {"grid": {"width": [4, 8]}}})
        self.run_lh("c.yaml")
        self.call("export", "--best", "results.json", "-o", "out/best.yaml")
        self.assertEqual(self.run_lh("out/best.yaml", output="again.json")["points"][0]["workload"]["rows"], 9)

    def test_a_users_file_keeps_a_name_that_is_now_shipped(self):
        self.write("attention.yaml", {"sizes": [8, 16, 32]})
        point = self.run_all_ok({"workload": {"use": "attention"}}, 1)["points"][0]
        self.assertEqual(point["workload"]["sizes"], [8, 16, 32])

    def test_faults_name_their_place(self):
        text = (SOURCE / "examples/column_peak.yaml").read_text()
        line = next(i for i, each in enumerate(text.splitlines(), 1) if "math.absf" in each)
        for workload, edit, message in (
                ({"row": 3}, text, r"c.yaml:\d+:\d+: unknown key 'row' .* did you mean 'rows'"),
                ({"rows": 2.5}, text, "expected a whole number"),
                ({"dtype": "f15"}, text, "unknown type 'f15'"),
                ({"constant": ["y"]}, text, "which is no input"),
                ({}, text.replace("math.absf", "math.abs"), rf"w.yaml:{line}:\d+: .*math.abs"),
                ({}, text.replace("[x]", "[x, y]"), "has 1 arguments, and the workload names 2"),
                ({"dynamic": ["rows"]}, text.replace("constant 0.0", "constant ${1.0 / rows}"),
                 "depends on a dynamic key")):
            self.write("w.yaml", edit)
            self.write("c.yaml", {"workload": {"use": "w.yaml", **workload}})
            self.assertRegex(self.call("dump", "c.yaml", "--stage", "initial", code=2).stderr, message)
