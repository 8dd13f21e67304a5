"""Seeded random gated, quantized and grouped products and convolutions: the shipped workloads, and users' own MLIR."""

import math
import random

from draws import size


def tensor(shape, element):
    return "tensor<" + "".join(f"{side}x" for side in shape) + element + ">"


class Function:
    """Builds a function of generics. A value is its name, its shape and its element type."""

    def __init__(self):
        self.arguments, self.lines = [], []

    def argument(self, shape, element):
        self.arguments.append((f"%arg{len(self.arguments)}", list(shape), element))
        return self.arguments[-1]

    def add(self, text, shape, element):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name, list(shape), element

    def generic(self, loops, inputs, result, shape, element, body, sums=False):
        """`inputs` are values with their indices. The body has %x0, %x1 and so on, and %sum; it ends with %y."""
        kind = tensor(shape, element)
        start = self.add(f"arith.constant dense<0.0> : {kind}" if sums else f"tensor.empty() : {kind}", shape, element)
        maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(indices)})>"
                         for indices in [*(indices for _, indices in inputs), result])
        iterators = ", ".join('"parallel"' if loop in result else '"reduction"' for loop in loops)
        values = [value for value, _ in inputs]
        elements = "".join(f"%x{i}: {value[2]}, " for i, value in enumerate(values))
        return self.add(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} "
            f"ins({', '.join(value[0] for value in values)} : {', '.join(tensor(*value[1:]) for value in values)}) "
            f"outs({start[0]} : {kind}) {{\n^bb0({elements}%sum: {element}):\n" + "\n".join(body) +
            f"\nlinalg.yield %y : {element}\n}} -> {kind}", shape, element)

    def product(self, loops, left, right, result, shape):
        body = [convert("%a", "%x0", left[0][2], "f32"), convert("%b", "%x1", right[0][2], "f32"),
                "%p = arith.mulf %a, %b : f32", "%y = arith.addf %sum, %p : f32"]
        return self.generic(loops, [left, right], result, shape, "f32", body, sums=True)

    def collapse(self, value, groups):
        shape = [math.prod(value[1][i] for i in group) for group in groups]
        return self.add(f"tensor.collapse_shape {value[0]} {groups} : {tensor(*value[1:])} into "
                        f"{tensor(shape, value[2])}", shape, value[2])

    def finish(self, draw, sums, along, element):
        """Perhaps with a bias along that dimension and a ReLU."""
        loops = [f"d{i}" for i in range(len(sums[1]))]
        inputs, body, last = [(sums, loops)], [], "%x0"
        if draw.random() < 0.5:
            inputs.append((self.argument([sums[1][along]], "f32"), [loops[along]]))
            body = ["%z = arith.constant 0.0 : f32", "%s = arith.addf %x0, %x1 : f32",
                    "%r = arith.maximumf %s, %z : f32"]
            last = "%r"
        name, shape, _ = self.generic(loops, inputs, loops, sums[1], element,
                                      [*body, convert("%y", last, "f32", element)])
        arguments = ", ".join(f"{value[0]}: {tensor(*value[1:])}" for value in self.arguments)
        kind = tensor(shape, element)
        return f"func.func @f({arguments}) -> {kind} {{\n" + "\n".join(self.lines) + f"\nreturn {name} : {kind}\n}}\n"


def convert(name, value, own, wanted):
    if own == wanted:
        op = "bitcast"
    elif own == "i8":
        op = "sitofp"
    else:
        op = "extf" if wanted == "f32" else "truncf"
    return f"{name} = arith.{op} {value} : {own} to {wanted}"


def convolution(draw, dtype):
    """Of 1 to 3 dimensions, with the channels first or last."""
    rank = draw.choice([1, 2, 2, 3])
    images, channels, filters = draw.randint(1, 3), draw.choice([1, 3, 8, 20, 32, 40, 64, 96]), draw.randint(2, 80)
    taps = [draw.randint(2 if axis == 0 else 1, 4 if rank < 3 else 2) for axis in range(rank)]
    strides, gaps = ([draw.choice([1, 1, 2, 3]) for _ in taps] for _ in range(2))
    windows = [draw.choice({1: [2, 32, 77], 2: [2, 5, 8, 14], 3: [2, 3, 4]}[rank]) for _ in taps]
    padded = [(count - 1) * stride + (tap - 1) * gap + 1 + draw.randrange(stride)
              for count, stride, tap, gap in zip(windows, strides, taps, gaps)]
    low, high = ([draw.randint(0, min(2, (side - 1) // 2)) for side in padded] for _ in range(2))
    first = draw.random() < 0.5

    def order(outer, axes, inner):
        return [outer, inner, *axes] if first else [outer, *axes, inner]

    f = Function()
    x = f.argument(order(images, [side - a - b for side, a, b in zip(padded, low, high)], channels), dtype)
    if any(low + high):
        shape = order(images, padded, channels)
        zero = f.add(f"arith.constant 0.0 : {dtype}", [], dtype)[0]
        indices = ", ".join(f"%i{i}: index" for i in range(rank + 2))
        x = f.add(f"tensor.pad {x[0]} low{order(0, low, 0)} high{order(0, high, 0)} {{\n^bb0({indices}):\n"
                  f"tensor.yield {zero} : {dtype}\n}} : {tensor(*x[1:])} to {tensor(shape, dtype)}", shape, dtype)
    outer, inner = [f"o{i}" for i in range(rank)], [f"t{i}" for i in range(rank)]
    w_shape, w_indices = draw.choice([(order(filters, taps, channels), order("f", inner, "c")),
                                      ([*taps, channels, filters], [*inner, "c", "f"])])
    places = [f"{o} * {stride} + {t} * {gap}" for o, stride, t, gap in zip(outer, strides, inner, gaps)]
    sums = f.product(["n", *outer, "f", *inner, "c"], (x, order("n", places, "c")),
                     (f.argument(w_shape, dtype), w_indices),
                     order("n", outer, "f"), order(images, windows, filters))
    return f.finish(draw, sums, 1 if first else rank + 1, dtype)


def number_of_code(draw, bits, real):
    """From the byte %x0 to %n. A half of a byte is chosen by the loop h."""
    signed = draw.random() < 0.5
    if bits == 8:
        return [f"%n = arith.{'sitofp' if signed else 'uitofp'} %x0 : i8 to {real}"]
    half = ["%h = linalg.index 3 : index", "%hb = arith.index_cast %h : index to i8", "%four = arith.constant 4 : i8",
            "%shift = arith.muli %hb, %four : i8"]
    if signed:  # the high half is first
        return [*half, "%up = arith.shli %x0, %shift : i8", "%c = arith.shrsi %up, %four : i8",
                f"%n = arith.sitofp %c : i8 to {real}"]
    return [*half, "%down = arith.shrui %x0, %shift : i8", "%mask = arith.constant 15 : i8",
            "%c = arith.andi %down, %mask : i8", f"%n = arith.uitofp %c : i8 to {real}"]


def quantized(draw, dtype):
    """Weights that are rounded to the type of a, perhaps with a zero point, or that are scaled in f32."""
    bits, real = draw.choice([4, 8]), draw.choice([dtype, "f32"])
    m, n, groups, group = size(draw, 80), size(draw, 200) + 1, draw.randint(1, 5), draw.choice([32, 64, 96, 128, 256])
    pairs = 8 // bits
    f = Function()
    a = f.argument([m, groups * group], dtype)
    codes = draw.choice([["n", "g", "j"]] * 2 + [["g", "j", "n"]])
    parameter = draw.choice([["n", "g"]] * 2 + [["g", "n"], ["n"]])
    trips = {"n": n, "g": groups, "j": group // pairs, "h": pairs}
    inputs = [(f.argument([trips[loop] for loop in indices], kind), indices)
              for indices, kind in ((codes, "i8"), (parameter, real))]
    body, number = number_of_code(draw, bits, real), "%n"
    if real == dtype and draw.random() < 0.5:
        inputs.append((f.argument([n, groups], real), ["n", "g"]))
        body.append(f"%d = arith.subf %n, %x2 : {real}")
        number = "%d"
    weights = f.generic(list(trips), inputs, list(trips), trips.values(), real,
                        [*body, f"%y = arith.mulf {number}, %x1 : {real}"])
    operands = [(a, ["m", "k"]), (f.collapse(weights, [[0], [1, 2, 3]]), ["n", "k"])]
    draw.shuffle(operands)
    return f.finish(draw, f.product(["m", "n", "k"], *operands, ["m", "n"], [m, n]), 1, dtype)


def shipped(draw, dtype):
    m, n, k = size(draw, 160), size(draw, 200) + 1, size(draw, 400) + 1
    group = draw.choice([32, 64, 128, 256])
    side = draw.randint(5, 16)
    work = draw.choice([
        {"use": "gated_matmul", "m": m, "n": n, "k": k},
        {"use": "quantized_matmul", "m": m, "n": n, "k": group * draw.randint(1, 6), "group": group,
         "weights": draw.choice(["int4", "int8"])},
        {"use": "grouped_matmul", "m": m + 1, "n": n, "k": k, "groups": draw.choice([2, 3, 8, 40])},
        {"use": "conv2d", "batch": draw.randint(1, 3), "height": side, "width": draw.choice([side, 8, 16]),
         "channels": draw.choice([3, 16, 24, 32, 64, 128]), "filters": n, "kernel": draw.choice([2, 3, 3, 5]),
         "stride": draw.choice([1, 1, 2]), "padding": draw.randint(0, 2)}])
    if "m" in work and draw.random() < 0.1:
        work["dynamic"] = ["m"]
    if draw.random() < 0.3:
        work["constant"] = {"gated_matmul": ["gate", "up"], "conv2d": ["w"]}.get(work["use"], ["b"])
    return {**work, "dtype": dtype}


def cases(count, seed, types, write):
    """`write` takes a file's name and its text."""
    draw = random.Random(seed)
    result = []
    for number in range(count):
        dtype, own = draw.choice(types), draw.choice([None, None, convolution, quantized])
        work = {"mlir": write(f"draw-{number}.mlir", own(draw, dtype))} if own else shipped(draw, dtype)
        result.append({"name": f"draw-{number}", "workload": work})
    return result
