"""What lh says of Intel's driver, its compiler and oneDNN is what holds on a card."""

import json
import shutil
import sys

from harness import BUILD, OCLOC, QUICK, LhTest

SMALL = ["--sizes", 32, 64, 512, "--fresh", "--set", "params.split_k=1", "--set", f"measure={json.dumps(QUICK)}"]
INTEL = 0x01030000  # Intel's driver adds its build to this


class DriverTest(LhTest):
    def use_intel_driver(self, **answers):
        """test/runtime/TestLoader.cpp lists the answers."""
        self.use_card()
        self.env["LH_ZE_LOADER"] = str(BUILD / "lib/lh/libze_test_loader.so")
        self.env.update({f"LH_TEST_{name.upper()}": str(value) for name, value in answers.items()})

    def packed(self, *flags):
        self.call("pack", *flags, "-o", "bundle")
        return self.read("bundle/manifest.json")["points"][0]

    def executed(self, *flags):
        self.last = self.call("bundle", *flags, "-o", "r.json", program=BUILD / "bin/lh-exec")
        return self.results("r.json")["points"][0]


class Version(DriverTest):
    def test_it_is_the_drivers_own(self):
        self.use_card(api_minor=15, driver_version=INTEL + 39122)
        self.assertEqual(self.run_lh(*SMALL)["device"]["driver"], "1.15.39122")
        self.use_intel_driver(version="1.6.33578+15")
        self.assertEqual(self.run_lh(*SMALL)["device"]["driver"], "1.6.33578+15")

    def test_the_oldest_is_named(self):
        self.use_card(driver_version=INTEL + 29377)
        for flags in ([], ["--device", "gpu:0"]):
            self.assertRegex(self.call("run", *SMALL, *flags, code=3).stderr, r"1\.3\.29377.*24\.22 or later")
        self.use_card(driver_version=INTEL + 29735)
        self.run_lh(*SMALL)


class Figures(DriverTest):
    def test_options_that_the_driver_would_not_see_go_to_no_compiler(self):
        self.use_ocloc()
        plain = self.packed()
        arch = "arch={extends: b580, igc_options: AllowPrefetchDecomposeWithHoisting=1}"
        point = self.packed("--set", arch)
        self.assertEqual((point["kernel"], point["launches"]), (plain["kernel"], plain["launches"]))
        self.assertIn("'igc_options' is ignored", self.call("plan", "--set", arch).stderr)

    def test_an_old_bundle_with_such_options_loses_its_figures(self):
        self.use_ocloc()
        self.packed(*SMALL[:4])
        self.assertIn("main_loop", self.executed()["kernel"])
        manifest = self.read("bundle/manifest.json")
        manifest["points"][0]["launches"][0]["build_flags"] += " -igc_opts 'A=1'"
        self.write("bundle/manifest.json", manifest)
        self.assertEqual(list(self.executed()["kernel"]), ["sha256"])

    def test_on_a_card_they_stay_only_for_the_same_code(self):
        self.use_ocloc()
        point = self.packed(*SMALL[:4], *SMALL[5:])
        launch, = point["launches"]
        for chip in ("bmg", "pvc"):
            self.call("compile", "-spirv_input", "-file", "bundle/" + launch["file"], "-device", chip,
                      "-options", launch["build_flags"], "-output", chip, "-output_no_suffix", program=OCLOC)
        self.use_intel_driver(binary="bmg.bin")
        kernel = self.executed()["kernel"]
        self.assertIs(kernel.pop("driver")["same_as_ocloc"], True)
        self.assertEqual(kernel, point["kernel"])

        self.use_intel_driver(binary="pvc.bin", registers=96, spill_bytes=640, build_log="warning: retried\n")
        self.assertEqual(self.executed()["kernel"], {
            "sha256": point["kernel"]["sha256"], "registers": 96, "spill_bytes": 640,
            "driver": {"registers": 96, "spill_bytes": 640, "same_as_ocloc": False, "build_log": "warning: retried"}})
        self.assertIn("spills 640 bytes", self.last.stderr)

    def test_registers_are_pinned_where_the_compiler_could_choose(self):
        self.use_ocloc()
        for registers in (128, 256):
            kernel = self.packed(*SMALL[:4], "--set", "arch=ptl", "--set", f"params.registers={registers}")["kernel"]
            self.assertEqual((kernel["isa_for"], kernel["registers"]), ("ptl-h", registers))

    def test_a_pitch_of_2_to_the_24_is_the_last_that_fits(self):
        self.use_ocloc()
        at_limit = self.call("dump", "--sizes", 2, 2**22, 32, "--stage", "isa").stdout.lower()
        self.assertIn("store_block2d", at_limit)
        self.assertRegex(at_limit, r"\b(16777215|0xffffff):")
        self.assertNotIn("2d_block_write", self.call("dump", "--sizes", 2, 2**22 + 4, 32, "--stage", "llvm").stdout)


class Architectures(DriverTest):
    CARDS = {0xE209: ("b580", 20), 0xE20C: ("b570", 18), 0xE222: ("b65", 20), 0xE223: ("b70", 32),
             0x0BD9: ("max1100", 56), 0x0B6E: ("max1100", 56), 0x0BD7: ("max1350", 56), 0x0B69: ("max1450", 64),
             0x0BD5: ("max1550", 64), 0xB080: ("ptl", 12), 0xB081: ("b370", 10), 0xB0A0: ("ptl_h4", 4),
             0xB090: ("ptl_u", 4), 0xFD80: ("wcl", 2)}

    def peak_on(self, pci_id, cores):
        self.use_card(devices=[{"pci_id": pci_id, "xe_cores": cores}])
        return self.run_lh(*SMALL)["points"][0]["peak"]

    def test_each_card_has_its_own(self):
        for pci_id, (name, cores) in self.CARDS.items():
            plan = json.loads(self.call("plan", "--set", f"arch={name}", "--json").stdout)
            self.assertEqual(self.peak_on(pci_id, cores), plan["points"][0]["peak"], name)

    def test_the_driver_counts_the_cores(self):
        self.assertAlmostEqual(self.peak_on(0x64A0, 7)["gflops"] / self.peak_on(0x64A0, 8)["gflops"], 7 / 8)

    def test_each_chip_is_compiled_for(self):
        self.use_ocloc()
        for name, chip in (("b65", "bmg-g31"), ("b70", "bmg-g31"), ("ptl_u", "ptl-u"), ("wcl", "wcl")):
            self.assertEqual(self.packed(*SMALL[:4], "--set", f"arch={name}")["kernel"]["isa_for"], chip)


WATCHER = """
import json, os, pathlib, sys
me, other = sys.argv[1:]
pathlib.Path(me).write_text(str(os.getpid()))
for line in sys.stdin:
    request = json.loads(line)
    if request.get("output"):
        pathlib.Path(request["output"]).write_bytes(bytes(32 * 64 * 4))
    if request["request"] == "time":
        stat = pathlib.Path("/proc", pathlib.Path(other).read_text(), "stat").read_text()
        print(stat.split(") ")[1][0], file=open("states", "a"))
    print(json.dumps({"version": request.get("uuid"), "time_ms": 5}), flush=True)
"""


class Baselines(DriverTest):
    def use_onednn(self):
        shutil.copy(BUILD / "lib/lh/libdnnl_test.so", self.folder / "libdnnl.so.3")
        self.env["LH_BASELINE_PATH"] = str(self.folder)

    def test_onednn_runs_on_our_card_and_by_its_clock(self):
        self.use_onednn()
        self.use_card(devices=[{"pci_id": 0xE20B, "xe_cores": 20}, {"pci_id": 0xE223, "xe_cores": 32}])
        for device, cores in (("gpu:0", 20), ("gpu:1", 32)):
            point, = self.run_lh(*SMALL, "--device", device, "--set", "baselines=[onednn]")["points"]
            self.assertAlmostEqual(point["baselines"][0]["time_ms"], cores * 8e-3)

    def test_doctor_finds_a_gpu_build(self):
        self.use_onednn()
        xe, cpu = self.call("doctor").stdout.split("\nCPU\n")
        self.assertRegex(xe, "ok +onednn +3.13.0, with a GPU engine; it needs a card")
        self.assertRegex(cpu, "onednn .*is built for GPUs")
        self.use_card()
        self.assertRegex(self.call("doctor").stdout, "ok +onednn +3.13.0, with a GPU engine\n")

    def test_a_baseline_on_a_card_is_never_stopped(self):
        self.use_card()
        self.write("watcher.py", WATCHER)
        device = self.run_lh(*SMALL, "--baseline", f"a={sys.executable} watcher.py a b",
                             "--baseline", f"b={sys.executable} watcher.py b a")["device"]
        self.assertEqual(device["baselines"]["a"], device["uuid"])
        self.assertLessEqual(set((self.folder / "states").read_text().split()), {"S", "R"})
