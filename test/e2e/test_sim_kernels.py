"""Kernels from other compilers give the right results on the simulator."""

import struct
from functools import partial

import numpy as np

import random_kernels
from harness import extended
from sim_harness import SimTest, integer, ints


def orbit_length(value):
    return 0 if value == 1 else 1 + orbit_length(3 * value + 1 if value % 2 else value // 2)


def collectives(values, lanes):
    groups, subgroups = values.reshape(-1, 96), values.reshape(-1, lanes)
    columns = [(groups, groups.min(1, keepdims=True)), (groups, groups.cumsum(1)), (groups, groups[:, 37:38]),
               (groups, (groups == 5).any(1, keepdims=True)), (subgroups, subgroups.max(1, keepdims=True)),
               (subgroups, subgroups.cumsum(1) - subgroups), (subgroups, subgroups[:, 3:4]),
               (subgroups, (subgroups > -90).all(1, keepdims=True))]
    return ints([np.broadcast_to(column, shape.shape).ravel() for shape, column in columns]).T


class Algorithms(SimTest):
    def cases(self):
        """Each launch, without its first argument; and what that must then hold."""
        values = ints(self.rng.integers(-100, 100, 3072))
        longs = values.astype(np.int64) << 33
        octets = self.rng.integers(0, 256, 5000, np.uint8)
        matrix = values[:37 * 50].astype(np.int16).reshape(37, 50)
        steps = ints([orbit_length(i + 1) for i in range(192)])
        i = np.arange(50)
        table = ints([2, 3, 5, 7, 11])[i % 5].astype(np.int64) * 10**10 + ints([7, -8, 9])[i % 3]
        return [
            ("tree_sum", 3, 1024, [values, 4096], ints(values.reshape(3, -1).sum(1))),
            ("shuffled_sum", 3, 1024, [longs], longs.reshape(3, -1).sum(1)),
            ("scan", 24, 128, [values], ints(values.reshape(24, -1).cumsum(1))),
            ("histogram", 5, 40, [octets, integer(5000)], ints(np.bincount(octets // 8))),
            ("transpose", (4, 3), (16, 16), [matrix, integer(37), integer(50)], matrix.T),
            ("orbits", 3, 64, [], ints([steps, steps.reshape(-1, 16).sum(1).repeat(16)]).T),
            ("sort_each", 25, 25, [octets], np.sort(octets.reshape(-1, 8))),
            ("collectives_16", 32, 96, [values], collectives(values, 16)),
            ("collectives_32", 32, 96, [values], collectives(values, 32)),
            ("tables", 5, 10, [struct.pack("bq3h2x", 3, 10**10, 7, -8, 9)],
             np.choose(i % 4, [table * 8 + 100, table + 100, table, -table])),
            ("last_one_sums", 40, 16, [ints([0] * 40), ints([0])], ints([820]))]

    def check(self, run, but=None):
        cases = [case for case in self.cases() if case[0] != but]
        after = run([(name, groups, size, [np.zeros(expected.shape, expected.dtype), *arguments])
                     for name, groups, size, arguments, expected in cases])
        self.assert_same(cases, [arguments[:1] for arguments in after], [case[4:] for case in cases])

    def test_from_intels_compiler(self):
        for options in ("", "-cl-opt-disable -g"):
            self.check(partial(self.simulate, self.build("algorithms.cl", options)))
            self.assertEqual(self.report["findings"], [])

    def test_from_llvms_back_end(self):
        self.check(lambda launches: self.simulate(self.build_with_llvm("algorithms.cl", "-O0"), launches))

    @extended
    def test_a_cpu_opencl_agrees(self):
        # In subgroups of 32, the CPU runtime itself disagrees with NumPy.
        self.check(partial(self.on_cpu_opencl, "algorithms.cl"), but="collectives_32")


class Random(SimTest):
    def launches(self, seeds):
        count = 2 * random_kernels.GROUP
        return [(f"random_{seed}", 2, random_kernels.GROUP,
                 [np.zeros(count, np.uint64), self.rng.integers(0, 2**32, count, np.uint32)]) for seed in seeds]

    def test_two_compilers_agree(self):
        source, launches = random_kernels.program(range(4)), self.launches(range(4))
        results = self.simulate(self.build(source), launches)
        self.assertGreater(len(set(results[0][0])), 48)
        self.assert_same(launches, results, self.simulate(self.build_with_llvm(source, "-O0"), launches))

    @extended
    def test_a_cpu_opencl_agrees(self):
        source, launches = random_kernels.program(range(12)), self.launches(range(12))
        # With its optimiser, the CPU runtime dies of SIGFPE on some such kernels.
        expected = self.on_cpu_opencl(source, launches, "-cl-opt-disable")
        for options in ("", "-cl-opt-disable"):
            self.assert_same(launches, self.simulate(self.build(source, options), launches), expected)
