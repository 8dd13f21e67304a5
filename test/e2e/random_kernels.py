"""Seeded OpenCL C kernels whose lanes part and meet in many ways. All that they do is defined."""

import random

VARIABLES = {"a": "uint", "b": "uint", "c": "ulong", "d": "ushort", "e": "uchar"}
GROUP = 48


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def value(self, depth=2):
        """An expression of type uint."""
        if depth == 0:
            return self.pick(*(f"(uint){name}" for name in VARIABLES), "(uint)(c >> 32)", "id",
                             f"{self.random.randrange(40)}u", f"{self.random.getrandbits(32)}u")
        x, y = self.value(depth - 1), self.value(self.random.randrange(depth))
        return self.pick(
            f"({x} {self.pick(*'+-*&|^', '<<', '>>')} {y})", f"({x} + {y})", f"({x} ^ {y})",
            f"({x} {self.pick('/', '%')} ({y} | 1u))",
            f"(uint)((int){x} {self.pick('/', '%')} (int)({y} % 100u + 1u))", f"(uint)((int){x} >> ({y} & 31u))",
            f"{self.pick('min', 'max', 'rotate', 'mul_hi', 'add_sat', 'hadd', 'abs_diff')}({x}, {y})",
            f"{self.pick('popcount', 'clz', '~')}({x})", f"own[{x} % 6u]", f"mix_up({x}, {y})",
            f"(uint)({self.pick('char', 'short')}){x}", f"((int){x} < (int){y} ? {x} : {y} + 1u)",
            f"(uint)((float)({x} & 0xFFFu) * 0.25f + (float)({y} & 0xFFu))",
            f"(uint)as_uchar4({x}).s{self.random.randrange(4)}")

    def condition(self):
        return self.pick(f"{self.value(1)} % 3u == 0u", f"{self.value(1)} < {self.value(1)}",
                         f"({self.value(1)} & 4u) && {self.value(0)} % 5u", f"id % {self.random.randrange(2, 9)}u")

    def block(self, depth, in_loop, may_return):
        count = self.random.randrange(1, 4)
        return "{\n" + "".join(self.statement(depth, in_loop, may_return) + "\n" for _ in range(count)) + "}"

    def statement(self, depth, in_loop, may_return):
        def inner(loop=in_loop):
            return self.block(depth - 1, loop, may_return)

        kind = self.random.randrange(10 if depth else 5)
        self.names += 1
        counter = f"i{self.names}"
        if kind == 0:
            return f"own[{self.value(1)} % 6u] = {self.value()};"
        if kind == 1 and in_loop:
            return f"if ({self.condition()}) {self.pick('break', 'continue')};"
        if kind == 2 and may_return:
            return f"if ({self.value(1)} % 11u == 0u) {{ out[get_global_id(0)] ^= a; return; }}"
        if kind == 3:
            return f"c = c * {self.value(1)} + ((ulong){self.value(1)} << 29) + c / ({self.value(0)} | 1u);"
        if kind < 5:
            return f"{self.pick(*VARIABLES)} {self.pick('=', '+=', '^=')} {self.value()};"
        if kind < 7:
            return f"if ({self.condition()}) {inner()}" + self.pick("", f" else {inner()}")
        if kind == 7:
            return f"for (uint {counter} = {self.value(1)} % 5u; {counter} > 0u; --{counter}) {inner(True)}"
        if kind == 8:
            return f"uint {counter} = 0u; do {inner(True)} while (++{counter} < 4u && ({self.condition()}));"
        cases = "".join(f"case {case}u: {inner()} {self.pick('', 'break;')}\n" for case in (0, 2, 3))
        return f"switch ({self.value(1)} % 5u) {{\n{cases}default: {inner()}\n}}"

    def meeting(self):
        """What all work-items must reach together."""
        return self.pick(
            f"a += sub_group_reduce_add({self.value(1)});",
            f"b ^= sub_group_scan_inclusive_max({self.value(1)});",
            f"c += sub_group_shuffle_xor(c, {self.random.randrange(1, 16)}u);",
            f"board[id] = {self.value(1)}; barrier(CLK_LOCAL_MEM_FENCE);\n"
            f"b += board[{self.value(1)} % {GROUP}u]; barrier(CLK_LOCAL_MEM_FENCE);")

    def kernel(self, name):
        start = "".join(f"{kind} {variable} = in[get_global_id(0)] * {self.random.getrandbits(31) | 1}u;\n"
                        for variable, kind in VARIABLES.items())
        rounds = "".join(f"{self.block(3, False, False)}\n{self.meeting()}\n" for _ in range(2))
        return f"""__attribute__((intel_reqd_sub_group_size(16)))
kernel void {name}(global ulong *out, global const uint *in) {{
local uint board[{GROUP}];
uint id = get_local_id(0), own[6] = {{1, 2, 3, 4, 5, id}};
{start}for (int round = 0; round < 2; ++round) {{
{rounds}}}
{self.block(2, False, True)}
for (int i = 0; i < 6; ++i) c = c * 31 + own[i];
out[get_global_id(0)] = c ^ a ^ (ulong)b << 32 ^ (ulong)d << 8 ^ e;
}}
"""


def program(seeds):
    """Its kernels are named after their seeds, as in `random_7`."""
    helper = """uint mix_up(uint x, uint y) {
for (uint i = y % 3u; i > 0u; --i) { if (x & 1u) return x + i; x = x * 5u + 1u; }
return x ^ y;
}
"""
    return helper + "".join(Writer(seed).kernel(f"random_{seed}") for seed in seeds)
