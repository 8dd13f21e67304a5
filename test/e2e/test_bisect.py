"""`lh bisect` names the stage that a test has spoilt."""

import random
import shutil
import subprocess

import yaml

from harness import EXTENDED, SOURCE, LhTest

# In arith, and in the LLVM dialect.
TO_MINIMUM = {"tool": "sed", "args": ["-E", r"s/(arith|intr)\.maximum/\1.minimum/"]}
POINT = ["--sizes", 40, 48, 64, "--set", "workload.post_ops=[relu]", "--tool", "sed=sed"]
TYPES = {"xegpu": [], "cpu": ["--set", "workload.dtypes=f32"]}


class Bisect(LhTest):
    def bisect(self, schedule, *flags, code=0):
        self.write("s.yaml", schedule)
        self.printed = self.call("bisect", "--set", "schedule=s.yaml", *flags, code=code).stdout
        return self.printed.splitlines()[-1]

    def test_a_minimum_anywhere_in_a_shipped_schedule(self):
        for shipped, flags in TYPES.items():
            stages = self.call("dump", "--set", f"schedule={shipped}", *flags, "--list").stdout.split()
            places = stages[:stages.index("llvm")]
            if not EXTENDED:
                places = [random.Random(16).choice(places[1:4]), places[-1]]
            for place in places:
                with self.subTest(shipped=shipped, after=place):
                    own = [{"name": "harmless", "after": "initial", "passes": ["cse"]},
                           {"name": "spoilt", "after": place, **TO_MINIMUM}]
                    self.assertEqual(self.bisect({"extends": shipped, "stages": own}, *POINT, *flags),
                                     "first stage at fault: spoilt", self.printed)

    def test_in_an_edited_copy(self):
        copy = yaml.safe_load((SOURCE / "schedules/xegpu.yaml").read_text())
        stage = next(stage for stage in copy["stages"] if stage["name"] == "xegpu-sg")
        stage.update(TO_MINIMUM)
        self.write("s.yaml", yaml.safe_dump(copy, sort_keys=False))
        printed = self.call("bisect", "--set", "schedule=s.yaml", *POINT).stdout
        self.assertEqual(printed.splitlines()[-1], "first stage at fault: xegpu-sg", printed)

    def test_in_one_kernel_of_several(self):
        self.write("rows.yaml", {"extends": "cpu/rows", "stages": [
            {"name": "spoilt", "after": "loops", "tool": "sed", "args": ["s/arith.addf/arith.subf/"]}]})
        last = self.bisect({"extends": "cpu", "kernels": {"rows": "rows.yaml"}}, "--tool", "sed=sed",
                           "--set", f"workload={{mlir: {SOURCE}/test/workbench/row_sums.mlir}}")
        self.assertEqual(last, "first stage at fault: spoilt", self.printed)
        self.assertIn("the fault is in kernel 1", self.printed)
        again = self.printed.split("to run it again: ")[1].splitlines()[0]
        self.assertIn("arith.subf", self.call("-c", again, program="sh").stdout)

    def test_without_a_good_schedule_each_stage_runs_by_itself(self):
        shutil.copy(SOURCE / "test/workbench/memrefs.mlir", self.folder)
        stages = [{"name": "loops", "passes": ["convert-linalg-to-parallel-loops"]},
                  {"name": "outlined", "passes": [{"pass": "gpu-map-parallel-loops", "within": "func.func"},
                                                  "convert-parallel-loops-to-gpu", "gpu-kernel-outlining"]},
                  {"name": "spoilt", **TO_MINIMUM}, {"name": "tidied", "passes": ["cse"]}]
        last = self.bisect({"target": "xe", "accepts": "program", "stages": stages}, "--tool", "sed=sed",
                           "--set", "workload={mlir: memrefs.mlir}")
        self.assertEqual(last, "first stage at fault: spoilt", self.printed)
        self.assertIn("after loops: ok, run on the host\nafter outlined: ok, run on the device", self.printed)

    def test_a_stage_that_breaks_a_later_one_leaves_a_reproducer_for_stock_mlir(self):
        own = [{"name": "harmless", "after": "initial", "passes": ["cse"]},
               {"name": "early", "after": "bufferized", "passes": ["scf-forall-to-for"]}]
        self.assertEqual(self.bisect({"extends": "xegpu", "stages": own}, "--sizes", 64, 64, 64),
                         "first stage at fault: early", self.printed)
        self.assertIn("mlir-opt bisect/reproducer.mlir --transform-interpreter", self.printed)
        again = subprocess.run(["/usr/lib/llvm-22/bin/mlir-opt", "bisect/reproducer.mlir", "--transform-interpreter"],
                               cwd=self.folder, capture_output=True, text=True, check=True).stdout
        self.assertIn("scf.forall (", (self.folder / "bisect/reproducer.mlir").read_text())
        self.assertNotIn("scf.forall (", again)

    def test_a_point_that_passes(self):
        self.assertIn("nothing to bisect", self.bisect({"extends": "xegpu"}, "--sizes", 32, 32, 32))
        self.assertFalse((self.folder / "bisect").exists())
