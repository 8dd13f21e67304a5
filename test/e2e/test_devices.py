"""Discovery, timing and failure on Level Zero, through a driver that poses as a card."""

import shutil

from harness import BUILD, TEST_CARD, LhTest, statuses

SMALL = ["--sizes", 32, 64, 64, "--fresh"]
FIVE_POINTS = [*SMALL, "--set", "sweep.grid.wg_order=[1, 2, 3, 4, 5]"]


class Discovery(LhTest):
    def missing(self, *flags):
        return self.call("run", *SMALL, *flags, code=3).stderr

    def plug_in_card(self, node=True):
        device = "root/sys/bus/pci/devices/0000:03:00.0/"
        for name, text in (("vendor", "0x8086"), ("device", "0xe211"), ("class", "0x030000"),
                           ("resource", "0x0 0xfffffff 0x200"), ("drm/renderD128/dev", "")):
            self.write(device + name, text)
        (self.folder / device / "driver").symlink_to("../../drivers/xe")
        if node:
            self.write("root/dev/dri/renderD128", "")

    def test_no_card(self):
        self.assertRegex(self.missing("--device", "gpu"), "no Xe GPU.*libze-intel-gpu1.*--device sim")
        results = self.run_lh(*SMALL, "--set", "baselines=[onednn]")
        self.assertRegex(self.last.stderr, "the simulator checks it.*\n.*baselines are left out")
        point, = results["points"]
        self.assertTrue(results["device"]["simulated"])
        self.assertEqual([point["time_ms"], point["gflops"], point["timing"]], [None] * 3)
        self.assertRegex(self.call("doctor").stdout, "missing +gpu.*\n +ok +simulator.*\n.*fetch ocloc")
        self.assertRegex(self.call("devices").stdout, "sim +xe +lh Xe simulator")

    def test_no_loader(self):
        self.env.update(LH_ZE_LOADER="libabsent.so", LH_CUDA_DRIVER="libabsent.so")
        self.assertRegex(self.missing(), "loader is missing.*libze1")
        self.assertRegex(self.call("doctor").stdout, "missing +loader(?s:.*)ok +cpu")
        self.env["LH_CPUINFO"] = "/dev/null"
        self.assertRegex(self.call("doctor").stdout, "missing +avx2")
        self.call("pack", "-o", "bundle")

    def test_card_without_driver_is_no_reason_to_simulate(self):
        self.plug_in_card()
        self.assertRegex(self.missing(), "Battlemage GPU 0xe211.*no Level Zero driver.*--device sim")
        self.assertRegex(self.call("doctor").stdout, "kernel module xe.*\n.*PCI BAR is small")
        self.assertIn("for b60", self.call("plan").stdout)
        self.run_lh(*SMALL, "--device", "sim")

    def test_card_without_render_node(self):
        self.plug_in_card(node=False)
        self.assertRegex(self.missing(), "no render node.*--device sim")

    def test_card_number(self):
        self.use_card()
        self.assertIn("there is no gpu:7: the drivers show 1", self.missing("--device", "gpu:7"))

    def test_the_capable_card_is_chosen_among_two_drivers(self):
        self.use_card(**{
            "first.so": {"devices": [{"name": "old", "simd_width": 8, "integrated": True}]},
            "second.so": {"devices": [{"name": "laptop", "integrated": True, "pci_id": 0x64A0},
                                      {"name": "large", "xe_cores": 32, "pci_id": 0xE223},
                                      {"name": "small", "xe_cores": 16, "pci_id": 0xE212}]}})
        copies = [shutil.copy(TEST_CARD, self.folder / name) for name in ("first.so", "second.so")]
        self.env["ZE_ENABLE_ALT_DRIVERS"] = ",".join(map(str, copies))
        results = self.run_lh(*SMALL, "--set", "arch=b580")
        self.assertEqual(results["device"]["name"], "large")
        self.assertEqual(results["points"][0]["estimate"]["arch"], "b70")
        self.assertEqual(self.run_lh(*SMALL, "--device", "gpu:3")["device"]["name"], "small")
        self.assertIn("lacks DPAS", self.missing("--device", "gpu:0"))
        self.env["ZE_ENABLE_ALT_DRIVERS"] = str(copies[0])
        self.assertTrue(self.run_lh(*SMALL)["device"]["simulated"])

    def test_the_simulator_gives_no_time_even_as_the_systems_driver(self):
        self.env["ZE_ENABLE_ALT_DRIVERS"] = str(BUILD / "lib/lh/libze_xesim.so")
        self.assertIsNone(self.run_lh(*SMALL, "--device", "gpu")["points"][0]["time_ms"])


class Timing(LhTest):
    def point(self, *flags, **card):
        self.use_card(**card)
        return self.run_lh(*SMALL, *flags)["points"][0]

    def test_line_and_record(self):
        point = self.point(launch_ms=2)
        self.assertRegex(self.last.stdout, r"^sizes=32,64,64 .* check=ok time\(ms\): 2.00 GFLOPS: 0.131\n$")
        self.assertAlmostEqual(point["gflops"], 2 * 32 * 64 * 64 / 2e6)
        self.assertEqual([point["timing"][key] for key in ("min_ms", "samples", "spread", "cache")],
                         [2, 10, 0, "cold"])
        self.assertGreater(point["timing"]["buffer_copies"], 5)
        self.assertEqual(self.point("--set", "measure.cache=warm")["timing"]["buffer_copies"], 1)

    def test_a_counter_that_wraps_in_either_unit(self):
        # At 20 MHz 17 bits last 6.6 ms, so most launches of 5 ms span a wrap.
        for api_minor in (1, 3):
            point = self.point(timer_bits=17, first_tick=2**32 - 10, api_minor=api_minor)
            self.assertAlmostEqual(point["time_ms"], 5)
            self.assertEqual(point["timing"]["spread"], 0)
        self.assertAlmostEqual(self.point(timer_bits=64)["time_ms"], 5)

    def test_all_launches_of_a_call_count(self):
        point = self.point("--set", "params={split_k: 2, k_tile: 32}", "--set", "workload.accumulate=true")
        self.assertAlmostEqual(point["time_ms"], 10)

    def test_a_time_beyond_the_peak_never_wins(self):
        self.use_card(launch_ms=0, ms_per_thread=1e-6, ticks_per_second=10**10)
        self.write("c.yaml", {"workload": {"sizes": [128, 128, 512]}, "measure": {"max_time_s": 0.01},
                              "params": {"sg_tile": [32, 32], "split_k": 1, "registers": 128},
                              "sweep": {"grid": {"wg_tile": [[32, 32], [256, 256]]}}})
        results = self.run_lh("c.yaml", "--set", "measure.min_samples=3")
        impossible, possible = results["points"]
        self.assertIn("above the device's peak", impossible["suspect"])
        self.assertEqual([winner["id"] for winner in results["winners"]], [possible["id"]])

    def test_a_dead_timer_gives_no_time(self):
        self.use_card(launch_ms=0)
        self.assertEqual(statuses(self.run_lh(*SMALL, code=1)), ["crashed"])


class Failures(LhTest):
    def third_point(self, how, *flags):
        self.use_card(fail={"call": "zeKernelCreate", "nth": 3, "how": how, "once": "failed"})
        results = self.run_lh(*FIVE_POINTS, *flags, code=1)
        self.assertEqual(statuses(results)[:2] + statuses(results)[3:], ["ok"] * 4)
        return results["points"][2]

    def test_lost_device(self):
        point = self.third_point("lost")
        self.assertRegex(point["status"] + point["reason"], "crashed.*DEVICE_LOST")
        self.call("-c", point["reproduce"] + " -o again.json", program="sh")
        self.assertEqual([p["id"] for p in self.results("again.json")["points"]], [point["id"]])

    def test_crashing_driver(self):
        point = self.third_point("aborts")
        self.assertRegex(point["status"] + point["reason"], "crashed.*signal 6")

    def test_hanging_driver(self):
        self.assertEqual(self.third_point("hangs", "--set", "measure.timeout_s=3")["status"], "timeout")

    def test_buffers_that_fit_only_one_by_one(self):
        self.use_card(devices=[{"memory_bytes": 20000}])
        results = self.run_lh(*SMALL, "--set", "params.split_k=1", code=2)
        self.assertEqual(results["illegal_by_rule"], {"device-memory": 1})
        self.assertRegex(self.last.stderr, "need 20480 bytes.* has 20000 bytes")

    def test_a_buffer_past_the_ordinary_limit(self):
        card, large = {"max_allocation_bytes": 34_000_000}, ("--sizes", 4200, 2048, 16, "--fresh")
        self.use_card(devices=[card])
        self.run_lh(*large, "--set", "measure={cache: warm, min_samples: 3, max_time_s: 0.002}")
        self.use_card(devices=[card], relaxed_allocations=False)
        self.run_lh(*large, code=2)
        self.assertIn("allocates at most 34000000 bytes", self.last.stderr)

    def test_huge_buffers(self):
        self.call("pack", "--sizes", 50000, 50000, 64, "-o", "bundle")
        launch, = self.read("bundle/manifest.json")["points"][0]["launches"]
        self.assertIn("-ze-opt-greater-than-4GB-buffer-required", launch["build_flags"])
        self.run_lh("--sizes", 100000, 100000, 64, code=2)
