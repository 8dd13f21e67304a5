"""In users' own MLIR, a consumer's inputs may change along any of batch, m and n."""

import json
import random

import numpy as np

import draws
from harness import EXTENDED, SOURCE, LhTest

TARGETS = {"xegpu": ([["f16", "f32"], ["bf16", "bf16"], ["f16", "f16"]], draws.xe_params),
           "cpu": ([["f32", "f32"], ["bf16", "bf16"], ["f16", "f32"]], draws.cpu_params),
           "cuda": ([["f16", "f32"], ["bf16", "bf16"], ["f16", "f16"]], draws.cuda_params)}


def payload(sizes, dynamic, dtypes, inputs, transposed):
    """The product, times the first of `inputs` plus the second. Each is the axes that it has."""
    batch = "b" * ("b" in sizes)
    result = batch + ("nm" if transposed else "mn")
    inputs = [[axis for axis in result if axis in axes] for axes in inputs]

    def tensor(axes, element):
        return "tensor<" + "".join("?x" if axis in dynamic else f"{sizes[axis]}x" for axis in axes) + element + ">"

    def maps(loops, *operands):
        return ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(axes)})>" for axes in operands)

    a, b = tensor(batch + "mk", dtypes[0]), tensor(batch + "kn", dtypes[0])
    sums, out = tensor(result, "f32"), tensor(result, dtypes[1])
    x, y = tensor(inputs[0], "f32"), tensor(inputs[1], "f32")
    open_axes = [axis for axis in result if axis in dynamic]
    dims = "".join(f"""
      %at_{axis} = arith.constant {len(batch) * (axis != "b") + (axis == "n")} : index
      %{axis} = tensor.dim {"%rhs" if axis == "n" else "%lhs"}, %at_{axis} : {b if axis == "n" else a}"""
                   for axis in open_axes)
    empty = f"tensor.empty({', '.join('%' + axis for axis in open_axes)})"
    narrow = "arith.bitcast" if dtypes[1] == "f32" else "arith.truncf"
    return f"""func.func @f(%lhs: {a}, %rhs: {b}, %x: {x}, %y: {y}) -> {out} {{{dims}
      %zero = arith.constant 0.0 : f32
      %empty = {empty} : {sums}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {sums}) -> {sums}
      %sums = linalg.contract indexing_maps = [{maps(batch + "mnk", batch + "mk", batch + "kn", result)}]
          ins(%lhs, %rhs : {a}, {b}) outs(%zeros : {sums}) -> {sums}
      %init = {empty} : {out}
      %out = linalg.generic {{indexing_maps = [{maps(result, result, *inputs, result)}],
                              iterator_types = {json.dumps(["parallel"] * len(result))}}}
          ins(%sums, %x, %y : {sums}, {x}, {y}) outs(%init : {out}) {{
        ^bb0(%sum: f32, %factor: f32, %term: f32, %unused: {dtypes[1]}):
          %0 = arith.mulf %sum, %factor : f32
          %1 = arith.addf %0, %term : f32
          %2 = {narrow} %1 : f32 to {dtypes[1]}
          linalg.yield %2 : {dtypes[1]}
      }} -> {out}
      return %out : {out}
    }}"""


class Broadcasts(LhTest):
    def setUp(self):
        super().setUp()
        self.use_cuda_card()

    def draw_case(self, draw, number, types, params):
        sizes = {axis: draws.size(draw, 200) for axis in "mnk"} | draw.choice([{}, {"b": draw.randint(1, 3)}])
        # A transposed result exchanges m and n.
        transposed = draw.random() < 0.25
        dynamic = [] if transposed or draw.random() < 0.7 else [axis for axis in sizes if draw.random() < 0.6]
        inputs = [[axis for axis in "bmn" if draw.random() < 0.5] for _ in range(2)]
        dtypes = draw.choice(types)
        file = self.write(f"{number}.mlir", payload(sizes, dynamic, dtypes, inputs, transposed))
        return {"name": f"draw-{number}", "params": params(draw, {"dtypes": dtypes, "transpose_b": transposed}),
                "workload": {"mlir": file, **{axis.replace("b", "batch"): sizes[axis] for axis in dynamic}}}

    def test_random_points_are_right(self):
        if EXTENDED:
            self.use_ocloc()
        count = 150 if EXTENDED else 15
        for seed, (schedule, (types, params)) in enumerate(TARGETS.items()):
            draw = random.Random(seed)
            cases = [self.draw_case(draw, number, types, params) for number in range(count)]
            self.run_all_ok({"schedule": schedule, "cases": cases}, count)

    def test_scales_of_a_quantised_layer(self):
        file = SOURCE / "test/payloads/scaled.mlir"
        self.assertEqual(json.loads(self.call("inspect", file, "--json").stdout)["post_ops"], ["mul", "mul", "scale"])
        for schedule in TARGETS:
            self.run_all_ok({"schedule": schedule, "workload": {"mlir": str(file), "m": 37}}, 1, "--save-tensors", "t")
            t = {path.stem: np.load(path).astype(float) for path in (self.folder / "t").iterdir()}
            self.assertGreater(len(np.unique(t["arg2"])), 1)
            np.testing.assert_allclose(t["out"], t["arg0"] @ t["arg1"].T * t["arg2"] * t["arg3"] * t["arg4"], rtol=1e-5)

    def test_integer_and_narrow_sums(self):
        for name, schedules in (("dequantised", ["xegpu", "cpu"]), ("narrow", TARGETS)):
            for schedule in schedules:
                self.run_all_ok({"schedule": schedule, "workload": {"mlir": f"{SOURCE}/test/payloads/{name}.mlir"}}, 1)

    def test_a_product_with_sizes_of_one_keeps_its_parameters(self):
        cases = [{"name": f"case-{number}",
                  "workload": {"mlir": self.write(f"{number}.mlir", payload(sizes, [], ["f16", "f32"], "mn", False))}}
                 for number, sizes in enumerate(({"m": 9, "n": 20, "k": 1}, {"m": 1, "n": 1, "k": 70},
                                                 {"b": 1, "m": 1, "n": 1, "k": 1}))]
        for schedule in TARGETS:
            for point in self.run_all_ok({"schedule": schedule, "cases": cases}, len(cases))["points"]:
                self.assertIn("wg_tile", point["params"])

    def test_another_index_runs_too(self):
        self.write("f.mlir", payload({"m": 8, "n": 16, "k": 8}, [], ["f16", "f32"], ["m", "n"], False)
                   .replace("-> (n)>", "-> (n mod 4)>"))
        self.run_all_ok({"workload": {"mlir": "f.mlir"}}, 1, "--save-tensors", "t")
        t = {path.stem: np.load(path).astype(float) for path in (self.folder / "t").iterdir()}
        wanted = t["arg0"] @ t["arg1"] * t["arg2"][:, None] + t["arg3"][np.arange(16) % 4]
        np.testing.assert_allclose(t["out"], wanted, rtol=1e-4, atol=1e-5)
