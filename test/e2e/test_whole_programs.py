"""Schedules that accept `program`, and kernels written by hand."""

import json
import shutil

from harness import LH_EXEC, QUICK, SOURCE, LhTest

OUTLINE = ["convert-linalg-to-parallel-loops", {"pass": "gpu-map-parallel-loops", "within": "func.func"},
           "convert-parallel-loops-to-gpu", "lower-affine", "gpu-kernel-outlining"]
SUBGROUP = {"mlir": "subgroup.mlir", "reference": "product.mlir"}


def xevm(options):
    return f"gpu-lower-to-xevm-pipeline{{xegpu-op-level=lane {options}}}"


class WholeTest(LhTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SOURCE / "test/workbench", self.folder, dirs_exist_ok=True)

    def schedule(self, name, target, *passes):
        stages = [{"name": "mine", "passes": list(passes)}]
        return self.write(f"{name}.yaml", {"target": target, "accepts": "program", "stages": stages})

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        return self.write("edited-" + name, text.replace(old, new))

    def refusal(self, config, code):
        return self.call("run", self.write("c.yaml", config), "-o", "r.json", code=code).stderr


class UpstreamPassesAlone(WholeTest):
    def test_a_memref_payload_on_xe_in_each_calling_convention(self):
        endings = {"outlined": [], "bitcode": [xevm("")], "assembly": [xevm("binary-format=isa")],
                   "bare": [xevm("binary-format=llvm kernel-bare-ptr-calling-convention "
                                 "host-bare-ptr-calling-convention")]}
        schedules = [self.schedule(name, "xe", *OUTLINE, *passes) for name, passes in endings.items()]
        results = self.run_all_ok({"workload": {"mlir": "memrefs.mlir"}, "schedule": schedules}, 4)
        self.assertEqual([kernel["kind"] for kernel in results["points"][0]["kernels"]], ["program"])

        first = self.call("dump", "all-ok.yaml", "--stage", "initial").stdout
        for written in ('mine.note = "kept"', "mine.marked", "@my_layer(%arg0: memref"):
            self.assertIn(written, first)

    def test_its_bundle_says_which_outputs_start_as_inputs(self):
        config = {"workload": {"mlir": "memrefs.mlir"}, "schedule": self.schedule("s", "xe", *OUTLINE)}
        self.call("pack", self.write("c.yaml", config), "-o", "bundle")
        manifest = self.read("bundle/manifest.json")
        self.assertIn("starts_as", manifest["requires"])
        starts = {buffer["name"]: buffer.get("starts_as") for buffer in manifest["points"][0]["buffers"]}
        self.assertEqual((starts["out0"], starts["out1"]), ("arg2", "arg3"))
        self.assertIn("check=ok", self.call("bundle", "-o", "r.json", program=LH_EXEC).stdout)

    def test_on_the_other_targets(self):
        cases = [{"name": "memrefs", "workload": {"mlir": "memrefs.mlir"}},
                 {"name": "tensors", "workload": {"sizes": [9, 7, 5], "dtypes": "f32", "accumulate": True}},
                 {"name": "dynamic", "workload": {"use": "rms_norm", "rows": 3, "columns": 40, "dynamic": ["rows"]}}]
        results = self.run_all_ok({"schedule": self.schedule("s", "cpu", "cse"), "cases": cases}, 3)
        self.assertTrue(all(point["time_ms"] > 0 for point in results["points"]))
        self.use_cuda_card()
        self.run_all_ok({"schedule": self.schedule("g", "cuda", *OUTLINE), "cases": cases[:1]}, 1)
        self.run_all_ok({"schedule": self.schedule("a", "amd", *OUTLINE), "cases": cases[:1]}, 1)

    def test_an_input_that_bufferization_writes_to_is_a_copy(self):
        self.write("sums.mlir", """
            func.func @f(%x: tensor<8x4xf32>, %start: tensor<8xf32>) -> tensor<8xf32> {
              %sums = linalg.reduce { arith.addf } ins(%x : tensor<8x4xf32>) outs(%start : tensor<8xf32>)
                dimensions = [1]
              %empty = tensor.empty() : tensor<8xf32>
              %y = linalg.abs ins(%sums : tensor<8xf32>) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
              return %y : tensor<8xf32>
            }""")
        for target, passes in (("xe", OUTLINE[:-1]), ("cpu", [])):
            schedule = self.schedule(target, target, "one-shot-bufferize{bufferize-function-boundaries}", *passes)
            self.run_all_ok({"workload": {"mlir": "sums.mlir"}, "schedule": schedule}, 1)

    def test_a_payload_that_cannot_be_cut(self):
        config = {"workload": {"mlir": "long_loop.mlir"}}
        self.write("c.yaml", config)
        self.assertIn("long_loop.mlir:5:3: ", self.call("plan", "c.yaml", "--top", 0, code=2).stderr)
        self.run_all_ok({**config, "schedule": "cpu/program"}, 1)

    def test_work_that_is_left_on_the_host_is_named_at_its_line(self):
        message = self.refusal({"workload": {"mlir": "memrefs.mlir"}, "schedule": self.schedule("s", "xe", "cse")}, 1)
        self.assertIn("memrefs.mlir:5:5: 'linalg.matmul' is left outside every kernel", message)

    def test_a_sweep_takes_both_xe_schedules(self):
        text = self.call("dump", "--set", "schedule=xegpu-upstream", "--schedule-only").stdout
        self.assertNotRegex(text, r"lh[.-]")
        ours, upstream = (self.call("dump", "--set", f"schedule={name}", "--list").stdout.split()
                          for name in ("xegpu", "xegpu-upstream"))
        self.assertEqual(upstream, [stage for stage in ours if stage in upstream])
        cases = [{"name": "one-tile", "workload": {"sizes": [64, 64, 32]}, "params": {"wg_tile": [64, 64]}},
                 {"name": "fused", "params": {"sg_tile": [16, 32], "prefetch_depth_a": 2},
                  "workload": {"sizes": [64, 96, 128], "dtypes": ["bf16", "f32"], "accumulate": True,
                               "post_ops": ["relu"]}}]
        self.run_all_ok({"schedule": ["xegpu", "xegpu-upstream"], "cases": cases}, 4)
        self.assertIn("no partial tiles", self.refusal({"schedule": "xegpu-upstream", "workload": {"m": 100}}, 2))


class HandWritten(WholeTest):
    def test_workgroup_level_is_timed_and_swept(self):
        self.use_card()
        results = self.run_all_ok(str(SOURCE / "examples/kernel/sweep.yaml"), 2, "--sizes", 50, 72, 64,
                                  "--set", "measure=" + json.dumps(QUICK))
        self.assertEqual(len(results["winners"]), 1)
        self.assertEqual(len({point["kernel"]["sha256"] for point in results["points"]}), 2)

    def test_subgroup_and_lane_level(self):
        text = (self.folder / "subgroup.mlir").read_text()
        self.write("lane.mlir", text.replace("vector<8x16x", "vector<8x").replace("vector<16x16x", "vector<16x"))
        cases = [{"name": "subgroup", "workload": SUBGROUP},
                 {"name": "lane", "workload": {**SUBGROUP, "mlir": "lane.mlir"}, "params": {"registers": 256}}]
        self.run_all_ok({"cases": cases}, 2)
        self.use_ocloc()
        listing = self.call("dump", "all-ok.yaml", "--stage", "isa").stdout
        self.assertIn("load_block2d.ugm.d16.a64.st.ca", listing)
        self.assertNotIn(".uc.uc", listing)

    def test_a_workload_file_with_its_own_reference(self):
        config = {"workload": {"use": "scaled.yaml"}, "sweep": {"grid": {"workload.group": [32, 48]}}}
        self.run_all_ok(config, 2)

    def test_a_mistake_is_found(self):
        short = self.edit("subgroup.mlir", "to %c64", "to %c16")
        self.assertIn("check=wrong", self.call("run", self.write("c.yaml", {"workload": {**SUBGROUP, "mlir": short}}),
                                               "-o", "r.json", code=1).stdout)

    def test_refusals(self):
        self.assertIn("give the workload a 'reference'", self.refusal({"workload": {"mlir": "subgroup.mlir"}}, 2))
        other = self.edit("product.mlir", "64", "48")
        self.assertRegex(self.refusal({"workload": {**SUBGROUP, "reference": other}}, 2),
                         r"subgroup.mlir:28:3: .*memref<32x64xf16>.* 'arg0' of 32x48xf16")
        typo = self.edit("subgroup.mlir", "gpu.wait", "gpu.weight")
        self.assertIn("subgroup.mlir:42:5: ", self.refusal({"workload": {**SUBGROUP, "mlir": typo}}, 2))
        poke = self.edit("subgroup.mlir", "gpu.wait", "memref.store %zero, %out_there[%c1, %c1] : memref<32x32xf32>")
        self.assertIn("subgroup.mlir:42:5: 'llvm.store' is left outside every kernel",
                      self.refusal({"workload": {**SUBGROUP, "mlir": poke}}, 1))

    def test_a_payload_of_linalg_is_still_cut_and_is_checked_by_its_reference(self):
        self.run_all_ok({"workload": {"mlir": "product.mlir", "reference": "product.mlir"}}, 1)
        other = self.edit("product.mlir", "dense<0.0>", "dense<1.0>")
        results = self.run_lh(self.write("c.yaml", {"workload": {"mlir": "product.mlir", "reference": other}}), code=1)
        self.assertEqual([(point["status"], point["kernels"][0]["kind"]) for point in results["points"]],
                         [("wrong", "contraction")])
