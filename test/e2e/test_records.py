"""What a run leaves behind: it can be moved, says how it was made, and costs no input."""

import json
import shutil

from harness import LH_EXEC, QUICK, SOURCE, LhTest

SMALL = ["--sizes", 32, 64, 64]


class Inputs(LhTest):
    def test_no_command_writes_over_what_it_read(self):
        self.write("a.yaml", {"workload": {"sizes": [32, 64, 64]}, "schedule": "s.yaml"})
        self.write("s.yaml", "extends: xegpu")
        self.write("w.yaml", "sizes: [8, 8, 8]")
        (self.folder / "link").symlink_to("a.yaml")
        self.run_lh("a.yaml", "--save-tensors", "t", output="r.json")
        self.call("pack", "a.yaml", "-o", "b")
        self.call("gen", "matmul", "-o", "m.mlir")

        def contents():
            return {(path.name, hash(path.read_bytes())) for path in self.folder.rglob("*")
                    if path.is_file() and path.suffix != ".journal"}

        before = contents()
        for command in ("run a.yaml -o a.yaml", "run a.yaml -o link", "run a.yaml -o s.yaml",
                        "run a.yaml --load-tensors t -o t/a.npy",
                        "run a.yaml --load-tensors t --save-tensors t -o x.json",
                        "run a.yaml --from-stage spirv b/p0.spv -o b/p0.spv",
                        "pack a.yaml --from-stage spirv b/p0.spv -o b", "gen w.yaml -o w.yaml",
                        "opt m.mlir -o m.mlir", "merge r.json r.json -o r.json", "report r.json -o ./r.json"):
            self.assertIn("also an input", self.call(*command.split(), code=2).stderr, command)
        for name in ("b/manifest.json", "b/p0.spv"):
            self.assertIn("also an input", self.call("b", "-o", name, program=LH_EXEC, code=2).stderr)
        self.assertEqual(contents(), before)
        self.run_lh("a.yaml", "--finalists", "r.json", output="r.json")


class Paths(LhTest):
    def setUp(self):
        super().setUp()
        self.use_card()
        self.project = self.folder / "old place"
        self.write("old place/s.yaml", "extends: xegpu")
        self.call("gen", "matmul", *SMALL, "--dynamic", "m", "-o", "old place/m.mlir")

    def assert_relative(self, text):
        self.assertNotRegex(text, r"""[ '"=]/\w""")

    def test_a_project_can_be_moved(self):
        self.write("old place/c.yaml", {"workload": {"mlir": str(self.project / "m.mlir"), "m": 32},
                                        "schedule": str(self.project / "s.yaml"), "measure": QUICK})
        self.run_lh("old place/c.yaml", output="old place/results/r.json")
        self.call("pack", "old place/c.yaml", "-o", "old place/b")
        self.call("old place/b", "-o", "old place/e.json", program=LH_EXEC)
        self.call("merge", "old place/results/r.json", "-o", "old place/all.json")
        self.run_lh("old place/c.yaml", "--finalists", "old place/all.json", output="old place/all.json")
        for name in ("results/r.json", "b/manifest.json", "e.json", "all.json"):
            self.assert_relative((self.project / name).read_text())
        for file in (self.project / "b").iterdir():
            self.assertNotIn(str(self.folder).encode(), file.read_bytes())
        self.assert_relative(self.call("plan", "old place/c.yaml", "--json").stdout)

        self.project.rename(self.folder / "new")
        for name in ("new/results/r.json", "new/all.json"):
            self.call("export", "--best", name, "-o", "tuned/best.yaml")
            self.run_lh("tuned/best.yaml")
            self.call("pack", "--best", name, "-o", "best")

    def test_a_micro_kernel_and_results_with_absolute_paths(self):
        shutil.copy(SOURCE / "ukernels/xe_halves.mlir", self.project / "u.mlir")
        self.write("old place/c.yaml", {
            "workload": {"sizes": [64, 128, 64]}, "schedule": "s.yaml", "measure": QUICK,
            "params": {"ukernel": "u.mlir", "sg_tile": [32, 64], "k_tile": 32}})
        results = self.run_lh("old place/c.yaml")
        self.assertEqual(results["points"][0]["params"]["ukernel"], "old place/u.mlir")
        self.assertEqual(results["schedule_files"], {"s.yaml": "old place/s.yaml"})
        del results["relative_paths"]
        self.write("far/old.json", json.dumps(results).replace("old place", str(self.project)))
        for name in ("results.json", "far/old.json"):
            self.call("export", "--best", name, "-o", "tuned/best.yaml")
            self.run_lh("tuned/best.yaml", output="again.json")

    def test_a_failure_is_told_without_them(self):
        self.use_card(fail={"call": "zeKernelCreate", "how": "lost", "once": "failed"})
        self.write("old place/c.yaml", {"workload": {"mlir": "m.mlir", "m": 32}, "measure": QUICK})
        point, = self.run_lh("old place/c.yaml", code=1)["points"]
        self.assert_relative(json.dumps(point))
        self.call("-c", point["reproduce"] + " -o again.json", program="sh")


class Method(LhTest):
    def test_a_miss_in_the_journal_names_what_changed(self):
        def note(*flags):
            self.run_lh(*SMALL, "--set", "schedule=s.yaml", *flags)
            return "".join(line for line in self.last.stderr.splitlines() if "journal" in line)

        self.write("s.yaml", "extends: xegpu")
        self.use_card(driver_version=7)
        self.assertEqual([note(), note()], ["", ""])
        self.use_card(driver_version=8)
        self.assertRegex(note(), 'since device.driver has changed from "1.3.7" to "1.3.8"$')
        self.write("s.yaml", "extends: xegpu\nparams: {wg_order: 9}")
        self.assertIn("schedule, parameters or payload have changed", note())
        self.assertRegex(note("--set", "measure.cache=warm"), 'since measure.cache has changed from "cold" to "warm"$')

    def test_the_fill_and_the_times_of_t4(self):
        self.use_card()
        point, = self.run_lh(*SMALL)["points"]
        self.assertEqual(point["timing"]["fill"], "uniform random")
        self.call("merge", "results.json", "-o", "merged.json")
        times = json.loads(self.call("export", "--t4", "merged.json").stdout)["results"][0]["times"]
        self.assertEqual(times.pop("runtimes"), [point["time_ms"]])
        spent = self.read("results.json")["spent_ms"][point["id"]]
        self.assertEqual(times, {"compilation_time": spent["compile"], "compilation": spent["compile"],
                                 "benchmark": spent["timing"], "framework": spent["other"],
                                 "search_algorithm": spent["search"], "validation": spent["check"]})
        self.assertGreater(min(spent["compile"], spent["check"], spent["timing"]), 0)
