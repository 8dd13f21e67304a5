"""Writes attention in linalg in many layouts, with the elementwise work on its scores that models have."""

import dataclasses

import numpy as np

MINUS_INFINITY = "0xFF800000"
# What each does to %x, a score. %i and %j are the query and the key.
SCORE_STEPS = {
    "causal": """%last = arith.addi %i, %past : index
        %later = arith.cmpi sgt, %j, %last : index
        %y = arith.select %later, %hidden, %x : f32""",
    "window": """%own = arith.addi %i, %past : index
        %back = arith.subi %own, %j : index
        %near = arith.cmpi slt, %back, %window : index
        %added = arith.select %near, %zero, %hidden : f32
        %y = arith.addf %x, %added : f32""",
    "bias": "%y = arith.addf %x, %bias_element : f32",
    "mask": """%is_first = arith.cmpi eq, %j, %origin : index
        %seen = arith.ori %mask_element, %is_first : i1
        %y = arith.select %seen, %x, %lowest : f32""",
    "cap": """%small = arith.divf %x, %cap : f32
        %bent = math.tanh %small : f32
        %y = arith.mulf %bent, %cap : f32""",
}


@dataclasses.dataclass
class Attention:
    """Sizes by the letter of their loop; a layout lists a tensor's loops."""

    b: int = 1  # batch
    h: int = 1  # heads of keys
    g: int = 1  # heads of queries for each
    i: int = 20  # queries
    j: int = 20  # keys
    d: int = 32  # columns of a query and a key
    e: int = 32  # columns of a value
    dtype: str = "f16"
    q: str = "bhgid"
    k: str = "bhjd"
    v: str = "bhje"
    out: str = "bhgie"
    steps: tuple = ()
    window: int = 9
    scale: float = 0.125

    def tensor(self, layout, element):
        return f"tensor<{'x'.join(str(getattr(self, loop)) for loop in layout)}x{element}>"

    @staticmethod
    def maps(loops, *layouts):
        return "[" + ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in layouts) + "]"

    def extras(self):
        every = {"bias": ("hgij", "f32"), "mask": ("bj", "i1")}
        return {name: every[name] for name in self.steps if name in every}

    def score_body(self):
        lines, value = [], "%scaled"
        for step in self.steps:
            lines.append(SCORE_STEPS[step].replace("%x", value).replace("%y", f"%after_{step}"))
            value = f"%after_{step}"
        return "\n".join([*lines, f"linalg.yield {value} : f32"])

    def text(self):
        q, k, v, out = (self.tensor(layout, self.dtype) for layout in (self.q, self.k, self.v, self.out))
        scores, sums, extras = self.tensor("bhgij", "f32"), self.tensor(self.out, "f32"), self.extras()
        arguments = "".join(f", %{name}: {self.tensor(*form)}" for name, form in extras.items())
        operands = "".join(f", %{name}" for name in extras)
        types = "".join(f", {self.tensor(*form)}" for form in extras.values())
        elements = "".join(f", %{name}_element: {form[1]}" for name, form in extras.items())
        score_maps = self.maps("bhgij", "bhgij", *(form[0] for form in extras.values()), "bhgij")
        return f"""func.func @f(%q: {q}, %k: {k}, %v: {v}{arguments}) -> {out} {{
          %zero = arith.constant 0.0 : f32
          %scale = arith.constant {self.scale:.9e} : f32
          %cap = arith.constant 1.5 : f32
          %hidden = arith.constant {MINUS_INFINITY} : f32
          %lowest = arith.constant -3.40282347e+38 : f32
          %origin = arith.constant 0 : index
          %past = arith.constant {self.j - self.i} : index
          %window = arith.constant {self.window} : index
          %zeros = arith.constant dense<0.0> : {scores}
          %products = linalg.contract indexing_maps = {self.maps("bhgijd", self.q, self.k, "bhgij")}
              ins(%q, %k : {q}, {k}) outs(%zeros : {scores}) -> {scores}
          %scores = linalg.generic {{indexing_maps = {score_maps},
              iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}}
              ins(%products{operands} : {scores}{types}) outs(%zeros : {scores}) {{
            ^bb0(%product: f32{elements}, %unused: f32):
              %i = linalg.index 3 : index
              %j = linalg.index 4 : index
              %scaled = arith.mulf %product, %scale : f32
              {self.score_body()}
          }} -> {scores}
          %weights = linalg.softmax dimension(4) ins(%scores : {scores}) outs(%zeros : {scores}) -> {scores}
          %start = arith.constant dense<0.0> : {sums}
          %sums = linalg.contract indexing_maps = {self.maps("bhgije", "bhgij", self.v, self.out)}
              ins(%weights, %v : {scores}, {v}) outs(%start : {sums}) -> {sums}
          %empty = tensor.empty() : {out}
          %out = linalg.copy ins(%sums : {sums}) outs(%empty : {out}) -> {out}
          return %out : {out}
        }}"""

    def answer(self, tensors):
        """NumPy's, for the tensors of a run."""
        q, k, v, *others = (tensors[f"arg{number}"].astype(float) for number in range(3 + len(self.extras())))
        extras = dict(zip(self.extras(), others))
        scores = np.einsum(f"{self.q},{self.k}->bhgij", q, k) * self.scale
        i, j = np.ogrid[:self.i, :self.j]
        back = i + self.j - self.i - j
        for step in self.steps:
            if step == "causal":
                scores = np.where(back < 0, -np.inf, scores)
            elif step == "window":
                scores = np.where(back < self.window, scores, -np.inf)
            elif step == "bias":
                scores = scores + extras["bias"]
            elif step == "mask":
                scores = np.where((extras["mask"][:, None, None, None] != 0) | (j == 0), scores, -3.4e38)
            else:
                scores = np.tanh(scores / 1.5) * 1.5
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return np.einsum(f"bhgij,{self.v}->{self.out}", weights / weights.sum(-1, keepdims=True), v)


def draw_attention(draw, dtypes, heads, work):
    """`work` bounds the multiply-adds of the first product."""
    while True:
        d = draw.choice(heads)
        attention = Attention(
            b=draw.choice([1, 1, 2, 3]), h=draw.choice([1, 2, 3]), g=draw.choice([1, 1, 2, 3, 4]),
            i=draw.choice([1, 1, 2, 7, 16, 33, 64, 70, 129, 200]),
            j=draw.choice([2, 15, 16, 64, 77, 128, 197, 300, 515]),
            d=d, e=draw.choice([d, d, draw.choice(heads)]), dtype=draw.choice(dtypes),
            q=draw.choice(["bhgid", "bihgd", "ibhgd", "bhgdi"]), k=draw.choice(["bhjd", "bjhd", "jbhd", "bhdj"]),
            v=draw.choice(["bhje", "bjhe", "bhej"]), out=draw.choice(["bhgie", "bihge", "bhgei"]),
            window=draw.choice([1, 9, 70]), scale=draw.choice([0.125, 0.3, 1.0, 4.0]),
            steps=draw.choice([(), (), ("causal",), ("causal",), ("causal", "window"), ("bias",), ("mask",),
                               ("cap", "causal"), ("causal", "bias"), ("bias", "mask", "window")]))
        sees_a_key = attention.j >= attention.i or "causal" not in attention.steps
        rows = attention.b * attention.h * max(attention.g * attention.i, 16)
        if sees_a_key and rows * attention.j * max(attention.d, attention.e) <= work:
            return attention
