"""Kernels of loops are right on random shapes with random parameters, and Intel's compiler takes them."""

import random

from harness import EXTENDED, OCLOC
from programs import ProgramTest

SIZES = (1, 2, 3, 7, 8, 16, 33, 64, 100, 257, 1024, 1500)


class Program:
    """Writes one function of a tensor of three dimensions."""

    def __init__(self, draw):
        self.draw = draw
        self.shape = [draw.choice(SIZES) for _ in range(3)]
        while self.shape[0] * self.shape[1] * self.shape[2] > 30000:
            self.shape[draw.randrange(3)] = draw.choice(SIZES)
        self.axis = draw.randrange(3)
        self.rest = [size for axis, size in enumerate(self.shape) if axis != self.axis]
        self.element = draw.choice(["f32", "f16", "bf16"])

    def tensor(self, shape, element=None):
        return f"tensor<{'x'.join(map(str, shape))}x{element or self.element}>"

    def function(self, result, body):
        return f"func.func @f(%x: {self.tensor(self.shape)}) -> {result} {{\n{body}\nreturn %y : {result}\n}}"

    def softmax(self):
        self.element = "f32"
        whole = self.tensor(self.shape)
        return self.function(whole, f"""%e = tensor.empty() : {whole}
            %y = linalg.softmax dimension({self.axis}) ins(%x : {whole}) outs(%e : {whole}) -> {whole}""")

    def total(self):
        self.element = self.draw.choice(["f32", "i32", "f64"])
        add = "addi" if self.element == "i32" else "addf"
        start = "5" if self.element == "i32" else "5.0"
        result = self.tensor(self.rest)
        return self.function(result, f"""%start = arith.constant dense<{start}> : {result}
            %y = linalg.reduce {{arith.{add}}} ins(%x : {self.tensor(self.shape)}) outs(%start : {result})
                dimensions = [{self.axis}]""")

    def position_of_maximum(self):
        element, best, result = self.element, self.tensor(self.rest), self.tensor(self.rest, "i32")
        kept = ", ".join(name for axis, name in enumerate("ijk") if axis != self.axis)
        kinds = ", ".join('"reduction"' if axis == self.axis else '"parallel"' for axis in range(3))
        return self.function(result, f"""%low = arith.constant dense<-1000.0> : {best}
            %zero = arith.constant dense<0> : {result}
            %best, %y = linalg.generic {{iterator_types = [{kinds}], indexing_maps = [
                affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> ({kept})>,
                affine_map<(i, j, k) -> ({kept})>]}}
                ins(%x : {self.tensor(self.shape)}) outs(%low, %zero : {best}, {result}) {{
              ^bb0(%value: {element}, %most: {element}, %place: i32):
                %index = linalg.index {self.axis} : index
                %here = arith.index_cast %index : index to i32
                %larger = arith.maximumf %value, %most : {element}
                %wins = arith.cmpf ogt, %value, %most : {element}
                %winner = arith.select %wins, %here, %place : i32
                linalg.yield %larger, %winner : {element}, i32
            }} -> ({best}, {result})""")

    def transpose(self):
        order = self.draw.sample(range(3), 3)
        result = self.tensor([self.shape[axis] for axis in order])
        return self.function(result, f"""%e = tensor.empty() : {result}
            %y = linalg.transpose ins(%x : {self.tensor(self.shape)}) outs(%e : {result}) permutation = {order}""")

    def negation(self):
        whole = self.tensor(self.shape)
        return self.function(whole, f"%y = arith.negf %x : {whole}")

    def joint(self):
        """The tensor and its negation, end to end."""
        whole = self.tensor(self.shape)
        result = self.tensor([size * (2 if axis == self.axis else 1) for axis, size in enumerate(self.shape)])
        return self.function(result, f"""%minus = arith.negf %x : {whole}
            %y = tensor.concat dim({self.axis}) %x, %minus : ({whole}, {whole}) -> {result}""")

    def pool(self):
        """Maxima of padded windows along the last two dimensions."""
        window, stride, padding = self.draw.choice([2, 3]), self.draw.choice([1, 2, 3]), self.draw.choice([1, 2])
        padded = [1, self.shape[0], *(size + 2 * padding for size in self.shape[1:])]
        pooled = [*padded[:2], *((size - window) // stride + 1 for size in padded[2:])]
        image, result = self.tensor([1, *self.shape]), self.tensor(pooled)
        return self.function(result, f"""%low = arith.constant -1000.0 : {self.element}
            %image = tensor.expand_shape %x [[0, 1], [2], [3]] output_shape {[1, *self.shape]}
                : {self.tensor(self.shape)} into {image}
            %padded = tensor.pad %image low[0, 0, {padding}, {padding}] high[0, 0, {padding}, {padding}] {{
              ^bb0(%n: index, %c: index, %h: index, %w: index):
                tensor.yield %low : {self.element}
            }} : {image} to {self.tensor(padded)}
            %window = tensor.empty() : {self.tensor([window, window])}
            %start = arith.constant dense<-1000.0> : {result}
            %y = linalg.pooling_nchw_max
                {{dilations = dense<1> : vector<2xi64>, strides = dense<{stride}> : vector<2xi64>}}
                ins(%padded, %window : {self.tensor(padded)}, {self.tensor([window, window])})
                outs(%start : {result}) -> {result}""")


def shipped_rows(draw):
    columns = draw.choice([draw.choice(SIZES), draw.randint(1, 300), 8 * draw.randint(1, 700)])
    return {"use": draw.choice(["softmax", "layer_norm", "rms_norm"]), "columns": columns,
            "rows": draw.randint(1, min(70, 20000 // columns)), "dtype": draw.choice(["f32", "f16", "bf16"]),
            "dynamic": draw.choice([[], [], ["rows"], ["rows", "columns"]])}


def cpu_params(draw):
    return {"width": draw.choice([1, 4, 16, 64]), "task": draw.choice([1, 3, 100]),
            "tile_rows": draw.choice([1, 4, 16]), "threads": draw.choice([1, 2, 3]),
            "prefetch": draw.choice([0, 1, 3]), "stream": draw.choice([False, True]),
            "interleave": draw.choice([1, 2, 4]), "strip": draw.choice([0, 5, 64, 1024]),
            "read_ahead": draw.choice([0, 512])}


def gpu_params(draw):
    return {"width": draw.choice([1, 2, 4, 8]), "team": draw.choice([1, 2, 8, 32, 128]),
            "workgroup": draw.choice([32, 64, 256]), "unroll": draw.choice([1, 4, 16]),
            "tile_rows": draw.choice([1, 4, 16]), "repeat": draw.choice([1, 1, 3])}


def hopper_params(draw):
    return {**gpu_params(draw), "cluster": draw.choice([1, 2, 8]), "early_start": draw.choice([False, True])}


class LoopDraws(ProgramTest):
    def cases(self, params, seed):
        draw = random.Random(seed)
        families = (Program.softmax, Program.total, None, Program.position_of_maximum, None, Program.transpose,
                    None, Program.softmax, Program.pool, Program.negation, Program.joint)
        cases = []
        for number in range(1500 if EXTENDED else 40):
            family = families[number % len(families)]
            if family:
                workload = {"mlir": self.write(f"draw{number}.mlir", family(Program(draw)))}
            else:
                workload = shipped_rows(draw)
            cases.append({"name": f"draw{number}", "workload": workload, "params": params(draw) if number % 4 else {}})
        return cases

    def check(self, schedule, params, seed):
        cases = self.cases(params, seed)
        self.run_all_ok({"schedule": schedule, "cases": cases}, len(cases))

    def test_on_the_cpu(self):
        self.check("cpu", cpu_params, 1)

    def test_on_xe(self):
        self.check("xegpu", gpu_params, 2)

    def test_every_rest_of_a_vector_on_xe(self):
        cases = []
        for size in range(3, 16):
            for element in ("f16", "bf16", "i8"):
                whole = f"tensor<{size}x{element}>"
                op = "arith.muli" if element == "i8" else "arith.maximumf"
                text = f"func.func @f(%x: {whole}, %y: {whole}) -> {whole} {{\n%z = {op} %x, %y : {whole}\n"
                name = self.write(f"rest{size}{element}.mlir", text + f"return %z : {whole}\n}}")
                cases.append({"workload": {"mlir": name}, "params": {"width": 8}})
        self.run_all_ok({"schedule": "xegpu", "cases": cases}, len(cases))

    def test_on_hopper(self):
        self.check("cuda", hopper_params, 3)

    def test_on_amd(self):
        for arch, seed in (("gfx942", 5), ("gfx950", 6)):
            cases = self.cases(lambda draw: {**gpu_params(draw), "workgroup": draw.choice([64, 256])}, seed)[::3]
            self.run_all_ok({"schedule": "amdgpu", "arch": arch, "cases": cases}, len(cases))

    def test_intels_tools_take_the_defaults_and_nothing_spills(self):
        self.use_ocloc()
        cases = self.cases(lambda _: {}, 4)[::4]
        self.call("pack", self.write("draws.yaml", {"schedule": "xegpu", "cases": cases}), "-o", "bundle")
        points = self.read("bundle/manifest.json")["points"]
        self.assertEqual([point["kernel"]["spill_bytes"] for point in points], [0] * len(cases))
        for point in points:
            for launch in point["launches"]:
                self.call("bundle/" + launch["file"], program=OCLOC.with_name("spirv-val"))
