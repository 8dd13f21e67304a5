"""Users' own MLIR may hold any usual elementwise op, on every target."""

from harness import EXTENDED, LhTest

# Each makes %r from the sum %x, an input %y, a positive %p, and %h between -1 and 1.
STEPS = [
    *(f"%r = arith.{op} %x, %p : TYPE" for op in "addf subf mulf divf remf maximumf minimumf maxnumf minnumf".split()),
    *(f"%r = math.{op} %y : TYPE" for op in """exp exp2 expm1 absf tanh erf erfc floor ceil round roundeven trunc
                                               sin cos tan atan cbrt sinh cosh asinh""".split()),
    *(f"%r = math.{op} %p : TYPE" for op in "log log2 log10 log1p sqrt rsqrt acosh".split()),
    *(f"%r = math.{op} %h : TYPE" for op in "asin acos atanh".split()),
    *(f"%r = math.{op} %p, %y : TYPE" for op in "powf copysign atan2".split()),
    "%r = math.fma %x, %y, %p : TYPE",
    "%r = math.clampf %x to [%one, %p] : TYPE",
    "%r.0 = arith.constant 3.0 : TYPE\n %r = math.powf %y, %r.0 : TYPE",
    "%r.0 = arith.constant 3 : i32\n %r = math.fpowi %y, %r.0 : TYPE, i32",
    "%r.0 = arith.cmpf ugt, %x, %y : TYPE\n %r = arith.select %r.0, %x, %p : TYPE",
    "%r.0 = arith.cmpf olt, %x, %p : TYPE\n %r = arith.uitofp %r.0 : i1 to TYPE",
    "%r.0 = arith.fptosi %x : TYPE to i32\n %r.1 = arith.trunci %r.0 : i32 to i8\n %r = arith.sitofp %r.1 : i8 to TYPE",
]


def payload(types, body, read=None):
    """One K step deep, where canonicalization can reach the product."""
    a, b, sums, out = (f"tensor<{shape}x{element}>" for shape, element in (
        ("24x32", types[0]), ("32x48", types[0]), ("24x48", types[1]), ("24x48", types[2])))
    read = read or types[2]
    return f"""#all = affine_map<(m, n) -> (m, n)>
    func.func @f(%a: {a}, %b: {b}, %in: tensor<24x48x{read}>) -> {out} {{
      %zeros = arith.constant dense<{"0" if types[1] == "i32" else "0.0"}> : {sums}
      %sums = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {sums}) -> {sums}
      %empty = tensor.empty() : {out}
      %out = linalg.generic {{indexing_maps = [#all, #all, #all], iterator_types = ["parallel", "parallel"]}}
          ins(%sums, %in : {sums}, tensor<24x48x{read}>) outs(%empty : {out}) {{
        ^bb0(%sum: {types[1]}, %y: {read}, %unused: {types[2]}):
          {body.replace("TYPE", types[2])}
      }} -> {out}
      return %out : {out}
    }}"""


def sum_of(steps, element):
    lines = [f"%x = arith.{'bitcast' if element == 'f32' else 'truncf'} %sum : f32 to TYPE",
             "%one = arith.constant 1.0 : TYPE", "%square = arith.mulf %y, %y : TYPE",
             "%p = arith.addf %square, %one : TYPE", "%h = arith.divf %y, %p : TYPE"]
    total = "%x"
    for number, step in enumerate(steps):
        lines += [step.replace("%r", f"%r{number}"), f"%total{number} = arith.addf {total}, %r{number} : TYPE"]
        total = f"%total{number}"
    return payload(["f16", "f32", element], "\n".join([*lines, f"linalg.yield {total} : TYPE"]))


class Elementwise(LhTest):
    def run_files(self, texts, schedules):
        cases = [{"name": f"file-{number}", "workload": {"mlir": self.write(f"{number}.mlir", text)}}
                 for number, text in enumerate(texts)]
        for schedule in schedules:
            self.run_all_ok({"schedule": schedule, "cases": cases}, len(cases))

    def test_floats(self):
        self.use_cuda_card()
        if EXTENDED:
            self.use_ocloc()
        together = 1 if EXTENDED else 10
        self.run_files([sum_of(STEPS[first:first + together], element)
                        for first in range(0, len(STEPS), together) for element in ("f32", "bf16")],
                       ["xegpu", "cpu", "cuda"])

    def test_an_8_bit_float_beside_a_product_of_the_other(self):
        self.use_cuda_card()
        body = "%0 = arith.extf %y : f8E4M3FN to f32\n %1 = arith.addf %0, %sum : f32\n linalg.yield %1 : f32"
        text = payload(["f8E5M2", "f32", "f32"], body, read="f8E4M3FN")
        self.run_files([text], ["xegpu", "cpu", "cuda"])

    def test_an_integer_sum_that_is_used_twice(self):
        body = "%0 = arith.addi %sum, %y : TYPE\n %1 = arith.maxsi %0, %sum : TYPE\n linalg.yield %1 : TYPE"
        self.run_files([payload(["i8", "i32", "i32"], body)], ["xegpu", "cpu"])
