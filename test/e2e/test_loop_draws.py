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


def cpu_params(draw):
    return {"width": draw.choice([1, 4, 16, 64]), "task": draw.choice([1, 3, 100]),
            "tile_rows": draw.choice([1, 4, 16]), "threads": draw.choice([1, 2, 3])}


def gpu_params(draw):
    return {"width": draw.choice([1, 2, 4, 8]), "team": draw.choice([1, 2, 8, 32, 128]),
            "workgroup": draw.choice([32, 64, 256]), "unroll": draw.choice([1, 4, 16]),
            "tile_rows": draw.choice([1, 4, 16])}


class LoopDraws(ProgramTest):
    def cases(self, params, seed):
        draw = random.Random(seed)
        families = (Program.softmax, Program.total, Program.softmax, Program.position_of_maximum, Program.transpose)
        cases = []
        for number in range(400 if EXTENDED else 40):
            text = families[number % len(families)](Program(draw))
            chosen = params(draw) if number % 4 else {}
            cases.append({"name": f"draw{number}", "workload": {"mlir": self.write(f"draw{number}.mlir", text)},
                          "params": chosen})
        return cases

    def check(self, schedule, params, seed):
        cases = self.cases(params, seed)
        self.run_all_ok({"schedule": schedule, "cases": cases}, len(cases))

    def test_on_the_cpu(self):
        self.check("cpu", cpu_params, 1)

    def test_on_xe(self):
        self.check("xegpu", gpu_params, 2)

    def test_on_hopper(self):
        self.check("cuda", gpu_params, 3)

    def test_intels_tools_take_the_defaults_and_nothing_spills(self):
        self.use_ocloc()
        cases = self.cases(lambda _: {}, 4)[::4]
        self.call("pack", self.write("draws.yaml", {"schedule": "xegpu", "cases": cases}), "-o", "bundle")
        points = self.read("bundle/manifest.json")["points"]
        self.assertEqual([point["kernel"]["spill_bytes"] for point in points], [0] * len(cases))
        for point in points:
            for launch in point["launches"]:
                self.call("bundle/" + launch["file"], program=OCLOC.with_name("spirv-val"))
