"""Every legal point is right on the simulator, and Intel's own tools agree."""

import subprocess

import draws
from harness import BUILD, EXTENDED, LH_EXEC, OCLOC, SOURCE, TOOLS, LhTest, extended, statuses


class Draws(LhTest):
    def assert_all_ok(self, cases, *flags):
        return self.run_all_ok({"cases": cases, "measure": {}}, len(cases), *flags)

    def pack(self, cases, *flags):
        self.call("pack", self.write("draws.yaml", {"cases": cases}), "-o", "bundle", *flags)
        return self.read("bundle/manifest.json")["points"]

    def test_random_points_are_right_and_pass_a_current_validator(self):
        if EXTENDED:
            self.use_ocloc()
        count = 2000 if EXTENDED else 80
        for point in self.pack(draws.xe_cases(count, seed=1)):
            self.call("bundle/" + point["launches"][0]["file"], program=OCLOC.with_name("spirv-val"))
        self.call("bundle", "-o", "results.json", program=LH_EXEC)
        results = self.results("results.json")
        self.assertEqual(statuses(results), ["ok"] * count)
        self.assertEqual({"registers" in p["kernel"] for p in results["points"]}, {EXTENDED})

    def test_known_hard_shapes(self):
        shapes = [[1, 1, 1], [18, 32, 96], [1020, 1152, 1152], [7, 13, 36], [64, 64, 16],
                  [64, 13, 64], [32, 64, 32], [3, 50257, 64], [2, 8388616, 1], [1, 1, 8388616]]
        cases = [{"workload": {"sizes": sizes}} for sizes in shapes]
        cases.append({"workload": {"sizes": [64, 40, 64], "post_ops": ["bias"]}})
        cases.append({"workload": {"sizes": [200, 96, 64]}, "params": {"sg_tile": [64, 32]}})
        cases.append({"workload": {"sizes": [200, 150, 64]}, "params": {"wg_tile": [128, 144], "registers": 256}})
        self.assert_all_ok(cases)

    def test_8_bit_floats(self):
        if EXTENDED:
            self.use_ocloc()
        types = [[a, out] for a in ("f8e4m3", "f8e5m2") for out in ("f32", "f16", "bf16")]
        self.assert_all_ok(draws.cases(300 if EXTENDED else 24, 6, types, draws.xe_params))

    def test_shipped_configs(self):
        for config, count in [("xegpu_matmul", 1), ("xegpu_first_sweep", 6)] + [("xegpu_llm", 12)] * EXTENDED:
            self.assertEqual(self.run_lh(config)["counts"]["ok"], count)

    def test_default_kernels_do_not_spill(self):
        self.use_ocloc()
        count = 300 if EXTENDED else 8
        cases = draws.cases(count, 2, draws.XE_TYPES, lambda *_: {})
        cases += [{"workload": case["workload"]}
                  for case in draws.cases(count, 3, draws.XE_TYPES, lambda *_: {}, most=6000)]
        for arch in ("b580", "max1100"):
            points = self.pack(cases, "--set", f"arch={arch}")
            spilling = [(p["workload"], p["params"]) for p in points if p["kernel"]["spill_bytes"]]
            self.assertEqual(spilling, [], arch)

    def test_main_loop_is_tight(self):
        self.use_ocloc()
        limits = [({}, 1.7), ({"dtypes": ["bf16", "f32"]}, 1.9), ({"transpose_b": True}, 1.9),
                  ({"sizes": [4000] * 3}, 1.9)]
        for point, (_, limit) in zip(self.pack([{"workload": w} for w, _ in limits]), limits):
            loop = point["kernel"]["main_loop"]
            self.assertLessEqual(loop["instructions_per_dpas"], limit, point["workload"])
            self.assertGreater(loop["prefetches"], 0)

    def test_offline_compiler_is_not_believed_blindly(self):
        self.use_ocloc()
        llvm = self.call("dump", "--stage", "llvm").stdout
        self.write("k.ll", llvm.replace("read_16b_32r16x2c", "read_16b_24r16x2c"))
        self.call("pack", "--from-stage", "llvm", "k.ll", "-o", "bundle", code=1)
        self.env["LH_OCLOC"] = str(self.folder / self.write("old", "#!/bin/sh\necho 22.43.24595"))
        (self.folder / "old").chmod(0o755)
        self.assertIn("is older than", self.call("dump", "--stage", "isa", code=3).stderr)

    @extended
    def test_second_opinion_of_opencl(self):
        self.pack(draws.xe_cases(30, seed=4))
        prefix = TOOLS / "opencl"
        self.env.update(OCL_ICD_VENDORS=str(prefix / "etc/OpenCL/vendors"),
                        LD_LIBRARY_PATH=str(prefix / "lib"))
        done = subprocess.run(
            [BUILD / "bin/lh-opencl", prefix / "lib/libOpenCL.so.1",
             SOURCE / "test/opencl/builtins.cl", self.folder / "bundle"],
            env=self.env, capture_output=True, text=True)
        lines = done.stdout.splitlines()
        self.assertEqual([line for line in lines if not line.endswith(": ok")], [])
        self.assertEqual(len(lines), 30, done.stderr)

    @extended
    def test_current_level_zero_loader(self):
        self.env.update(LH_ZE_LOADER=str(TOOLS / "opencl/lib/libze_loader.so.1"),
                        LD_LIBRARY_PATH=str(TOOLS / "opencl/lib"), ZE_ENABLE_HANDLE_LIFETIME="1")
        results = self.assert_all_ok(draws.xe_cases(20, seed=5))
        self.assertGreater(int(results["device"]["loader"].split(".")[3]), 20)
        self.use_card()
        self.assertEqual(self.run_lh("--sizes", 64, 64, 64)["points"][0]["time_ms"], 5)
