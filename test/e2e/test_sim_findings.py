"""Each kind of finding has a kernel that shows it, and a twin that is clean."""

import resource
import sys

import numpy as np

from harness import LhTest
from sim_harness import KERNELS, SimTest, ints

# The kind, the work-item if it is certain, and the cause.
FAULTS = {
    "past_a_buffer": ("out_of_bounds", 31, "a write of 4 bytes .* byte 256 of argument 0, which has 256 bytes"),
    "before_a_local_array": ("out_of_bounds", 31, "a read .* byte -4 of the local variable '.*second'"),
    "past_a_private_array": ("out_of_bounds", 4, "byte 16 of the private variable 'own', which has 16 bytes"),
    "past_a_constant": ("out_of_bounds", 4, "byte 16 of .*, which has 16 bytes"),
    "misaligned": ("misaligned", 3, "no multiple of 16"),
    "local_race": ("race", 0, r"local memory: a read of byte 64 .* a write by work-item \(16, 0, 0\) at .*faults.cl"),
    "race_of_workgroups": ("race", 0, r"global memory: a write .* of workgroup \([01], 0, 0\)"),
    "race_of_subgroups": ("race", 20, r"global memory: a read .* a write by work-item \(3, 0, 0\)"),
    "race_with_an_atomic": ("race", 16, r"local memory: .* a write by work-item \(0, 0, 0\)"),
    "race_in_a_split_barrier": ("race", 0, "local memory: a write .* no barrier lies between"),
    "barrier_for_some_subgroups": ("barrier", 0, r"1 of 2 subgroups wait here, and work-item \(16, 0, 0\) has ended"),
    "unwritten_local": ("uninitialised", 0, "read before it is written: byte 124 of the local variable"),
    "block_pitch": ("block_rule", 0, "pitch must be a multiple of 16 .* is 68"),
    "block_in_some_lanes": ("divergence", 1, "needs all 16 lanes, and only 15 reach it")}
TOLERATED = {
    "lanes_in_step": ("race", 0, "these lanes of one subgroup"),
    "barrier_without_the_fence": ("race", 0, "has no fence for global memory"),
    "barrier_for_some_lanes": ("barrier", 21, "this work-item does not, and 15 of its subgroup do"),
    "narrow_block": ("block_rule", 0, "the width must be .* is 32")}


def launches(*names):
    return [(name, 2, 32, [ints(range(64))]) for name in names]


class Twins(SimTest):
    def assert_found(self, finding, name, severity):
        kind, item, cause = {**FAULTS, **TOLERATED}[name]
        lines = (KERNELS / "faults.cl").read_text().splitlines()
        line, = [number for number, text in enumerate(lines, 1) if text.endswith(f"// {name}")]
        self.assertEqual((finding["kernel"], finding["kind"], finding["severity"], finding["work_item"]),
                         (name, kind, severity, [item, 0, 0]), finding)
        self.assertRegex(finding["cause"], cause)
        self.assertRegex(finding["source"], rf"faults\.cl:{line}$")
        self.assertEqual(finding["address"] is None, kind in ("barrier", "divergence"))
        self.assertRegex(self.last.stderr, rf"kernel '{name}', workgroup .*, work-item \({item}, 0, 0\), .*cl:{line}")

    def test_the_right_twins_are_clean(self):
        self.simulate(self.build("faults.cl", "-g -DFAULTY=0"), launches(*FAULTS, *TOLERATED))
        self.assertEqual(self.report["findings"], [])
        self.assertEqual(list(self.report["kernels"]), [*FAULTS, *TOLERATED])

    def test_each_fault_is_found(self):
        module = self.build("faults.cl", "-g -DFAULTY=1")
        for name in [*FAULTS, *TOLERATED]:
            with self.subTest(name):
                self.simulate(module, launches(name), *["--tolerate"] * (name in FAULTS), code=1)
                finding, = self.report["findings"]
                self.assert_found(finding, name, "error")

    def test_what_hardware_tolerates_can_be_a_warning(self):
        after = self.simulate(self.build("faults.cl", "-g -DFAULTY=1"), launches(*TOLERATED), "--tolerate")
        for finding, name in zip(self.report["findings"], TOLERATED, strict=True):
            self.assert_found(finding, name, "warning")
        np.testing.assert_array_equal(after[0][0], np.arange(64) ^ 1)


class Refusals(SimTest):
    def refusal_of(self, module):
        self.simulate(module, [], code=1)
        finding, = self.report["findings"]
        self.assertIn("the build log: xesim: ", self.last.stderr)
        return f"{finding['kind']}: {finding['cause']}"

    def test_what_is_missing_is_named(self):
        for source, cause in (
                ("kernel void k(write_only image2d_t i) { write_imagef(i, (int2)0, 0); }", "OpTypeImage"),
                ("int other(int); kernel void k(global int *p) { *p = other(*p); }", "unknown builtin other"),
                ("int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2); }"
                 "kernel void k(global int *p) { *p = f(*p); }", "recursion")):
            self.assertRegex(self.refusal_of(self.build(source)), f"unsupported: .*{cause}")

    def test_a_broken_module(self):
        whole = self.build("algorithms.cl")
        self.assertIn("invalid_module: the module is not SPIR-V", self.refusal_of(b"kernel void k() {}"))
        self.assertRegex(self.refusal_of(whole[:len(whole) // 8 * 4]), "invalid_module: .* not valid")
        self.assertRegex(self.refusal_of(b"\x7fELF" + whole[:200]), "not valid|no section .spv")


class Command(LhTest):
    def test_the_exit_code_is_the_programs(self):
        done = self.call("sim", "--", "sh", "-c", "echo $1; exit 7", "sh", "--arch", code=7)
        self.assertEqual(done.stdout, "--arch\n")
        self.call("sim", "--", "sh", "-c", "kill -9 $$", code=137)

    def test_bad_input(self):
        self.assertIn("after '--'", self.call("sim", code=2).stderr)
        self.assertIn("cannot run 'absent'", self.call("sim", "--", "absent", code=2).stderr)
        self.assertIn("did you mean", self.call("sim", "--arch", "b58", "--", "true", code=2).stderr)
        self.assertIn("no Intel Xe or AMD Instinct architecture",
                      self.call("sim", "--arch", "avx2", "--", "true", code=2).stderr)

    def test_a_limit_on_addresses(self):
        def limited(kibibytes):
            return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, [kibibytes * 1024] * 2)}

        self.assertIn("check=ok", self.call("run", "--sizes", 64, 64, 64, "-o", "r.json", **limited(6_000_000)).stdout)
        self.env.update(PYTHONPATH=str(KERNELS.parent / "e2e"), OPENBLAS_NUM_THREADS="1")
        script = "import kernel_hosts; kernel_hosts.LevelZero().on_device(3 << 30)"
        done = self.call("sim", "--", sys.executable, "-Bc", script, code=1, **limited(2_000_000))
        self.assertRegex(done.stderr, "may use .* of addresses, so raise 'ulimit -v'")
