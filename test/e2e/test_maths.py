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

    def test_bf16_in_pairs_gives_the_bits_of_plain_code_on_the_cpu(self):
        """Every bf16 meets a seeded other, and an f32 of its row that may be a NaN with any payload."""
        self.write("f.mlir", """
            !bits = tensor<512x128xi16>
            #each = affine_map<(i, j) -> (i, j)>
            func.func @f(%x: !bits, %y: !bits, %w: tensor<512xi32>) -> !bits {
              %empty = tensor.empty() : !bits
              %r = linalg.generic {indexing_maps = [#each, #each, affine_map<(i, j) -> (i)>, #each],
                                   iterator_types = ["parallel", "parallel"]}
                  ins(%x, %y, %w : !bits, !bits, tensor<512xi32>) outs(%empty : !bits) {
              ^bb0(%x_bits: i16, %y_bits: i16, %w_bits: i32, %unused: i16):
                %a = arith.bitcast %x_bits : i16 to bf16
                %b = arith.bitcast %y_bits : i16 to bf16
                %c = arith.bitcast %w_bits : i32 to f32
                %sum = arith.addf %a, %b : bf16
                %product = arith.mulf %sum, %b : bf16
                %wide = arith.extf %product : bf16 to f32
                %scaled = arith.mulf %wide, %c : f32
                %narrow = arith.truncf %scaled : f32 to bf16
                %out = arith.bitcast %narrow : bf16 to i16
                linalg.yield %out : i16
              } -> !bits
              return %r : !bits
            }""")
        draw = np.random.default_rng(1)
        x = np.arange(1 << 16).astype(np.int16).reshape(512, 128)
        y = draw.permuted(x, axis=1)
        w = draw.uniform(-2, 2, 512).astype(np.float32).view(np.int32)
        w[[120, 130, 380]] = 0x7FFFFFFF, -1, 0x7F800001
        outputs = []
        for width in (1, 32):
            flags = ["--set", "workload.mlir=f.mlir", "--set", f"params.width={width}"]
            llvm = self.call("dump", "--set", "schedule=cpu", "--set", "arch=avx2", *flags, "--stage", "llvm").stdout
            self.assertEqual("bitcast <32 x i16>" in llvm and "to <16 x i32>" in llvm, width == 32)
            (self.folder / "given").mkdir(exist_ok=True)
            for number, array in enumerate((x, y, w)):
                np.save(self.folder / f"given/arg{number}.npy", array)
            # The reference has other bits in its NaNs, so lh's own verdict does not count here.
            self.start("run", "--set", "schedule=cpu", "--set", "measure.max_time_s=0.002", *flags,
                       "--load-tensors", "given", "--save-tensors", f"saved{width}").communicate()
            bits = np.load(self.folder / f"saved{width}/out.npy").view(np.uint16)
            outputs.append(np.where(bits & 0x7FFF > 0x7F80, 0x7FC0, bits))
        np.testing.assert_array_equal(*outputs)
        self.assertTrue((outputs[1][[120, 130, 380]] == 0x7FC0).all())

    def test_hopper_divides_quickly_only_where_the_result_hides_it(self):
        for types, is_quick in (("[bf16, bf16]", True), ("[bf16, f32]", False)):
            ptx = self.call("dump", "--set", "schedule=cuda", "--sizes", 64, 64, 64, "--stage", "ptx", "--set",
                            f"workload.dtypes={types}", "--set", "workload.post_ops=[silu]").stdout
            self.assertEqual(("div.full" in ptx, "rcp.rn" in ptx), (is_quick, not is_quick), types)
        self.write("f.mlir", """func.func @f(%x: tensor<64xf16>, %y: tensor<64xf16>) -> tensor<64xf16> {
            %sum = arith.addf %x, %y : tensor<64xf16>
            %r = arith.divf %x, %sum : tensor<64xf16>
            return %r : tensor<64xf16>
        }""")
        ptx = self.call("dump", "--set", "schedule=cuda", "--set", "workload.mlir=f.mlir", "--stage", "ptx").stdout
        self.assertIn("div.rn", ptx)
        self.assertNotIn("div.full", ptx)
