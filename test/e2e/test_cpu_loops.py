"""The short cuts that the CPU takes in kernels of loops give the values of plain code."""

import numpy as np

from programs import ProgramTest

TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
# Sparse enough that each of them decides some results.
AWKWARD = ([0.0, -0.0, -1.5, 2.5, np.inf, -np.inf, np.nan, -np.nan], [0.1, 0.5, 0.3, 0.04, 0.01, 0.03, 0.01, 0.01])


def extreme_of(terms, sign):
    """The maximum along the first axis, in which 0 beats -0; with a sign of -1, the minimum."""
    terms = sign * terms
    return sign * np.copysign(terms.max(0), np.where(np.signbit(terms).all(0), -1, 1))


class Extremes(ProgramTest):
    def assert_same(self, found, wanted):
        np.testing.assert_array_equal(found, wanted)
        numbers = ~np.isnan(wanted)
        np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(wanted[numbers]))
        self.assertEqual(set(np.signbit(wanted[wanted == 0])), {False, True})

    def each_case(self, shape):
        for element, dtype in TYPES.items():
            for name, sign in (("max", 1), ("min", -1)):
                values, shares = AWKWARD
                x = (sign * np.random.default_rng(1).choice(values, shape, p=shares)).astype(dtype)
                yield element, name, sign, x

    def test_padded_windows(self):
        for element, name, sign, x in self.each_case((1, 21, 45, 1)):
            image, padded, result = (f"tensor<1x{sizes}x1x{element}>" for sizes in ("21x45", "23x47", "11x23"))
            window = f"tensor<3x3x{element}>"
            out = self.run_text(f"""func.func @f(%x: {image}) -> {result} {{
                %far = arith.constant {-9.0 * sign} : {element}
                %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {{
                  ^bb0(%n: index, %h: index, %w: index, %c: index):
                    tensor.yield %far : {element}
                }} : {image} to {padded}
                %window = tensor.empty() : {window}
                %start = arith.constant dense<{-9.0 * sign}> : {result}
                %y = linalg.pooling_nhwc_{name} {{strides = dense<2> : vector<2xi64>}}
                    ins(%padded, %window : {padded}, {window}) outs(%start : {result}) -> {result}
                return %y : {result}
            }}""", "cpu", {"arg0": x})["out"]
            wide = np.pad(x[0, :, :, 0], 1, constant_values=-9 * sign)
            terms = [wide[i:i + 21:2, j:j + 45:2] for i in range(3) for j in range(3)]
            self.assert_same(out[0, :, :, 0], extreme_of(np.stack(terms), sign))

    def test_strips_of_columns(self):
        for element, name, sign, x in self.each_case((19, 1100)):
            matrix, row = f"tensor<19x1100x{element}>", f"tensor<1100x{element}>"
            self.write("f.mlir", f"""func.func @f(%x: {matrix}) -> {row} {{
                %start = arith.constant dense<{-9.0 * sign}> : {row}
                %y = linalg.reduce {{arith.{name}imumf}} ins(%x : {matrix}) outs(%start : {row}) dimensions = [0]
                return %y : {row}
            }}""")
            out = self.run_workload({"mlir": "f.mlir"}, "cpu", {"arg0": x}, params={"threads": 2})["out"]
            self.assertGreater(self.point["params"]["strip"], 0)
            self.assert_same(out, extreme_of(x, sign))


class SharedRows(ProgramTest):
    def test_rows_that_share_a_table_keep_their_own_results(self):
        whole, table = "tensor<6x1100x256xf16>", "tensor<1100x256xf16>"
        self.write("f.mlir", f"""func.func @f(%x: {whole}, %table: {table}) -> {whole} {{
            %empty = tensor.empty() : {whole}
            %tables = linalg.broadcast ins(%table : {table}) outs(%empty : {whole}) dimensions = [0]
            %y = arith.mulf %x, %tables : {whole}
            return %y : {whole}
        }}""")
        saved = self.run_workload({"mlir": "f.mlir"}, "cpu", arch="avx2")
        np.testing.assert_array_equal(saved["out"], saved["arg0"] * saved["arg1"])
        loops = self.call("dump", "--set", "workload.mlir=f.mlir", "--set", "schedule=cpu", "--set", "arch=avx2",
                          "--stage", "streams").stdout
        self.assertEqual(loops.count("vector.store"), 2)

    def test_a_softmax_of_halves_is_within_a_rounding(self):
        x = np.random.default_rng(2).normal(0, 4, (8, 1003)).astype(np.float16)
        x[0, 5:], x[1, :900] = -np.inf, -65504
        out = self.run_workload({"use": "softmax", "rows": 8, "columns": 1003, "dtype": "f16"}, "cpu", {"x": x})["out"]
        powers = np.exp(x.astype(float) - x.max(1, keepdims=True))
        np.testing.assert_allclose(out, powers / powers.sum(1, keepdims=True), rtol=1.01 * 2**-11, atol=1.01 * 2**-25)
