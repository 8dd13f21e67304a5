"""Seeded random workloads and parameters, as a config's cases."""

import random

EXACT_POST_OPS = ["bias", "residual", "mul", "relu", {"scale": -3}]
FLOAT_POST_OPS = EXACT_POST_OPS + ["gelu", "silu", "tanh", "sigmoid", {"scale": 0.3}]
XE_TYPES = [[a, out] for a in ("f16", "bf16") for out in ("f32", "f16", "bf16")]
XE_TYPES += [["i8", "i32"]] * 2


def size(draw, most):
    """Tiny, anything, or a multiple that block access can take, with and without a remainder."""
    kind = draw.random()
    if kind < 0.15:
        return draw.randint(1, 9)
    if kind < 0.4:
        return draw.randint(1, most)
    unit = draw.choice([8, 16, 16, 32, 64])
    return unit * draw.randint(1, most // unit)


def workload(draw, types, most=320):
    dtypes = draw.choice(types)
    post_ops = EXACT_POST_OPS if dtypes[0] == "i8" else FLOAT_POST_OPS
    return {
        "sizes": [size(draw, most), size(draw, most), size(draw, 2 * most)],
        "dtypes": dtypes,
        "batch": draw.choice([None, None, None, 1, 2, 3]),
        "transpose_a": draw.random() < 0.3,
        "transpose_b": draw.random() < 0.3,
        "accumulate": draw.random() < 0.3,
        "post_ops": draw.choices(post_ops, k=draw.choice([0, 0, 1, 1, 2, 3])),
    }


def xe_params(draw, work):
    if draw.random() < 0.25:
        return {}
    sg_tile = [draw.choice([1, 2, 4, 8, 8, 16, 24, 32, 64]), draw.choice([16, 16, 32, 48, 64])]
    grid = [draw.choice([1, 1, 2, 3, 4, 8]), draw.choice([1, 2, 3, 4, 8])]
    params = {
        "sg_tile": sg_tile,
        "wg_tile": [side * count for side, count in zip(sg_tile, grid)],
        "k_tile": (16 if work["dtypes"][0] in ("f16", "bf16") else 32) * draw.choice([1, 2, 2, 3, 4]),
        "registers": 128 if grid[0] * grid[1] > 32 else draw.choice([128, 256]),
        "prefetch": draw.randint(0, 3),
        "prefetch_steps": (steps := draw.randint(1, 3)),
        "prefetch_delay": steps // 2,
        "split_k": draw.choice([1, 1, 2, 3, 7]),
        "wg_order": draw.choice([1, 2, 3, 8]),
        "repack_a": draw.random() < 0.3,
        "repack_b": draw.random() < 0.3,
    }
    for name in ("load_a", "load_b", "prefetch_a", "prefetch_b"):
        params[name] = [draw.choice([1, 4, 8, 16, 32, 64]), draw.choice([8, 16, 32, 64])]
    # What is left out must be chosen so that it suits the rest.
    return {name: value for name, value in params.items() if draw.random() < 0.85}


def cases(count, seed, types, params, most=320):
    draw = random.Random(seed)
    result = []
    for number in range(count):
        work = workload(draw, types, most)
        result.append({"name": f"draw-{number}", "workload": work, "params": params(draw, work)})
    return result


def xe_cases(count, seed):
    return cases(count, seed, XE_TYPES, xe_params)


CUDA_TYPES = [[a, out] for a in ("f16", "bf16", "f8e4m3", "f8e5m2") for out in ("f32", "f16", "bf16")]


def cuda_params(draw, work):
    if draw.random() < 0.25:
        return {}
    rows = draw.choice([64, 128, 192, 256])
    columns = draw.choice([size for size in range(64, 257, draw.choice([8, 16, 64])) if rows + size <= 384])
    swap = draw.random() < 0.4
    if swap:
        rows, columns = columns - draw.choice([0, 48, 56]), rows
    down, across = draw.choice([(1, 1), (1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (1, 4)])
    params = {
        "stages": draw.choice([2, 3]),
        "cluster": down,
        "cluster_across": across,
        "split_k": draw.choice([1, 1, 2, 3, 7]) if rows % 16 == 0 else 1,
        "wg_order": draw.choice([1, 2, 3, 8]),
        "early_start": draw.random() < 0.7,
        "late_stores": draw.choice([0, 1, 2, 3]),
    }
    params.update(draw.choice([{}, {}, {}, {"repack_a": True}, {"repack_b": True}, {"tma_store": False}]))
    return {"wg_tile": [rows, columns], "swap": swap,
            **{name: value for name, value in params.items() if draw.random() < 0.8}}


def cuda_cases(count, seed):
    """Half are large enough that a block takes several tiles."""
    small = cases(count // 2, seed, CUDA_TYPES, cuda_params)
    large = cases(count - len(small), seed + 1, CUDA_TYPES, cuda_params, most=2500)
    return small + [{**case, "name": "large-" + case["name"]} for case in large]


AMD_TYPES = [["f16", "f32"], ["f16", "f16"], ["bf16", "f32"], ["bf16", "bf16"], ["f32", "f32"], ["f64", "f64"],
             ["i8", "i32"], ["f8e4m3", "f32"], ["f8e5m2", "f16"], ["f8e4m3fnuz", "bf16"], ["f8e5m2fnuz", "f32"]]


def amd_cases(count, seed, chip, may_transpose=True):
    """A dynamic size has no known alignment, so direct loads may then not lie across K."""
    widened = ["f8e5m2"] if chip == "gfx942" else ["f8e4m3fnuz", "f8e5m2fnuz"]

    def params(draw, work):
        if draw.random() < 0.25:
            return {}
        dtype = work["dtypes"][0]
        element = 2 if dtype in widened else {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}.get(dtype, 1)
        direct = chip == "gfx950" and draw.random() < 0.5
        while True:
            sg_tile = [draw.choice([16, 16, 32, 48, 64]), draw.choice([16, 32, 48])]
            grid = [draw.choice([1, 2, 3, 4]), draw.choice([1, 2, 4])]
            wg_tile = [side * waves for side, waves in zip(sg_tile, grid)]
            ping_pong = grid[0] * grid[1] % 2 == 0 and draw.random() < 0.5
            stages = draw.randint(1 + direct + ping_pong, 4 if direct else 2)
            step = draw.choice([64, 128, 256])
            if stages * sum(wg_tile) * step <= (65536 if chip == "gfx942" else 163840):
                break
        drawn = {"sg_tile": sg_tile, "wg_tile": wg_tile, "k_tile": step // element, "stages": stages,
                 "ping_pong": ping_pong, "split_k": draw.choice([1, 1, 2, 3, 7]), "wg_order": draw.choice([1, 2, 3, 8]),
                 "chiplets": draw.choice([1, 3, 8])}
        # What is left out must be chosen so that it suits the rest.
        drawn = {name: value for name, value in drawn.items() if draw.random() < 0.9}
        for name, is_across, size, side in (("repack_a", work["transpose_a"], work["sizes"][0], wg_tile[0]),
                                            ("repack_b", not work["transpose_b"], work["sizes"][1], wg_tile[1])):
            reads_transpose = element <= 2 and size * element % 16 == 0 and side * element % 64 == 0
            if (direct and is_across and not (reads_transpose and may_transpose)) or draw.random() < 0.15:
                drawn[name] = True
        return {**drawn, "direct_loads": direct}
    return cases(count, seed, AMD_TYPES, params)


CPU_TYPES = [["f64", "f64"], ["f64", "f32"], ["f32", "f32"], ["f32", "f32"], ["f32", "bf16"], ["f16", "f16"],
             ["f16", "f32"], ["bf16", "bf16"], ["bf16", "f64"], ["f8e4m3", "f32"], ["f8e5m2", "f16"],
             ["i8", "i32"], ["i8", "i8"]]


def cpu_params(draw, work):
    """The register tile is a whole number of registers with AVX-512 too."""
    if draw.random() < 0.25:
        return {}
    reg_tile = [draw.choice([1, 2, 3, 4, 5, 6, 7, 9]),
                (8 if work["dtypes"][0] == "f64" else 16) * draw.choice([1, 1, 2, 3])]
    params = {
        "wg_tile": [side * draw.choice([1, 2, 3, 7, 40]) for side in reg_tile],
        "k_tile": draw.choice([1, 3, 8, 16, 50, 64, 1000]),
        "threads": draw.choice([1, 2, 3, 5]),
        "pack_a": draw.random() < 0.5,
        "pack_b": work["transpose_b"] or draw.random() < 0.5,
        "k_unroll": draw.choice([1, 2, 3, 4]),
        "prefetch": draw.choice([0, 0, 8]),
        **{name: draw.random() < 0.5 for name in ("prefetch_a", "prefetch_b", "prefetch_out")},
    }
    return {"reg_tile": reg_tile, **{name: value for name, value in params.items() if draw.random() < 0.85}}


def cpu_cases(count, seed):
    return cases(count, seed, CPU_TYPES, cpu_params)


def cpu_group_cases(count, seed, dtype, group):
    def params(draw, work):
        drawn = cpu_params(draw, work)
        if "k_tile" in drawn:
            drawn["k_tile"] *= group
        return {**drawn, "k_group": group, "pack_a": True, "pack_b": True, "prefetch": 0,
                "flush_subnormals": dtype == "bf16"}
    types = [[a, out] for a, out in CPU_TYPES if a == dtype]
    return cases(count, seed, types, params)


def with_dynamic_sizes(some_cases, seed):
    draw = random.Random(seed)
    for case in some_cases:
        work = case["workload"]
        sizes = ["m", "n", "k"] + ["batch"] * bool(work["batch"])
        work["dynamic"] = draw.sample(sizes, draw.randint(1, len(sizes)))
    return some_cases
