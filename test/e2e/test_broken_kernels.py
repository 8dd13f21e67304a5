"""Kernels that are broken on purpose, by editing a dump, are each caught."""

import re

from harness import LH_EXEC, LhTest

POINT = ["--sizes", 60, 64, 128, "--wg-tile-size", 32, 64, "--sg-tile-size", 16, 32,
         "--set", "params.k_tile=32", "--set", "params.prefetch=0"]


class Broken(LhTest):
    def outcome(self, stage, pattern, replacement, *flags):
        text = self.call("dump", *POINT, *flags, "--stage", stage).stdout
        edited, edits = re.subn(pattern, replacement, text)
        self.assertGreater(edits, 0, pattern)
        file = self.write("edited", edited)
        point, = self.run_lh(*POINT, *flags, "--from-stage", stage, file, code=1)["points"]
        self.assertIsNone(point["time_ms"])
        return f"{point['status']}: {point['reason']}"

    def test_unedited_dumps_pass_from_every_stage(self):
        for stage in self.call("dump", "--list").stdout.split()[:-1]:
            extra = ["--with-schedule"] if stage == "xegpu-wg" else []
            file = self.write("dump", self.call("dump", *POINT, "--stage", stage, *extra).stdout)
            self.assertEqual(self.run_lh(*POINT, "--from-stage", stage, file)["counts"]["ok"], 1)

    def test_dropped_k_step(self):
        self.assertRegex(self.outcome("xegpu-wg", "constant 128 : index", "constant 96 : index"),
                         r"wrong: \d+ of 3840 elements are wrong")

    def test_no_store(self):
        self.assertIn("wrong: 3840 of 3840 elements are wrong; out[0, 0] was never written",
                      self.outcome("xegpu-wg", r".*xegpu.store_nd.*", ""))

    def test_nan(self):
        self.assertRegex(self.outcome("vectorized", r"dense<0.0+e\+00>", "dense<0x7FC00000>"),
                         "wrong: .* is nan")

    def test_illegal_pitch(self):
        self.assertRegex(self.outcome("llvm", "i32 256, i32 60, i32 256", "i32 256, i32 60, i32 260"),
                         "crashed: .*workgroup .*pitch must be a multiple of 16.* is 260")

    def test_write_out_of_bounds(self):
        self.assertRegex(self.outcome("llvm", r"(call.*block_write.*)i32 60,", r"\1i32 64,"),
                         "crashed: .*a write .* out of bounds.* argument 2, which has 15360 bytes")

    def test_write_to_an_input(self):
        edit = "llvm", r"(call.*block_write.*addrspace\(1\)) %2", r"\1 %0"
        self.assertRegex(self.outcome(*edit), "crashed: .*a race in global memory.* of argument 0")
        one_subgroup = "--sizes", 16, 32, 128, "--wg-tile-size", 16, 32, "--set", "params.split_k=1"
        self.assertIn("wrong: the kernel wrote to its input 'a'", self.outcome(*edit, *one_subgroup))

    def test_unknown_block_shape(self):
        self.assertRegex(self.outcome("llvm", "read_16b_16r", "read_16b_24r"),
                         "compile_error: .*unknown block shape: .*read_16b_24r16x2c")

    def test_unknown_builtin(self):
        self.assertRegex(self.outcome("llvm", "matrix_mad_k16", "matrix_mad_k17"),
                         "compile_error: .*unknown builtin intel_sub_group_f16_f16_matrix_mad_k17")

    def test_lanes_that_disagree(self):
        self.assertRegex(self.outcome("xevm", "xevm.subgroup_id", "xevm.lane_id"),
                         "crashed: .*coordinate differs from lane to lane")

    def test_endless_loop(self):
        self.assertRegex(self.outcome("llvm", r"(add i32 %\d+), 32\b", r"\1, 0",
                                      "--set", "measure.timeout_s=3"), "timeout: .*within 3 s")

    def test_dump_of_another_workload(self):
        file = self.write("dump", self.call("dump", *POINT, "--stage", "tiled").stdout)
        done = self.call("run", "--from-stage", "tiled", self.write("bad", "\n  func.func"), code=2)
        self.assertIn("bad:2:", done.stderr)
        done = self.call("run", *POINT, "--sizes", 60, 64, 64, "--from-stage", "tiled", file, code=2)
        self.assertIn("give the sizes and types that the kernel was made for", done.stderr)

    def test_silent_kernel_after_a_good_one(self):
        self.call("pack", *POINT, "-o", "bundle")
        manifest = self.read("bundle/manifest.json")
        manifest["points"].append({**manifest["points"][0], "id": "silent", "launches": []})
        self.write("bundle/manifest.json", manifest)
        self.call("bundle", "-o", "r.json", program=LH_EXEC, code=1)
        self.assertEqual([p["status"] for p in self.results("r.json")["points"]], ["ok", "wrong"])
