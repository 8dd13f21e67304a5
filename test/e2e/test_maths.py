"""Functions at the far ends of their domains, through each target's whole schedule."""

import math

import numpy as np

from harness import LhTest
from test_elementwise import payload

SCHEDULES = ("xegpu", "cpu", "cuda", "amdgpu")
# Each makes %r from %y, and is tried at one value.
STEPS = [
    ("%r = math.cos %y : f32", 2047, 0.2497153),
    ("%r = math.sin %y : f32", 1e8, 0.9316390),
    ("%r = math.log %y : f32", 1e-40, -92.10341),
    ("%r = math.exp %y : f32", -95, 5.521082e-42),
    ("%r = math.cbrt %y : f32", 1e-40, 4.641581e-14),
    ("%r = math.atan2 %y, %y : f32", 0, 0),
    ("%r = math.asinh %y : f32", -10000, -9.903488),
    ("%r.0 = arith.constant 1.0 : f32\n %r.1 = arith.constant 4.0 : f32\n"
     "%r = math.clampf %y to [%r.0, %r.1] : f32", 2.5, 2.5),
    ("%r.0 = arith.truncf %y toward_zero : f32 to f16\n %r = arith.extf %r.0 : f16 to f32", 65520, 65504),
    ("%r = math.powf %y, %y : f32", -3, -1 / 27),
    ("%r.0 = arith.truncf %y : f32 to bf16\n %r.1 = arith.extf %r.0 : bf16 to f64\n"
     "%r.2 = arith.mulf %r.1, %r.1 : f64\n %r = arith.truncf %r.2 : f64 to f32", 3.001, 9),
]


class Maths(LhTest):
    def output(self, schedule, *arguments, **inputs):
        (self.folder / "given").mkdir(exist_ok=True)
        for name, array in inputs.items():
            np.save(self.folder / f"given/{name}.npy", array)
        self.use_cuda_card()
        self.run_lh("--set", f"schedule={schedule}", "--set", "measure.max_time_s=0.002", *arguments,
                    "--load-tensors", "given", "--save-tensors", "saved")
        return np.load(self.folder / "saved/out.npy")

    def test_functions(self):
        lines, chosen = [], "%sum"
        # The sum is the number of the step whose result is kept.
        for number, (step, _, _) in enumerate(STEPS):
            lines += [f"%n{number} = arith.constant {number}.0 : f32",
                      f"%is{number} = arith.cmpf oeq, %sum, %n{number} : f32",
                      step.replace("%r", f"%r{number}"),
                      f"%c{number} = arith.select %is{number}, %r{number}, {chosen} : f32"]
            chosen = f"%c{number}"
        text = payload(["f16", "f32", "f32"], "\n".join([*lines, f"linalg.yield {chosen} : f32"]))
        steps = np.arange(48) % len(STEPS)
        a, b = np.eye(1, 32).repeat(24, axis=0), np.eye(32, 1) * steps
        values = np.array([[STEPS[step][1] for step in steps]] * 24)
        for schedule in SCHEDULES:
            out = self.output(schedule, "--set", "workload.mlir=" + self.write("f.mlir", text),
                              arg0=a, arg1=b, arg2=values)
            np.testing.assert_allclose(out[0, :len(STEPS)], [step[2] for step in STEPS], 1e-6, 2e-45, err_msg=schedule)

    def test_activations(self):
        x = np.array([-110, -100, -89, -30, -13, -9, -5, -1, -1e-30, 0, 1e-3, 1, 5, 30, 100, 1e30], np.float32)
        exact = {"gelu": lambda x: x / 2 * math.erfc(-x / math.sqrt(2)),
                 "silu": lambda x: x / (1 + math.exp(-x)),
                 "sigmoid": lambda x: 1 / (1 + math.exp(-x))}
        for schedule in SCHEDULES:
            for name, function in exact.items():
                out = self.output(schedule, "--sizes", 1, 16, 16, "--set", f"workload.post_ops=[bias, {name}]",
                                  "--set", "workload.dtypes=[f16, f32]",
                                  a=np.zeros((1, 16)), b=np.zeros((16, 16)), bias=x)
                # gelu's argument is rounded, which its steep tail magnifies.
                np.testing.assert_allclose(out[0], [function(float(value)) for value in x],
                                           2e-5 if name == "gelu" else 1e-6, 3e-45, err_msg=f"{schedule} {name}")
