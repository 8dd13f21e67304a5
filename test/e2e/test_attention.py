"""Attention is found however it is written, runs as one kernel, and is right."""

import json
import os
import random

import numpy as np

from attention_programs import Attention, draw_attention
from harness import EXTENDED, QUICK, SOURCE, extended
from programs import SCHEDULES, ProgramTest

SMALL = {"use": "attention", "batch": 1, "heads": 4, "kv_heads": 2, "q_len": 20, "kv_len": 40, "head_dim": 32}


class Finding(ProgramTest):
    def kinds_in(self, file):
        return [kernel["kind"] for kernel in json.loads(self.call("inspect", file, "--json").stdout)["kernel_list"]]

    def test_pytorchs_spellings_are_one_kernel(self):
        for name in ("attention", "attention_causal_grouped", "sdpa"):
            self.assertEqual(self.kinds_in(SOURCE / f"test/programs/{name}.mlir"), ["attention"], name)
        block = self.kinds_in(SOURCE / "test/programs/decoder_block.mlir")
        self.assertEqual(block.count("attention"), 1)
        self.assertLessEqual(len(block), 12)

    def test_pytorchs_masks_and_dynamic_lengths_are_found_too(self):
        for name, sizes in (("masked_sdpa", {}), ("dynamic_causal_sdpa", {"m": 37})):
            self.run_workload({"mlir": str(SOURCE / f"test/payloads/{name}.mlir"), **sizes}, "xegpu")
            self.assertEqual(self.kinds(), ["attention"])
        # The causal mask has become a limit, and leaves nothing to do for each score.
        self.assertEqual(self.point["kernels"][0]["params"]["q_tile"], 16)

    def test_heads_are_read_and_written_where_they_lie(self):
        text = Attention(b=2, h=2, g=2, q="bihgd", k="bjhd", v="jbhe", out="bihge", steps=("bias", "mask")).text()
        self.assertEqual(self.kinds_in(self.write("f.mlir", text)), ["attention"])

    def test_what_only_resembles_it_is_left_alone(self):
        text = Attention().text()
        along_queries = text.replace("dimension(4)", "dimension(3)")
        scores = Attention().tensor("bhgij", "f32")
        out = Attention().tensor("bhgie", "f16")
        returns_weights = (text.replace(f") -> {out} {{", f") -> ({out}, {scores}) {{")
                           .replace(f"return %out : {out}", f"return %out, %weights : {out}, {scores}"))
        for other in (along_queries, returns_weights):
            self.assertNotIn("attention", self.kinds_in(self.write("f.mlir", other)))

    def test_what_a_schedule_refuses_runs_unfused_and_says_why(self):
        self.run_workload({**SMALL, "head_dim": 272}, "xegpu")
        self.assertNotIn("attention", self.kinds())
        self.assertIn("rule 'head-size'", " ".join(kernel.get("note", "") for kernel in self.point["kernels"]))

    def test_a_schedule_may_turn_it_off(self):
        self.write("s.yaml", {"extends": "cpu", "kernels": {"attention": "generic"}})
        self.run_workload(SMALL, "s.yaml")
        self.assertEqual(self.kinds()[:2], ["contraction", "rows"])

    def test_a_pinned_parameter_that_breaks_a_rule_is_illegal(self):
        self.write("c.yaml", {"schedule": "cuda", "workload": SMALL, "params": {"attention.kv_tile": 24}})
        self.assertIn("rule 'key-tile'", self.call("run", "c.yaml", code=2).stderr)


class Answers(ProgramTest):
    def test_work_on_the_scores_agrees_with_numpy(self):
        attention = Attention(b=2, g=2, i=35, j=150, e=40, window=50, steps=("cap", "bias", "causal", "window"))
        for schedule in SCHEDULES:
            saved = self.run_text(attention.text(), schedule)
            self.assertEqual(self.kinds(), ["attention"])
            self.assert_close(saved["out"], attention.answer(saved), 1e-3)

    def test_scores_that_keep_growing_raise_the_peak(self):
        """The kernels go through the keys in opposite orders, and let a peak lag."""
        attention = Attention(i=2, j=400, scale=1.0)
        keys = np.linspace(-200, 200, 400).reshape(1, 1, 400, 1) / 32 * np.ones(32)
        given = {"arg0": np.array([1, -1]).reshape(1, 1, 1, 2, 1) * np.ones(32), "arg1": keys,
                 "arg2": np.random.default_rng(1).normal(size=(1, 1, 400, 32))}
        given = {name: values.astype(np.float16) for name, values in given.items()}
        for schedule in SCHEDULES:
            saved = self.run_workload({"mlir": self.write("f.mlir", attention.text())}, schedule, given,
                                      params={"splits": 1})
            self.assert_close(saved["out"], attention.answer(saved), 2e-3)

    def test_a_query_that_sees_no_key_gives_nan_or_for_pytorch_zero(self):
        for schedule in SCHEDULES:
            out = self.run_text(Attention(i=9, j=5, steps=("causal",)).text(), schedule)["out"][0, 0, 0]
            self.assertEqual(np.isnan(out).all(1).tolist(), [True] * 4 + [False] * 5)
            given = {f"arg{number}": np.ones((2, 2, 33, 32), np.float16) for number in range(3)}
            given["arg0"][0, 0, 3, 0] = -np.inf
            out = self.run_workload({"mlir": str(SOURCE / "test/programs/sdpa.mlir")}, schedule, given)["out"]
            self.assertEqual((out[0, 0, 3].tolist(), out[0, 0, 4].tolist()), ([0] * 32, [1] * 32))

    def test_one_kernel_takes_any_lengths(self):
        workload = {**SMALL, "causal": True, "dynamic": ["batch", "q_len", "kv_len"]}
        sweep = {"grid": {"workload.q_len": [1, 37], "workload.kv_len": [37, 140]}}
        for schedule in SCHEDULES:
            for point in self.run_all_ok({"schedule": schedule, "workload": workload, "sweep": sweep}, 4)["points"]:
                self.assertEqual([kernel["kind"] for kernel in point["kernels"]], ["attention"])

    @extended
    def test_the_check_does_not_store_all_scores(self):
        """They would take 1 GiB there, and their weights as much again."""
        workload = {**SMALL, "heads": 1, "kv_heads": 1, "q_len": 2048, "kv_len": 32768, "head_dim": 16}
        for dynamic in ([], ["q_len", "kv_len"]):
            self.write("c.yaml", {"schedule": "cpu", "workload": {**workload, "dynamic": dynamic}, "measure": QUICK})
            _, status, usage = os.wait4(self.start("run", "c.yaml", "-o", "results.json").pid, 0)
            self.assertEqual(status, 0)
            self.assertLess(usage.ru_maxrss, 600 << 10)


def cpu_params(draw):
    return {"q_tile": draw.choice([1, 2, 4, 8, 16, 32]), "kv_tile": draw.choice([16, 48, 128]),
            "threads": draw.choice([1, 3])}


def xe_params(draw):
    return {"q_tile": draw.choice([2, 4, 8]), "kv_tile": draw.choice([16, 32, 64]),
            "subgroups": draw.choice([1, 4, 32]), "prefetch_blocks": draw.choice([0, 2])}


def hopper_params(draw):
    return {"q_tile": draw.choice([64, 128, 192]), "kv_tile": draw.choice([16, 48, 64]),
            "kv_stages": draw.choice([1, 2]), "q_in_registers": draw.random() < 0.5,
            "ping_pong": draw.random() < 0.5, "pair_tiles": draw.random() < 0.5}


def amd_params(draw):
    waves = draw.choice([1, 2, 4])
    return {"q_tile": 16 * waves * draw.choice([1, 2]), "kv_tile": draw.choice([32, 64]), "waves": waves}


class Draws(ProgramTest):
    def check(self, schedule, count, params, dtypes, heads, work, **config):
        draw = random.Random(schedule)
        cases = []
        for number in range(count):
            text = draw_attention(draw, dtypes, heads, work).text()
            chosen = {**params(draw), "splits": draw.choice([1, 1, 2, 5])} if number % 2 else {}
            cases.append({"name": f"draw{number}", "workload": {"mlir": self.write(f"draw{number}.mlir", text)},
                          "params": chosen})
        for point in self.run_all_ok({"schedule": schedule, "cases": cases, **config}, count)["points"]:
            self.assertIn("attention", [kernel["kind"] for kernel in point["kernels"]], point["case"])

    def test_on_the_cpu(self):
        self.check("cpu", 1000 if EXTENDED else 16, cpu_params, ["f32", "f32", "f16", "bf16"],
                   [2, 5, 24, 64, 80, 128, 256], 2e7)

    def test_on_xe(self):
        self.check("xegpu", 1000 if EXTENDED else 12, xe_params, ["f16", "bf16"], [32, 40, 64, 80, 128, 256], 2e7)

    def test_on_hopper(self):
        # With few SMs, each block of threads takes several tiles.
        self.check("cuda", 200 if EXTENDED else 10, hopper_params, ["f16", "bf16"], [8, 40, 64, 80, 128], 1e6,
                   arch={"extends": "sm_90a", "sms": 3})

    def test_without_a_matrix_engine(self):
        def params(draw):
            return {"matrix_engine": False, "q_tile": 32, "kv_tile": draw.choice([1, 3, 8])}

        for schedule in ("xegpu", "cuda"):
            self.check(schedule, 200 if EXTENDED else 6, params, ["f32", "f32", "f16"], [2, 5, 20, 30, 100, 130], 3e5)

    def test_on_amd(self):
        self.check("amdgpu", 200 if EXTENDED else 6, amd_params, ["f16", "bf16", "f32"], [8, 40, 64, 80, 128], 1e6)
        self.check("amdgpu", 100 if EXTENDED else 4, lambda draw: {"matrix_engine": False}, ["f16", "f32"],
                   [2, 5, 30, 100, 250], 3e5)


class OnXe(ProgramTest):
    def test_the_loop_over_keys_is_short_and_nothing_spills(self):
        self.use_ocloc()
        self.write("c.yaml", {"schedule": "xegpu", "workload": {"use": "attention", "causal": True},
                              "sweep": {"grid": {"workload.head_dim": [64, 128]}}})
        self.call("pack", "c.yaml", "-o", "bundle")
        for point, most in zip(self.read("bundle/manifest.json")["points"], (10, 6)):
            self.assertEqual(point["kernel"]["spill_bytes"], 0)
            self.assertLessEqual(point["kernel"]["main_loop"]["instructions_per_dpas"], most)
