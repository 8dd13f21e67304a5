"""The CPU target: every legal point is right, between guard pages."""

import re
import sys
from pathlib import Path

import numpy as np

import draws
from harness import BUILD, EXTENDED, LH_EXEC, QUICK, TOOLS, LhTest, extended

F32 = ["f32", "f32"]


def hottest_loop(assembly, instruction="vfmadd"):
    """Of the loops that are a single block, the one with the most multiply-adds."""
    loops = re.findall(r"^(\.LBB\w+):[^\n]*\n((?:(?!\.LBB)[^\n]*\n)*?\s+j\w+\s+\1)$", assembly, re.M)
    return max((body for _, body in loops), key=lambda body: body.count(instruction))


class Kernels(LhTest):
    def test_random_points_are_right(self):
        count = 1200 if EXTENDED else 60
        self.run_all_ok({"schedule": "cpu", "cases": draws.cpu_cases(count, seed=1)}, count)

    def test_the_tiles_of_avx512_are_right_on_any_host(self):
        arch = {"extends": "avx512", "features": ["avx2", "fma", "f16c"]}
        cases = draws.cpu_cases(20, seed=2) + draws.cases(10, 3, draws.CPU_TYPES, lambda *_: {})
        self.run_all_ok({"schedule": "cpu", "arch": arch, "cases": [{**case, "name": None} for case in cases]}, 30)

    def test_known_hard_shapes(self):
        shapes = [[1, 1, 1], [1, 4096, 1024], [1000, 1, 1000], [9, 50257, 64], [2, 3, 300000], [3100, 17, 5],
                  [300, 520, 1024]]
        grid = {"workload.sizes": shapes, "workload.dtypes": [F32, ["bf16", "bf16"]],
                "workload.transpose_b": [False, True]}
        self.run_all_ok({"schedule": "cpu", "sweep": {"grid": grid}}, 4 * len(shapes))

    def test_every_width_of_a_last_register(self):
        grid = {"workload.n": {"from": 17, "to": 32, "step": 1},
                "workload.dtypes": [["i8", "i8"], ["bf16", "bf16"], ["f16", "f16"], ["f64", "f32"]]}
        self.run_all_ok({"schedule": "cpu", "workload": {"m": 3, "k": 5}, "sweep": {"grid": grid}}, 64)

    def test_a_last_column_of_bytes_is_stored_as_bytes_with_avx512(self):
        text = self.call("dump", "cpu_llm", "--stage", "asm", "--sizes", 3, 17, 5, "--set", "arch=avx512",
                         "--set", "workload.dtypes=[i8, i8]").stdout
        self.assertEqual(re.findall(r"vmov(?:d|ss)\s+%xmm\d+, .*\(.*", text), [])
        self.assertEqual(len(re.findall(r"(?:vpextrb|movb)\s.*, .*\(", text)), 3)

    def test_an_access_past_a_buffer_crashes(self):
        flags = ["--set", "schedule=cpu", "--set", "workload.dtypes=f32", "--sizes", 1, 16, 1]
        llvm = self.call("dump", "--stage", "llvm", *flags).stdout
        self.write("k.ll", llvm.replace("  ret void", "  %wide = load volatile i40, ptr %0, align 1\n  ret void"))
        point = self.run_lh("--from-stage", "llvm", "k.ll", *flags, code=1)["points"][0]
        self.assertRegex(point["reason"], "signal 11")

    def test_main_loop_has_full_width_and_no_spill(self):
        for arch, register in (("avx2", "ymm"), ("haswell", "ymm"), ("avx512", "zmm"), ("sapphirerapids", "zmm"),
                               ("znver4", "zmm")):
            for dtype in ("f32", "f64", "bf16"):
                loop = hottest_loop(self.call(
                    "dump", "cpu_llm", "--stage", "asm", "--sizes", 1024, 1024, 1024, "--set", f"arch={arch}",
                    "--set", f"workload.dtypes={dtype}").stdout)
                products = re.findall(r"vfmadd.*", loop)
                self.assertGreaterEqual(len(products), 48 if register == "ymm" else 96, (arch, dtype))
                self.assertTrue(all(register in line for line in products), (arch, dtype))
                self.assertNotRegex(loop, r"%rsp|vmov\w+\s+%[xyz]mm", (arch, dtype))

    def test_activations_stay_in_whole_registers(self):
        text = self.call("dump", "cpu_llm", "--stage", "asm", "--sizes", 96, 96, 96, "--set", "arch=avx2",
                         "--set", "workload.post_ops=[gelu, silu, tanh, sigmoid]").stdout
        self.assertIn("vdivps", text)
        self.assertEqual(re.findall(r"\b(?:call\w*\s+\S+|vfmadd\w*ss|vroundss)", text), [])

    def test_a_bundle_for_another_cpu_is_refused(self):
        self.call("pack", "--set", "schedule=cpu", "--set", "arch=skylake-avx512", "--sizes", 8, 16, 8, "-o", "b")
        self.env["LH_CPUINFO"] = self.write("cpuinfo", "model name : Older\nflags : avx2 fma f16c bmi2\n")
        self.assertIn("needs avx512f, which Older lacks", self.call("b", program=LH_EXEC, code=3).stderr)
        self.assertIn("lacks AVX2", self.call("plan", "cpu_llm", "--set", "arch=nehalem", code=2).stderr)

    def test_a_cpu_whose_avx2_is_implied_by_later_features(self):
        for arch in ("alderlake", "lunarlake", "pantherlake", "sierraforest"):
            self.assertIn("ymm", self.call("dump", "cpu_llm", "--stage", "asm", "--set", f"arch={arch}").stdout)

    def test_a_tiny_problem_takes_one_thread_and_no_scratch(self):
        self.call("pack", "cpu_llm", "--sizes", 6, 16, 16, "--set", "params.threads=8", "-o", "b")
        point = self.read("b/manifest.json")["points"][0]
        self.assertEqual([b["role"] for b in point["buffers"]], ["input", "input", "output"])
        self.assertEqual(point["launches"][0]["block"], [1, 1, 1])

    def test_the_benchmark_times_in_turns_what_takes_the_same_tensors(self):
        self.write("c.yaml", {"schedule": "cpu", "workload": {"n": 32, "k": 16, "dtypes": F32}, "measure": QUICK,
                              "sweep": {"grid": {"workload.m": [3, 70], "workload.dynamic": [[], ["m"]]}}})
        self.call("pack", "c.yaml", "-o", "b")
        text = self.call("b", program=BUILD / "bin/lh-in-turns").stdout
        rows = re.findall(r"sizes=(\d+),.* ms=(\S+) .*over-first=(\S+)", text)
        self.assertEqual([m for m, _, _ in rows], ["3", "3", "70", "70"])
        for first, second in (rows[:2], rows[2:]):
            self.assertAlmostEqual(float(second[1]) / float(first[1]) / float(second[2]), 1, places=3)

    def test_results_give_the_share_of_the_peak(self):
        point = self.run_all_ok({"schedule": "cpu", "workload": {"sizes": [96] * 3, "dtypes": F32}}, 1)["points"][0]
        self.assertAlmostEqual(point["peak_share"], point["gflops"] / point["timing"]["peak_gflops"])


class Groups(LhTest):
    """Dot products of neighbours along K."""

    def host_flags(self):
        return re.search(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.M)[0].split()

    def check_draws(self, dtype, group, arch="host"):
        count = 200 if EXTENDED else 20
        cases = draws.cpu_group_cases(count, group, dtype, group)
        draws.with_dynamic_sizes(cases[::5], seed=1)
        self.run_all_ok({"schedule": "cpu", "arch": arch, "cases": cases}, count)

    def test_pairs_of_i8(self):
        self.check_draws("i8", 2)

    def test_pairs_of_i8_with_avx2(self):
        if "avx512bw" not in self.host_flags():
            self.skipTest("the same as the host's")
        self.check_draws("i8", 2, "avx2")

    def test_fours_of_i8(self):
        if not {"avx512_vnni", "avx_vnni"} & set(self.host_flags()):
            self.skipTest("this CPU lacks VNNI")
        self.check_draws("i8", 4)
        self.check_draws("i8", 4, {"extends": "host", "vector_bytes": 32})

    def test_pairs_of_bf16(self):
        if "avx512_bf16" not in self.host_flags():
            self.skipTest("this CPU lacks avx512_bf16")
        self.check_draws("bf16", 2)

    def test_the_ends_of_i8_neither_saturate_nor_lose_their_sign(self):
        random = np.random.default_rng(1)
        (self.folder / "given").mkdir()
        for values, k in (([-128, -1, 0, 127], 1003), ([-128], 140001), ([127], 70001)):
            a, b = (random.choice(values, shape).astype(np.int8) for shape in ((17, k), (k, 19)))
            np.save(self.folder / "given/a.npy", a)
            np.save(self.folder / "given/b.npy", b)
            config = {"schedule": "cpu", "workload": {"sizes": [17, 19, k], "dtypes": ["i8", "i32"]}}
            results = self.run_all_ok(config, 1, "--load-tensors", "given", "--save-tensors", "saved")
            self.assertGreater(results["points"][0]["params"]["k_group"], 1)
            np.testing.assert_array_equal(np.load(self.folder / "saved/out.npy"), a.astype(np.int32) @ b)

    def test_subnormals_of_bf16_count_by_default(self):
        (self.folder / "given").mkdir()
        np.save(self.folder / "given/a.npy", np.full((32, 64), 2.0 ** -130))
        np.save(self.folder / "given/b.npy", np.full((64, 32), 2.0 ** 20))
        config = {"schedule": "cpu", "workload": {"sizes": [32, 32, 64], "dtypes": ["bf16", "f32"]}}
        self.run_all_ok(config, 1, "--load-tensors", "given", "--save-tensors", "saved")
        np.testing.assert_array_equal(np.load(self.folder / "saved/out.npy"), np.full((32, 32), 2.0 ** -104))

    def test_each_cpu_gets_its_instruction_and_needs_no_more(self):
        for arch, dtypes, instruction, register, needs in (
                ("haswell", "i8, i32", "vpmaddwd", "ymm", []),
                ("alderlake", "i8, i32", "vpdpbusd", "ymm", ["avx_vnni"]),
                ("skylake-avx512", "i8, i32", "vpmaddwd", "zmm", []),
                ("znver4", "i8, i32", "vpdpbusd", "zmm", ["avx512_vnni"]),
                ("znver4", "bf16, f32", "vdpbf16ps", "zmm", ["avx512_bf16"]),
                ("znver4", "f32, f32", "vfmadd", "zmm", [])):
            with self.subTest(arch=arch, dtypes=dtypes):
                flags = ["cpu_llm", "--sizes", 1024, 1024, 1024, "--set", f"arch={arch}",
                         "--set", f"workload.dtypes=[{dtypes}]", "--set", "params.flush_subnormals=true"]
                loop = hottest_loop(self.call("dump", *flags, "--stage", "asm").stdout, instruction)
                self.assertGreaterEqual(len(re.findall(f"{instruction}.*{register}", loop)), 12)
                self.assertNotIn("%rsp", loop)
                self.call("pack", *flags, "-o", "b")
                features = self.read("b/manifest.json")["points"][0]["launches"][0]["cpu_features"]
                self.assertEqual([name for name in features if "_" in name], needs)

    def test_parameters_that_rule_out_groups_still_run(self):
        pins = [{"pack_a": False}, {"pack_b": False}, {"k_tile": 7}, {"prefetch": 4}]
        results = self.run_all_ok({"schedule": "cpu", "workload": {"sizes": [40, 50, 60], "dtypes": ["i8", "i32"]},
                                   "cases": [{"params": pin} for pin in pins]}, len(pins))
        self.assertEqual({point["params"]["k_group"] for point in results["points"]}, {1})


BASELINE_PROGRAM = """
import json, sys
import numpy as np
fault = sys.argv[1]
for line in sys.stdin:
    request, answer = json.loads(line), {}
    if request["request"] == "start":
        answer = {"version": f"threads={request['threads']}"}
    elif request["request"] == "load" and fault == "declines":
        answer = {"error": "not today"}
    elif request["request"] == "load" and request["output"]:
        m, n, k = request["workload"]["sizes"]
        a, b = (np.fromfile(request["inputs"][name], np.float32) for name in "ab")
        (a.reshape(m, k) @ b.reshape(k, n) + (fault == "wrong")).astype(np.float32).tofile(request["output"])
    elif request["request"] == "time":
        if fault == "dies":
            sys.exit("out of luck")
        answer = {"time_ms": 0 if fault == "lies" else 2.5 * request["calls"]}
    print("hello" if fault == "chats" else json.dumps(answer), flush=True)
"""


class Baselines(LhTest):
    def compare(self, baselines, cases):
        results = self.run_all_ok({"schedule": "cpu", "baselines": baselines, "cases": [
            {"workload": {"sizes": [37, 50, 61], "dtypes": F32, **case}} for case in cases]}, len(cases))
        return [{entry["name"]: entry for entry in point["baselines"]} for point in results["points"]]

    CASES = [{}, {"dtypes": ["f64", "f64"], "accumulate": True}, {"transpose_a": True, "batch": 3},
             {"transpose_b": True, "post_ops": ["bias", "relu"]},
             {"accumulate": True, "post_ops": ["mul", "gelu", "bias", {"scale": 2}, "silu", "residual", "tanh"]}]

    def test_openblas_is_checked_and_timed(self):
        *taken, refused = self.compare(["openblas"], self.CASES + [{"dtypes": ["f16", "f32"]}])
        for entries in taken:
            self.assertTrue(entries["openblas"]["check"]["passed"])
            self.assertGreater(entries["openblas"]["speedup"], 0)
        self.assertEqual((refused["openblas"]["time_ms"], refused["openblas"]["reason"]),
                         (None, "it is set up for f32 and f64 alone"))

    @extended
    def test_every_library(self):
        self.env["LH_BASELINE_PATH"] = str(TOOLS / "baselines/lib")
        timed = {"mkl": 5, "blis": 5, "onednn": 5, "libxsmm": 3}
        all_entries = self.compare(list(timed), self.CASES + [{"dtypes": ["i8", "i32"], "sizes": [5, 9, 1]}])
        self.assertEqual({name: sum(bool(each[name]["speedup"]) for each in all_entries) for name in timed}, timed)
        self.assertRegex(self.call("doctor").stdout, "onednn .*without a GPU engine")
        self.use_card()
        self.assertIn("has no GPU engine", self.call("run", "--set", "baselines=[onednn]", code=3).stderr)

    def test_a_missing_library(self):
        self.write("lib/libxsmm.so.1", "no library")
        self.env["LH_BASELINE_PATH"] = str(self.folder / "lib")
        self.assertRegex(self.call("run", "cpu_llm", "--set", "baselines=[libxsmm]", code=3).stderr,
                         "'libxsmm' is missing.*lh-fetch baselines")

    def test_programs_as_baselines(self):
        self.write("c.py", BASELINE_PROGRAM)
        self.write("c.yaml", {"schedule": "cpu", "workload": {"sizes": [5, 6, 7], "dtypes": F32}, "measure": QUICK})
        faults = ["none", "wrong", "declines", "dies", "lies"]
        flags = [f"--baseline={fault}={sys.executable} c.py {fault}" for fault in faults]
        point = self.run_lh("c.yaml", *flags)["points"][0]
        good, wrong, declines, dies, lies = point["baselines"]
        self.assertEqual((good["time_ms"], good["speedup"]), (2.5, 2.5 / point["time_ms"]))
        self.assertEqual((wrong["check"]["passed"], wrong["speedup"]), (False, None))
        self.assertEqual([each["time_ms"] for each in (declines, dies, lies)], [None] * 3)
        self.assertRegex(declines["reason"] + dies["reason"] + lies["reason"], "not today.*out of luck.*above 0")
        self.assertRegex(self.last.stdout, r"speed-up of lh\n.* lh +ok .*\n +none +ok +0.0 +2.5.*\n +wrong +wrong +1.0")

        self.assertIn("no JSON object: hello",
                      self.call("run", "c.yaml", f"--baseline=x={sys.executable} c.py chats", code=3).stderr)
        # The flag's other name.
        self.assertIn("NAME=COMMAND", self.call("run", "c.yaml", "--contestant=true", code=2).stderr)
        self.assertIn("unknown baseline", self.call("run", "c.yaml", "--set", "baselines=[x=true]", code=2).stderr)
