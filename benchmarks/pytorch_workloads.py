"""The shipped workloads as a user of PyTorch would write them.

Each builder takes a workload's keys and its inputs by name. It returns a function and that function's arguments,
which it may have repacked, as a user would do once with weights.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention.bias import causal_lower_right

Keys = dict[str, Any]
Inputs = dict[str, torch.Tensor]
Program = tuple[Callable[..., torch.Tensor], list[torch.Tensor]]

TYPES = {"f64": torch.float64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16,
         "f8e4m3": torch.float8_e4m3fn, "f8e5m2": torch.float8_e5m2, "i8": torch.int8, "i32": torch.int32}


def softmax(_: Keys, inputs: Inputs) -> Program:
    return lambda x: torch.softmax(x, -1), [inputs["x"]]


def layer_norm(keys: Keys, inputs: Inputs) -> Program:
    shape, epsilon = (keys["columns"],), keys["epsilon"]
    return lambda x, weight, bias: F.layer_norm(x, shape, weight, bias, epsilon), list(inputs.values())


def rms_norm(keys: Keys, inputs: Inputs) -> Program:
    shape, epsilon = (keys["columns"],), keys["epsilon"]
    return lambda x, weight: F.rms_norm(x, shape, weight, epsilon), list(inputs.values())


def attention(keys: Keys, inputs: Inputs) -> Program:
    options: Keys = {"enable_gqa": keys["heads"] != keys["kv_heads"]}
    if keys["causal"] and keys["q_len"] == keys["kv_len"]:
        options["is_causal"] = True
    elif keys["causal"] and keys["q_len"] > 1:
        options["attn_mask"] = causal_lower_right(keys["q_len"], keys["kv_len"])
    return lambda q, k, v: F.scaled_dot_product_attention(q, k, v, **options), list(inputs.values())


def gated_matmul(_: Keys, inputs: Inputs) -> Program:
    return lambda a, gate, up: F.silu(F.linear(a, gate)) * F.linear(a, up), list(inputs.values())


def quantized_matmul(keys: Keys, inputs: Inputs) -> Program:
    a, b, scales = inputs.values()
    group = keys["group"]
    if keys["weights"] == "int8":  # PyTorch's own kernel has one scale for a whole row
        return lambda a, b, scales: F.linear(a, b * scales.repeat_interleave(group, 1)), [a, b, scales]
    even, odd = b.view(torch.uint8) & 15, b.view(torch.uint8) >> 4
    with_zeros = torch.stack([scales.T, torch.zeros_like(scales.T)], -1).contiguous()
    aten = torch.ops.aten
    if a.is_cuda:
        packed, multiply = aten._convert_weight_to_int4pack(even << 4 | odd, 8), aten._weight_int4pack_mm
    else:
        packed = aten._convert_weight_to_int4pack_for_cpu(torch.stack([even, odd], -1).flatten(1).int(), 1)
        multiply = aten._weight_int4pack_mm_for_cpu
    return lambda a, b, scales: multiply(a, b, group, scales), [a, packed, with_zeros]


def grouped_matmul(_: Keys, inputs: Inputs) -> Program:
    return lambda a, b, ends: torch._grouped_mm(a, b.mT, offs=ends), list(inputs.values())


def conv2d(keys: Keys, inputs: Inputs) -> Program:
    stride, padding = keys["stride"], keys["padding"]

    def convolve(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        return F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), None, stride, padding).permute(0, 2, 3, 1)

    return convolve, list(inputs.values())


def products(keys: Keys, inputs: Inputs) -> Program:
    """Both matmul and mlp. The inputs of an mlp's layers have the layer's number after their names."""
    names = list(inputs)
    layers = [str(number) for number in range(len(keys["layers"]) - 1)] if "layers" in keys else [""]
    with_input = {"bias": torch.add, "residual": torch.add, "mul": torch.mul}
    result_type = TYPES[keys["dtypes"]["out"]]

    def multiply(*tensors: torch.Tensor) -> torch.Tensor:
        given = dict(zip(names, tensors))
        value = given["a"].mT if keys["transpose_a"] else given["a"]
        for layer in layers:
            b = given["b" + layer]
            value = value.to(b.dtype) @ (b.mT if keys["transpose_b"] else b)
            if keys["accumulate"]:
                value = value + given["c" + layer]
            for op in keys["post_ops"]:
                if isinstance(op, dict):
                    value = value * op["scale"]
                elif op in with_input:
                    value = with_input[op](value, given[op + layer])
                else:
                    value = getattr(F, op)(value)
        return value.to(result_type)

    return multiply, list(inputs.values())


BUILDERS = {builder.__name__: builder for builder in (softmax, layer_norm, rms_norm, attention, gated_matmul,
                                                      quantized_matmul, grouped_matmul, conv2d)}


def program_of(workload: Keys, inputs: Inputs) -> Program:
    source = workload.get("mlir", workload.get("payload"))
    if source is None:
        return products(workload, inputs)
    if "file" in source:
        raise ValueError("only the shipped workloads are written in PyTorch")
    return BUILDERS[workload["use"]](workload, inputs)
