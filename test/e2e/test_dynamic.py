"""Dynamic shapes, variants, bundles of winners, and micro-kernels."""

import draws
from harness import BUILD, EXTENDED, LH_EXEC, QUICK, SOURCE, LhTest

TYPES = {"xegpu": ["f16", "f32"], "cpu": ["f32", "f32"]}


def config(schedule, rows, **more):
    return {"schedule": schedule, "measure": QUICK, "sweep": {"grid": {"workload.m": rows}},
            "workload": {"n": 64, "k": 96, "dtypes": TYPES[schedule], "dynamic": ["m"]}, **more}


def variants(results):
    return [point["variant"] for point in results["points"]]


class Dynamic(LhTest):
    def test_generated_tests(self):
        count = 0 if EXTENDED else 4
        self.call("gen", "--tests", "--count", count, "--seed", 1, "-o", "tests")
        self.use_cuda_card()
        for schedule, types in (("xegpu", 5), ("cpu", 7), ("cuda", 4)):
            self.run_all_ok(f"tests/{schedule}.yaml", 4 * (count or 32 * types))
        if EXTENDED:
            self.run_all_ok("tests/amdgpu.yaml", 4 * 32 * 8)

    def test_random_points_are_right(self):
        count = 300 if EXTENDED else 10
        self.run_all_ok({"cases": draws.with_dynamic_sizes(draws.xe_cases(count, 7), 7)}, count)
        self.run_all_ok({"schedule": "cpu", "cases": draws.with_dynamic_sizes(draws.cpu_cases(count, 8), 8)}, count)

    def test_one_compilation_and_a_choice_at_launch(self):
        rows = [1, 8, 9, 33, 128, 129, 1000, 2, 3, 4]
        results = self.run_all_ok(config("xegpu", rows), len(rows), "--jobs", 1)
        self.assertEqual(len({point["kernel"]["sha256"] for point in results["points"]}), 1)
        self.assertEqual(variants(results)[:7], ["m-to-8"] * 2 + ["m-to-32"] + ["m-to-128"] * 2 + ["general"] * 2)
        for spelling in ("specialize", "params.specialize", "workload.specialize"):
            plain = self.run_all_ok(config("xegpu", [1, 200]), 2, "--set", spelling + "=false")
            self.assertEqual(variants(plain), ["general"] * 2)

    def test_a_variant_does_not_depend_on_what_was_compiled_before_it(self):
        """LLVM's stale state shows only when an address comes up again, which is in most runs of these."""
        many = [{"name": f"v{m}", "when": f"m == {m}"} for m in range(1, 13)]
        self.write("mine.yaml", {"extends": "xegpu", "variants": many})
        self.write("c.yaml", {
            "schedule": "mine.yaml", "workload": {"sizes": [1, 48, 400], "dynamic": ["m", "k"]},
            "params": {"split_k": 3, "repack_a": True, "repack_b": True, "sg_tile": [8, 16], "wg_tile": [8, 16]}})
        hashes = set()
        for _ in range(4):
            self.call("pack", "c.yaml", "-o", "bundle")
            hashes.add(self.read("bundle/manifest.json")["points"][0]["kernel"]["sha256"])
        self.assertEqual(len(hashes), 1)

    def test_a_schedule_declares_variants(self):
        self.write("mine.yaml", {"extends": "cpu", "variants": [
            {"name": "thirds", "when": "m % 3 == 0 && 30 >= m", "params": {"reg_tile": [3, 16]}},
            {"name": "listed", "when": "m in [5, 33] || max(m, 2) == 2 && k == 96"}]})
        results = self.run_all_ok({**config("cpu", [3, 30, 33, 5, 1, 4]), "schedule": "mine.yaml"}, 6)
        self.assertEqual(variants(results), ["thirds"] * 2 + ["listed"] * 3 + ["general"])
        self.assertEqual(results["points"][0]["params"]["reg_tile"], [3, 16])
        for when, message in (("k_tile > m", "not by parameters"), ("is_pow2(m)", "may use on a dynamic size only")):
            self.write("mine.yaml", {"extends": "cpu", "variants": [{"name": "x", "when": when}]})
            self.assertRegex(self.call("run", "all-ok.yaml", code=2).stderr, "mine.yaml:1:.*" + message)

    def test_limits(self):
        self.assertIn("at most 4194304", self.call("plan", self.write("c.yaml", config("cpu", [5e6])), code=2).stderr)

    def test_the_xe_main_loop_stays_tight(self):
        self.use_ocloc()
        for m in (128, 1024):
            self.call("pack", "--sizes", m, 4096, 4096, "--set", "sweep.grid.workload.dynamic=[[], [m]]", "-o", "b")
            static, dynamic = self.read("b/manifest.json")["points"]
            loops = static["kernel"]["main_loop"], dynamic["kernel"]["variants"][dynamic["variant"]]["main_loop"]
            self.assertLessEqual(loops[1]["instructions_per_dpas"], 1.1 * loops[0]["instructions_per_dpas"], m)


class Engine(LhTest):
    def test_winners_become_one_bundle(self):
        for schedule, device in (("cpu", "cpu"), ("xegpu", "sim")):
            sweep = config(schedule, [4, 40])
            sweep["workload"]["dynamic"] = []
            sweep["sweep"]["grid"]["k_tile"] = [16, 32]
            tuned = self.run_lh(self.write("sweep.yaml", sweep))
            self.call("pack", "--best", "results.json", "-o", schedule)
            manifest = self.read(f"{schedule}/manifest.json")
            self.assertEqual((manifest["requires"], variants(manifest)), (["dynamic"], ["m-to-4", "m-to-40"]))
            self.assertEqual(manifest["points"][0]["launches"], manifest["points"][1]["launches"])
            by_id = {point["id"]: point["params"] for point in tuned["points"]}
            for winner, point in zip(tuned["winners"], manifest["points"]):
                self.assertEqual(point["params"], by_id[winner["id"]])

            self.call(schedule, "--sizes", 21, 64, 96, "-o", "r.json", program=LH_EXEC)
            self.assertEqual(variants(self.results("r.json")), ["m-to-40"])
            self.assertIn("n is not dynamic", self.call(schedule, "--sizes", 1, 1, 96, program=LH_EXEC, code=2).stderr)
            served = self.call(schedule, device, 1, 300, 5, program=BUILD / "bin/lh-engine-example").stdout
            self.assertEqual(served.splitlines(), ["m=1 variant=m-to-4 last=96", "m=300 variant=general last=96",
                                                   "m=5 variant=m-to-40 last=96"])


class Ukernels(LhTest):
    SHIPPED = {"xegpu": "xe_halves", "cpu": "cpu_outer"}

    def test_shipped_ones_on_static_and_dynamic_shapes(self):
        self.use_ocloc()
        for schedule, name in self.SHIPPED.items():
            grid = {"workload.dynamic": [[], ["m"], ["m", "n", "k"]], "workload.sizes": [[96, 128, 64], [77, 70, 99]],
                    "ukernel": ["none", name]}
            points = self.run_all_ok({"schedule": schedule, "workload": {"dtypes": TYPES[schedule], "batch": 2},
                                      "sweep": {"grid": grid}}, 12)["points"]
            self.assertNotEqual(points[0]["kernel"]["sha256"], points[1]["kernel"]["sha256"])

    def test_a_users_own_is_used_and_watched(self):
        for schedule, right, wrong in (("xegpu", "constant 16", "constant 0"), ("cpu", "%a5 : v", "%a4 : v")):
            text = (SOURCE / f"ukernels/{self.SHIPPED[schedule]}.mlir").read_text()
            self.write("my kernels/k.mlir", text)
            self.write("my kernels/c.yaml", config(schedule, [64], params={"ukernel": "k.mlir"}))
            self.run_lh("my kernels/c.yaml")
            self.write("my kernels/k.mlir", text.replace(right, wrong))
            self.assertEqual(self.run_lh("my kernels/c.yaml", code=1)["counts"]["wrong"], 1)
            self.write("my kernels/k.mlir", text.replace("return", "retrun"))
            self.assertRegex(self.call("run", "my kernels/c.yaml", code=1).stderr, r"k.mlir:\d+:\d+: .*retrun")

    def test_a_sweep_counts_those_that_do_not_fit(self):
        sweep = config("cpu", [12], params={"ukernel": "cpu_outer"})
        sweep["sweep"]["grid"]["reg_tile"] = [[6, 16], [4, 16]]
        self.assertEqual(self.run_all_ok(sweep, 1)["illegal_by_rule"], {"ukernel-fits": 1})
