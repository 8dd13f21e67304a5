"""The AMD target: its kernels on the simulator, its figures, and its runtime on a posed card."""

import re
import shutil
import sys

import numpy as np

import draws
from harness import BUILD, EXTENDED, LH_EXEC, QUICK, SOURCE, TOOLS, LhTest, extended

CHIPS = ("gfx942", "gfx950")
SMALL = ["--set", "schedule=amdgpu", "--sizes", 32, 64, 64, "--fresh"]


class Draws(LhTest):
    def check(self, chip, cases):
        self.run_all_ok({"schedule": "amdgpu", "arch": chip, "cases": cases}, len(cases))

    def test_random_points_are_right(self):
        for seed, chip in enumerate(CHIPS):
            self.check(chip, draws.amd_cases(500 if EXTENDED else 16, seed, chip))

    def test_random_dynamic_points_are_right(self):
        for seed, chip in enumerate(CHIPS, 2):
            cases = draws.amd_cases(60 if EXTENDED else 2, seed, chip, may_transpose=False)
            # The high tiles of f64 are illegal for the longest K that a dynamic kernel takes.
            cases = [case for case in cases if case["workload"]["dtypes"][0] != "f64" or not case["params"]]
            self.check(chip, draws.with_dynamic_sizes(cases, seed))

    def test_a_loop_that_ends_before_its_padded_operands(self):
        workload = {"sizes": [16, 64, 96], "dtypes": ["f8e5m2", "f32"]}
        self.check("gfx942", [{"workload": {**workload, "dynamic": dynamic}, "params": {"k_tile": 32, "stages": 2}}
                              for dynamic in ([], ["k"])])

    def test_every_float8_keeps_its_value_where_a_chip_lacks_the_type(self):
        (self.folder / "given").mkdir()
        for chip, dtype, largest, least in (("gfx942", "f8e4m3", 448, 2**-9), ("gfx950", "f8e5m2fnuz", 57344, 2**-17)):
            values = np.array([largest, -largest, least, -least, -0.0, 1.5, np.nan])
            np.save(self.folder / "given/a.npy", values[:, None])
            np.save(self.folder / "given/b.npy", values[None, :])
            self.run_lh("--set", "schedule=amdgpu", "--set", f"arch={chip}", "--sizes", 7, 7, 1, "--set",
                        f"workload.dtypes=[{dtype}, f32]", "--load-tensors", "given", "--save-tensors", "saved")
            np.testing.assert_array_equal(np.load(self.folder / "saved/out.npy"), np.outer(values, values))

    @extended
    def test_the_default_size(self):
        for chip in CHIPS:
            self.run_all_ok({"schedule": "amdgpu", "arch": chip}, 1)


class Figures(LhTest):
    def test_main_loops_are_shorter_than_irees(self):
        """Its best counts for these problems, and its bytes through LDS, are in docs/figures.md."""
        peer = {"gfx942": {"f16": (208.9, 31250), "f8e4m3fnuz": (104.9, 15625)},
                "gfx950": {"bf16": (196.5, 31250), "f8e4m3": (73.4, 15625)}}
        for chip, types in peer.items():
            cases = [{"name": dtype, "workload": {"dtypes": [dtype, "f32"], "transpose_b": True}} for dtype in types]
            self.call("pack", self.write("c.yaml", {"schedule": "amdgpu", "arch": chip, "cases": cases}), "-o", chip)
            for point, (instructions, lds) in zip(self.read(f"{chip}/manifest.json")["points"], types.values()):
                kernel, loop = point["kernel"], point["kernel"]["main_loop"]
                self.assertLess(loop["instructions_per_mflop"], 0.95 * instructions, point["params"])
                self.assertLessEqual(loop["lds_bytes_per_mflop"], lds)
                self.assertEqual([kernel["spill_bytes"], kernel["bank_conflicts"], kernel["occupancy"]], [0, 0, 2])

    def test_the_compiler_and_the_simulator_agree_on_bank_conflicts(self):
        flags = ["--set", "schedule=amdgpu", "--sizes", 64, 64, 8, "--set", "workload.transpose_b=true",
                 "--wg-tile-size", 64, 64, "--sg-tile-size", 64, 64, "--set", "params.stages=1"]
        swizzled = self.call("dump", *flags, "--stage", "mfma").stdout
        found = []
        for text in (swizzled, re.sub(r"arith.xori (%\w+), %\w+", r"arith.andi \1, \1", swizzled)):
            self.call("sim", "-o", "report.json", "--", BUILD / "bin/lh", "run", *flags, "--from-stage", "mfma",
                      self.write("edited.mlir", text), "-o", "results.json", "--fresh")
            counters, = self.read("report.json")["kernels"].values()
            found.append(counters["bank_conflicts"])
            self.assertEqual(self.read("results.json")["points"][0]["kernel"]["bank_conflicts"], found[-1])
        self.assertEqual([count > 0 for count in found], [False, True])


class Findings(LhTest):
    def break_kernel(self, params, edits):
        self.write("c.yaml", {
            "schedule": "amdgpu", "arch": "gfx950", "workload": {"sizes": [64, 64, 512], "transpose_b": True},
            "params": {"wg_tile": [64, 64], "sg_tile": [32, 16], "k_tile": 64, "split_k": 1, **params}})
        text = self.call("dump", "c.yaml", "--stage", "isa").stdout
        self.run_lh("c.yaml", "--from-stage", "isa", self.write("same.s", text))
        for pattern, replacement, outcome in edits:
            edited, count = re.subn(pattern, replacement, text)
            self.assertGreater(count, 0, pattern)
            point, = self.run_lh("c.yaml", "--from-stage", "isa", self.write("edited.s", edited), code=1)["points"]
            self.assertRegex(f"{point['status']}: {point['reason']}", outcome, pattern)

    def test_a_broken_ping_pong_is_caught(self):
        self.break_kernel({"ping_pong": True, "direct_loads": False, "stages": 2}, [
            (r"s_waitcnt vmcnt\(\d+\)", "", r"crashed: .*is used while 'buffer_load.*s_waitcnt for vmcnt"),
            (r"(?s)(ds_read_b128.*?)s_waitcnt lgkmcnt\(0\)", r"\1", "crashed: .*s_waitcnt for lgkmcnt"),
            (r"(?s)(s_setprio 0.*?)s_barrier", r"\1", "crashed: .*(a race|a barrier is missing)"),
            (r"group_segment_fixed_size \d+", "group_segment_fixed_size 1024", "crashed: .*out of bounds.*LDS"),
            (r"(v_mfma\w+ [^,]+), ([^,]+), ([^,]+),", r"\1, \3, \2,", "wrong")])

    def test_broken_direct_loads_are_caught(self):
        self.break_kernel({"ping_pong": False, "direct_loads": True, "stages": 3}, [
            (r"vmcnt\(2\)", "vmcnt(3)", "crashed: .*a direct load that may still be on its way"),
            ("s_barrier", "", "crashed: .*(a race|a barrier is missing)")])

    def test_an_edit_that_does_not_assemble(self):
        message = self.call("run", *SMALL, "--from-stage", "isa", self.write("bad.s", "v_nothing v0\n"), code=2).stderr
        self.assertIn("bad.s: this is no assembly for gfx942", message)

    def test_a_program_that_clang_has_built(self):
        (self.folder / "libamdhip64.so").symlink_to(BUILD / "lib/lh/libhip_amdsim.so")
        self.call("-x", "hip", "-O2", "-nogpulib", "-nogpuinc", "-fhip-new-launch-api", "--offload-arch=gfx942", "-c",
                  SOURCE / "test/amdcard/program.hip", "-o", "program.o", program="clang++-22")
        self.call("program.o", "-L.", "-lamdhip64", "-Wl,--allow-shlib-undefined", "-o", "program",
                  program="clang++-22")
        for kernel in ("reverse", "histogram", "arithmetic"):
            self.call("sim", "--", "./program", kernel)
        for kernel, kind in (("reverse_without_barrier", "uninitialised"), ("histogram_without_atomics", "race"),
                             ("past_the_end", "out_of_bounds"), ("barrier_for_some", "barrier"),
                             ("two_streams", "race")):
            self.call("sim", "-o", "report.json", "--", "./program", kernel, code=1)
            finding, = self.read("report.json")["findings"]
            self.assertEqual([finding["kind"], finding["kernel"]], [kind, kernel.replace("two_streams", "reverse")])
        self.assertIn("no code for this chip", self.call("sim", "--arch", "gfx950", "--", "./program", "reverse",
                                                         code=3).stderr)


class Peer(LhTest):
    @extended
    def test_irees_code_objects_are_right_on_the_simulator(self):
        self.env["PATH"] += f":{TOOLS}/iree/bin"
        self.call("sim", "--", sys.executable, SOURCE / "benchmarks/iree_peer.py", "check")


class Runtime(LhTest):
    def plug_in_card(self):
        device = "root/sys/bus/pci/devices/0000:00:00.0/"
        for name, text in (("vendor", "0x1002"), ("device", "0x75a3"), ("class", "0x120000")):
            self.write(device + name, text)
        (self.folder / device / "driver").symlink_to("../../drivers/amdgpu")

    def use_amd_card(self, chip="gfx942"):
        card = shutil.copy(BUILD / "lib/lh/libhip_test_card.so", self.folder)
        (self.folder / "libhipblaslt.so").symlink_to(card)
        self.env.update(LH_HIP_RUNTIME=card, LH_TEST_AMD_CHIP=chip)

    def test_without_a_card_the_simulator_checks_and_gives_no_time(self):
        results = self.run_lh(*SMALL)
        self.assertEqual([results["device"]["name"], results["points"][0]["time_ms"]], ["lh AMD simulator", None])
        self.assertRegex(self.call("run", *SMALL, "--device", "gpu", code=3).stderr, "no AMD GPU.*--device sim")
        self.assertRegex(self.call("devices").stdout, "sim +amd +lh AMD simulator")
        self.call("pack", *SMALL[:-1], "-o", "bundle")
        self.assertIn("check=ok simulated", self.call("bundle", program=LH_EXEC).stdout)

    def test_a_card_that_cannot_be_used_is_no_reason_to_simulate(self):
        self.plug_in_card()
        self.assertRegex(self.call("run", *SMALL, code=3).stderr, "gfx950 card.*dev/kfd cannot be opened")
        self.write("root/dev/kfd", "")
        self.assertRegex(self.call("run", *SMALL, code=3).stderr, "HIP runtime is missing.*--device sim")
        self.assertRegex(self.call("doctor").stdout, "AMD Instinct\n +missing +runtime.*\n +ok +card")
        self.assertIn("for gfx950", self.call("plan", *SMALL[:-1]).stdout)

    def test_a_card_is_known_by_its_id_and_timed_by_its_events(self):
        self.plug_in_card()
        self.use_amd_card("gfx950")
        point, = self.run_lh(*SMALL, "--set", f"measure={QUICK}")["points"]
        self.assertEqual([point["time_ms"], point["kernel"]["isa_for"]], [2, "gfx950"])

    def test_code_for_the_other_chip(self):
        self.use_amd_card("gfx950")
        point, = self.run_lh(*SMALL, code=1)["points"]
        self.assertIn("needs code that is built with arch gfx950", point["reason"])

    def test_hipblaslt_is_checked_and_raced(self):
        self.use_amd_card()
        workloads = [{"transpose_b": True, "post_ops": [{"scale": 2}, "residual", "bias", "relu"]},
                     {"transpose_a": True, "batch": 2, "dtypes": ["bf16", "bf16"], "accumulate": True},
                     {"post_ops": ["gelu"]}]
        cases = [{"name": f"case{i}", "workload": {"sizes": [16, 24, 32], **work}} for i, work in enumerate(workloads)]
        results = self.run_all_ok({"schedule": "amdgpu", "baselines": ["hipblaslt"], "cases": cases}, 3)
        self.assertEqual(results["device"]["baselines"], {"hipblaslt": "0.12.1"})
        self.assertEqual([point["baselines"][0].get("speedup") for point in results["points"]], [1.5, 1.5, None])
