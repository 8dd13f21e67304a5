"""Plugins, edited dumps, cache hints, spills, and the gate on the compiler's figures."""

import csv
import hashlib
import io
import json
import re

from harness import BUILD, SOURCE, LhTest
from listings import Reader, install

GATE = SOURCE / "test/workbench/gate"
RELU = ["--sizes", 32, 32, 64, "--set", "workload.post_ops=[relu]"]


class Tutorial(Reader):
    def test_from_a_wrong_result_to_a_plugin_built_against_the_installation(self):
        install(self.folder / "installed")
        compilers = dict(re.findall(r"^CMAKE_(C|CXX)_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
        self.env.update(CC=compilers["C"], CXX=compilers["CXX"])
        self.assertRegex(self.follow(SOURCE / "docs/tutorial.md", self.folder / "installed"),
                         r"(?s)check=wrong.*first stage at fault: relaxed\n"
                         r".*remark: this maximum now drops a NaN.*check=ok")

        plugin, flags = "plugin/build/relax-maximum.so", ["--set", "schedule=plugin/relaxed.yaml", *RELU]
        self.assertIn("--load-plugin adds", self.call("run", *flags, code=2).stderr)
        self.assertIn("relax-maximum", self.call("opt", "--load-plugin", plugin, "--help").stdout)
        self.call("pack", *flags, "--load-plugin", plugin, "-o", "bundle")
        # The journal must not answer for a plugin that has been built again.
        self.assertFalse(self.run_lh(*flags, "--load-plugin", plugin)["points"][0]["cached"])
        self.assertTrue(self.run_lh(*flags, "--load-plugin", plugin)["points"][0]["cached"])
        with open(self.folder / plugin, "ab") as file:
            file.write(b"\0")
        self.assertFalse(self.run_lh(*flags, "--load-plugin", plugin)["points"][0]["cached"])


class EditedDumps(LhTest):
    def test_the_record_is_of_the_ir_that_ran(self):
        text = self.call("dump", *RELU, "--sg-tile-size", 8, 16, "--stage", "xegpu-wg").stdout
        flags = [*RELU, "--sg-tile-size", 32, 32]
        plain = self.run_lh(*flags)["points"][0]
        edited = self.run_lh(*flags, "--from-stage", "xegpu-wg", self.write("e.mlir", text))["points"][0]
        self.assertNotIn("warning", self.last.stderr)
        self.assertIn("from-stage=xegpu-wg:e.mlir check=ok", self.last.stdout)
        self.assertNotIn("sg-tile", self.last.stdout)
        self.assertNotEqual(edited["id"], plain["id"])
        self.assertIsNone(edited["estimate"])
        origin = edited["kernels"][0]["from_stage"]
        self.assertEqual((origin["ir"], origin["sha256"]), (text, hashlib.sha256(text.encode()).hexdigest()))
        self.assertIn("edited dump", self.call("export", "--best", "results.json", code=2).stderr)

    def test_a_dump_at_workgroup_level_goes_through_upstream_and_comes_back(self):
        flags = ["--sizes", 100, 96, 160, "--set", "workload.post_ops=[relu]",
                 "--set", "params={load_a: 8x16, load_b: 16x16, prefetch_a: 8x16, prefetch_b: 8x16}"]
        self.write("wg.mlir", self.call("dump", *flags, "--stage", "xegpu-wg").stdout)
        self.call("wg.mlir", "--gpu-lower-to-xevm-pipeline=xegpu-op-level=workgroup binary-format=llvm",
                  "-o", "binary.mlir", program="/usr/lib/llvm-22/bin/mlir-opt")
        self.assertIn("check=ok", self.call("run", *flags, "--from-stage", "xevm", "binary.mlir").stdout)


class Figures(LhTest):
    def setUp(self):
        super().setUp()
        self.use_ocloc()

    def test_cache_hints_and_prefetch_depths_reach_the_machine_code(self):
        flags = ["--sizes", 64, 64, 256,
                 "--set", "params={cache_a: streaming/cached, cache_out: write_through/uncached}"]
        listing = self.call("dump", *flags, "--stage", "isa").stdout
        self.assertIn("load_block2d.ugm.d16.a64.st.ca", listing)
        self.assertIn("store_block2d.ugm.d32.a64.wt.uc", listing)
        self.write("k.spvasm", self.call("dump", *flags, "--stage", "spirv").stdout)
        self.assertIn("check=ok", self.call("run", *flags, "--from-stage", "spirv", "k.spvasm").stdout)
        self.assertIn("warning: a cache hint has no effect", self.call("run", *flags, "--sizes", 8, 16, 20).stderr)

        def prefetches(a, b):
            return self.call("dump", "--stage", "prefetch", "--set",
                             f"params={{prefetch_depth_a: {a}, prefetch_depth_b: {b}}}").stdout.count("prefetch_nd")
        self.assertEqual([prefetches(3, 0), prefetches(3, 1)], [4, 6])

    def test_spills_show_everywhere(self):
        tiles = "params={sg_tile: [32, 64], wg_tile: [32, 64], k_tile: 32, registers: 128, prefetch: 0}"
        spilled = self.run_lh("--sizes", 32, 64, 512, "--set", tiles)["points"][0]["kernel"]["spill_bytes"]
        self.assertGreater(spilled, 0)
        self.assertIn(f" spill-bytes={spilled}", self.last.stdout)
        table = csv.DictReader(io.StringIO(self.call("export", "--csv", "results.json").stdout))
        self.assertEqual(next(table)["spill_bytes"], str(spilled))
        self.call("report", "results.json", "-o", "report.html")
        self.assertIn(f'"spillBytes":{spilled}', (self.folder / "report.html").read_text())

    def test_the_main_loop_is_no_longer_and_does_not_spill(self):
        """After a change for the better: lh pack test/workbench/gate/points.yaml, and keep its manifest.json."""
        self.call("pack", GATE / "points.yaml", "-o", "now")
        for metric in ("instructions_per_dpas", "spill_bytes", "registers"):
            # The offline compiler is Debian's latest, and its releases differ a little.
            same = self.read("now/manifest.json")["tool"] == json.loads((GATE / "manifest.json").read_text())["tool"]
            done = self.start("compare", GATE / "manifest.json", "now", "--metric", metric,
                              "--threshold", 0 if same else 10)
            self.assertIn("pass: 2 compared, 0 failing", done.communicate()[0])

    def test_the_gate_fails_on_a_longer_loop_and_on_a_spill(self):
        stages = {"instructions_per_dpas": {"name": "prefetch", "passes": ["lh-xe-prefetch{steps=1}", "cse"]},
                  "spill_bytes": {"name": "small", "after": "xegpu-wg", "tool": "sed",
                                  "args": ["s/-ze-opt-large-register-file//"]}}
        for name, change in {"before": None, **stages}.items():
            self.write("s.yaml", {"extends": "xegpu", "stages": change})
            self.call("pack", "--set", "schedule=s.yaml", "--tool", "sed=sed", "-o", name)
        for metric in stages:
            self.assertIn("worse (FAIL)", self.call("compare", "before", metric, "--metric", metric, code=1).stdout)
            self.assertIn("better", self.call("compare", metric, "before", "--metric", metric).stdout)

    def test_a_figure_that_is_missing_does_not_pass(self):
        self.env["LH_OCLOC"] = "/nonexistent"
        self.call("pack", "-o", "bundle")
        done = self.call("compare", "bundle", "bundle", "--metric", "registers", code=1)
        self.assertIn("nothing matches", done.stdout)
        for arch in ("b580", "b50"):
            self.write(f"{arch}.json", self.call("plan", "--json", "--set", f"arch={arch}").stdout)
        self.call("compare", "b50.json", "b580.json", "--metric", "estimate")
        self.call("compare", "b580.json", "b50.json", "--metric", "estimate", code=1)
