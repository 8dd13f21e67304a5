"""The instructions and Level Zero calls that ordinary algorithms do not reach."""

import itertools
import json
import sys
import textwrap

import numpy as np

from harness import extended
from sim_harness import HOST, SimTest, integer, ints

SIXTEEN = "__attribute__((intel_reqd_sub_group_size(16))) kernel void"
UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint"}
SPIRV_START = """OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "main"
OpDecorate %given SpecId 7
%void = OpTypeVoid
%int = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer
%given = OpSpecConstant %int 3
%square = OpSpecConstantOp %int IMul %given %given
%main = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%entry = OpLabel
"""


class Features(SimTest):
    def test_one_by_one(self):
        values, i = self.rng.integers(0, 1000, 32, np.uint32), np.arange(96)
        after = self.simulate(self.build("features.cl"), [
            ("prints", 2, 1, [np.float32([1.5, -2])]), ("named_barrier", 1, 48, [ints([0] * 32)]),
            ("handover", 1, 32, [ints([0, 0]), ints([0])]), ("atomics", 3, 32, [ints([0] * 5), np.float32([0])]),
            ("lanes", 1, 16, [np.zeros((16, 4), np.uint32), values * 0, values]),
            ("gather", 1, 32, [ints([0] * 32), ints(i)])])
        self.assertEqual(self.last.stdout, f"0|ab  |0x001a|1.50|0,7|-3%|{2**64 - 1}\n"
                                           f"-1|ab  |0x001b|-2.00|1,7|-3%|{2**64 - 1}\n")
        self.assertEqual(after[1][0].tolist(), [(31 - x)**2 for x in range(32)])
        self.assertEqual(after[2][0].tolist(), [41, 42])
        self.assertEqual([*after[3][0], *after[3][1]], [-i.sum(), -90, -1, np.bitwise_xor.reduce(i * i), 288, 48])
        first = values[:16]
        np.testing.assert_array_equal(after[4][0].T, [values[3:19], values[13:29], [(first % 2 << i[:16]).sum()] * 16,
                                                      first.reshape(4, 4).sum(1).repeat(4)])
        np.testing.assert_array_equal(after[4][1], np.roll(values, 16))
        np.testing.assert_array_equal(after[5][0], i[-3::-3])

    def test_counters_of_a_native_binary(self):
        module = self.build("features.cl", native=True)
        for stride, conflicts in ((17, 0), (16, 2 * 6 * 15)):
            self.simulate(module, [("strided", 3, 32, [ints(range(96)), integer(stride)])] * 2, "--counters")
            self.assertEqual(self.report["kernels"], {"strided": {
                "launches": 2, "work_items": 192, "global_bytes_read": 768, "global_bytes_written": 768,
                "local_bytes_read": 768, "local_bytes_written": 768, "dpas": 0, "barriers": 12, "atomics": 0,
                "bank_conflicts": conflicts}})
            self.assertRegex(self.last.stderr, rf"kernel 'strided'(?s:.*)bank conflicts +{conflicts}\n")

    def test_specialisation_constants(self):
        module = self.assemble(SPIRV_START + "OpStore %out %square\nOpReturn\nOpFunctionEnd")
        for constants, expected in (({}, 9), ({7: integer(-12)}, 144)):
            self.assertEqual(self.simulate(module, [("main", 1, 1, [ints([0])])], constants=constants)[0][0], expected)

    def test_an_unknown_opcode_is_named(self):
        self.simulate(self.assemble(SPIRV_START + "OpEmitVertex\nOpReturn\nOpFunctionEnd"), [], code=1)
        self.assertIn("kernel 'main': unknown opcode OpEmitVertex", self.last.stderr)


def block_shapes():
    """The kind, the bytes of an element, the rows, the columns and the count, as the extension lists them."""
    every, few = (1, 2, 4, 8, 16, 32), (1, 2, 4, 8)
    for kind, size, rows, columns, counts in (
            ("read", 1, every, 32, (1, 2)), ("read", 1, every[3:], 16, (4,)), ("read", 2, every, 16, (1, 2)),
            ("read", 4, every, 16, (1,)), ("read", 4, every, 8, (1, 2)), ("read_transform", 1, (32,), 16, (1, 2, 4)),
            ("read_transform", 2, (16, 32), 16, (1, 2)), ("read_transpose", 4, (16, 32), 8, (1,)),
            ("write", 1, few, 16, (1,)), ("write", 1, few, 32, (1,)), ("write", 2, few, 16, (1,)),
            ("write", 4, few, 16, (1,))):
        yield from itertools.product([kind], [size], rows, [columns], counts)


def owners(kind, size, rows, columns, count):
    """For each lane, the row and column of each element that it holds; -1 for none."""
    row, column = np.indices((rows, columns))
    blocks = []
    for block in range(count):
        places = np.stack([row, column + block * columns], -1)
        places = places.swapaxes(0, 1) if kind == "read_transpose" else places
        width = max(1, places.shape[1] // 16)
        places = np.pad(places.reshape(-1, 2), ((0, -rows * columns % 16), (0, 0)), constant_values=-1)
        blocks.append(places.reshape(-1, 16, width, 2).swapaxes(0, 1).reshape(16, -1, 2))
    return np.concatenate(blocks, 1)


def packed(values, bits):
    """Each row's bytes."""
    if bits == 4:
        return (values[..., 0::2] & 15 | values[..., 1::2] << 4).astype(np.uint8)
    return np.ascontiguousarray(values).view(np.uint8)


class Matrices(SimTest):
    def test_every_block_shape(self):
        source, launches, expected = "", [], []
        for number, shape in enumerate(block_shapes()):
            kind, size, rows, columns, count = shape
            places = owners(*shape)
            unit = 4 if "trans" in kind else size * max(1, columns // 16)
            units = places.shape[1] * size // unit
            call = f"intel_sub_group_2d_block_{kind}_{8 * size}b_{rows}r{columns}x{count}c(m, 80, 20, 96, at, own);"
            each = f"for (int i = 0; i < {units}; ++i)"
            slot = f"lanes[get_local_id(0) * {units} + i]"
            body = f"{each} own[i] = {slot}; {call}" if kind == "write" else f"{call} {each} {slot} = own[i];"
            source += f"""{SIXTEEN} k{number}(global void *m, global {UNSIGNED[unit]} *lanes, int2 at) {{
                          {UNSIGNED[unit]} own[{units}]; {body} }}\n"""
            for x, y in ((4 // size, 1), (-8 // size, -1), (72 // size, 17)):
                matrix = self.rng.integers(1, 250, (20, 96 // size)).astype(f"u{size}")
                lanes = self.rng.integers(1, 250, places.shape[:2]).astype(f"u{size}")
                launches.append((f"k{number}", 1, 16, [matrix.copy(), lanes.copy(), ints([x, y]).tobytes()]))
                row, column = places[..., 0] + y, places[..., 1] + x
                inside = (row >= 0) & (row < 20) & (column >= 0) & (column < 80 // size)
                if kind == "write":
                    matrix[row[inside], column[inside]] = lanes[inside]
                else:
                    lanes = np.where(inside, matrix[row * inside, column * inside], 0)
                expected.append((shape, matrix, lanes, places[..., 0] >= 0))
        for after, (shape, matrix, lanes, held) in zip(self.simulate(self.build(source), launches), expected):
            np.testing.assert_array_equal(after[0], matrix, shape)
            np.testing.assert_array_equal(after[1][held], lanes[held], shape)

    def operand(self, kind, shape):
        """Its values, and its bytes."""
        bits = int(kind.lstrip("iubtf"))
        if kind[0] in "iu":
            least = -2**(bits - 1) if kind[0] == "i" else 0
            values = self.rng.integers(least, least + 2**bits, shape)
            return values, packed(values.astype(np.uint8), bits)
        values = self.rng.integers(-3, 4, shape)
        return values, packed(self.stored(values, kind), bits)

    @staticmethod
    def stored(values, kind):
        if kind == "bf16":
            return (np.float32(values).view(np.uint32) >> 16).astype(np.uint16)
        return values.astype({"f16": np.float16, "tf32": np.float32, "f32": np.float32, "i32": np.int32}[kind])

    def test_every_product(self):
        forms = [(f"{a}{bits}", f"{b}{bits}", 256 // bits, "i32") for bits in (8, 4) for a in "iu" for b in "iu"]
        forms += [(kind, kind, 16, sums) for kind in ("f16", "bf16") for sums in ("f32", kind)]
        forms += [("tf32", "tf32", 8, "f32")]
        source, launches, expected = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n", [], []
        for number, ((a, b, depth, sums), rows) in enumerate(itertools.product(forms, (1, 2, 4, 8))):
            (x, a_bytes), (y, b_bytes) = self.operand(a, (rows, depth)), self.operand(b, (16, depth))
            start = self.rng.integers(-9, 9, (16, rows))
            unit, count = (4, (rows + 1) // 2) if a == "tf32" else (2, rows)
            a_type = {"t": "float", "u": "ushort"}.get(a[0], "short") + str(count).strip("1")
            b_type = {"t": "float8", "u": "uint8"}.get(b[0], "int8")
            c_type = {"i32": "int", "f32": "float", "f16": "half", "bf16": "short"}[sums] + str(rows).strip("1")
            name = f"intel_sub_group_{a}_{b}_matrix_mad_k{depth}"
            source += f"""{c_type} __attribute__((overloadable)) {name}({a_type}, {b_type}, {c_type});
                          {SIXTEEN} k{number}(global {c_type} *c, global {a_type} *a, global {b_type} *b) {{
                          int l = get_local_id(0); c[l] = {name}(a[l], b[l], c[l]); }}\n"""
            by_lane = np.resize(a_bytes, (count, 16, unit)).swapaxes(0, 1).copy()
            launches.append((f"k{number}", 1, 16, [self.stored(start, sums), by_lane, b_bytes]))
            expected.append([self.stored(start + y @ x.T, sums)])
        after = self.simulate(self.build(source), launches)
        self.assert_same(launches, [arguments[:1] for arguments in after], expected)
        self.assertEqual({counts["dpas"] for counts in self.report["kernels"].values()}, {1})


FLOAT_CALLS = [f"{name}(x)" for name in """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh
    cospi erfc erf exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt
    tan tanh tanpi tgamma trunc degrees radians sign ilogb isnormal isinf signbit convert_char_sat_rte
    convert_uint_sat_rtp convert_long_sat_rtn convert_float_rtz""".split()]
FLOAT_CALLS += [f"{name}(x, y)" for name in """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter
    pow powr remainder islessgreater""".split()]
FLOAT_CALLS += ["fma(x, y, x)", "ldexp(x, n)", "pown(x, n)", "rootn(x, n)", "x / y", "modf(x, &y)",
                "(sincos(x, &y), y)", "frexp(x, &n) + n", "!(x >= y)"]
# Intel's CPU runtime departs from the specification for the values that these leave out, and in mad_sat.
FLOAT_CALLS += ["isunordered(x, y) ? 0 : step(x, y)", "isfinite(x) ? fract(x, &y) : 0"]
INTEGER_CALLS = [f"{name}(x, y)" for name in "abs_diff add_sat sub_sat hadd rhadd mul_hi rotate min max".split()]
INTEGER_CALLS += [f"{name}(x, y, z)" for name in "mad_hi bitselect select".split()]
INTEGER_CALLS += ["abs(x)", "clz(x)", "ctz(x)", "popcount(x)", "convert_uchar_sat(x)", "convert_short_sat(x)",
                  "as_uint(convert_float_rtp(x))", "as_uint(convert_float(x))", "y > 0 ? x / y + x % y : 0"]


@extended
class Functions(SimTest):
    def both(self, kind, calls, values):
        """Each call's results here and on a CPU OpenCL."""
        count = len(values)
        stores = "".join(f"{{ {kind} y = in[(i * 7 + 1) % {count}], z = in[i / 2]; int n = i % 7 - 3;"
                         f"out[{number * count} + i] = {call}; }}\n" for number, call in enumerate(calls))
        source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void all_of_them(global {kind} *out, global const {kind} *in) {{
            int i = get_global_id(0); {kind} x = in[i];\n{stores} }}"""
        launches = [("all_of_them", count // 16, 16, [np.zeros((len(calls), count), values.dtype), values])]
        return zip(calls, self.simulate(self.build(source), launches)[0][0], self.on_cpu_opencl(source, launches)[0][0])

    def test_floats_agree_with_a_cpu_opencl(self):
        special = [0, -0.0, 1, -1, 0.5, 1.5, -2.5, 2, np.inf, -np.inf, np.nan, 1e-3, 300, -300, 0.25, 3]
        for kind, dtype in (("half", np.float16), ("float", np.float32), ("double", np.float64)):
            values = np.concatenate([special, self.rng.normal(0, 3, 112)]).astype(dtype)
            for call, ours, theirs in self.both(kind, FLOAT_CALLS, values):
                with self.subTest(f"{call} of {kind}"):  # OpenCL allows up to 16 units in the last place
                    np.testing.assert_allclose(np.float64(ours), np.float64(theirs), rtol=16 * np.finfo(dtype).eps,
                                               atol=2 * np.finfo(dtype).tiny)

    def test_integers_agree_with_a_cpu_opencl(self):
        for size, name in ((1, "char"), (2, "short"), (4, "int"), (8, "long")):
            for kind, dtype in ((name, f"i{size}"), ("u" + name, f"u{size}")):
                limits = np.iinfo(dtype)
                values = self.rng.integers(limits.min, limits.max, 128, dtype)
                values[:8] = [0, 1, limits.min, limits.max, limits.max, 2, limits.max - 1, 0]
                for call, ours, theirs in self.both(kind, INTEGER_CALLS, values):
                    np.testing.assert_array_equal(ours, theirs, f"{call} of {kind}")


class LevelZero(SimTest):
    def host(self, script, *flags, code=0):
        """Runs a script that has 64 shared ints, two immediate lists and a kernel that adds."""
        self.build("features.cl")
        self.env["PYTHONPATH"] = str(HOST.parent)
        start = """
            from kernel_hosts import *
            ze = LevelZero()
            module, (pointer, values) = ze.module(Path("built.spv").read_bytes()), ze.shared(256)
            one, other, event = ze.immediate_list(), ze.immediate_list(), ze.event(0)
            def add(commands, first, step, term, **events):
                ze.launch(commands, module, "add", 2, 16, [pointer, *map(c.c_int, (first, step, term))], **events)
            """
        text = textwrap.dedent(start) + textwrap.dedent(script)
        return self.call("sim", *flags, "--", sys.executable, "-Bc", text, code=code)

    def test_events_fences_and_two_lists(self):
        self.assertEqual(self.host("""
            add(one, 0, 2, 1); add(other, 1, 2, 2)  # they interleave, and do not race
            done, gate = ze.event(1), ze.event(2)
            ze.zeCommandListAppendBarrier(one, event, 0, None)
            ze.zeCommandListAppendBarrier(other, None, 0, None)
            ze.zeCommandListAppendWaitOnEvents(other, 1, c.byref(gate))
            add(other, 0, 1, 10, wait=event, signal=done)
            print(ze.loader.zeEventQueryStatus(done), values[:2])
            ze.zeEventHostSignal(gate)
            ze.zeEventHostSynchronize(done, FOREVER)
            print(values[:2])

            queue = ze.make("zeCommandQueueCreate", ze.context, ze.device, descriptor(0xE, 0, 0, 0, 0, 0))
            commands = ze.make("zeCommandListCreate", ze.context, ze.device, descriptor(0xF, 0, 0))
            fence = ze.make("zeFenceCreate", queue, descriptor(0x12, 0))
            add(commands, 0, 1, 100)
            ze.zeCommandListClose(commands)
            ze.zeCommandQueueExecuteCommandLists(queue, 1, c.byref(commands), fence)
            print(values[:2])
            ze.zeFenceHostSynchronize(fence, FOREVER)
            print(values[:2])
            """).stdout, "1 [1 2]\n[11 12]\n[11 12]\n[111 112]\n")

    def test_two_lists_race(self):
        self.assertRegex(self.host("add(one, 0, 2, 1); add(other, 31, 1, 1)", code=1).stderr,
                         "kernel 'add', address 0x.*80: a race: the launch of 'add' follows the launch of 'add'")

    def test_a_wait_without_an_end(self):
        done = self.host("""
            add(one, 0, 1, 1, wait=event, signal=(done := ze.event(1)))
            ze.loader.zeEventHostSynchronize(done, FOREVER)
            """, code=1)
        self.assertIn("waits for an event that nothing before it signals", done.stderr)

    def test_the_card_is_the_architecture(self):
        script = """
            properties = (c.c_uint32 * 128)(3)
            ze.zeDeviceGetProperties(ze.device, properties)
            print([properties[6], properties[17]])
            """
        self.assertEqual(json.loads(self.host(script, "--arch", "b50").stdout), [0xE212, 16])
