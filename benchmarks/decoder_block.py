"""A decoder block of a 7B model's sizes on a GPU, in bf16, in turns with torch.compile's default back end.

Usage: PYTHONPATH=build/python python3 benchmarks/decoder_block.py
"""

import argparse
import statistics
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

import lh.torch

WIDTH, HEADS, HIDDEN = 4096, 32, 11008
HEAD = WIDTH // HEADS


def make_weights(device: str) -> dict[str, Any]:
    shapes = {"q": (WIDTH, WIDTH), "k": (WIDTH, WIDTH), "v": (WIDTH, WIDTH), "out": (WIDTH, WIDTH)}
    shapes |= {"gate": (HIDDEN, WIDTH), "up": (HIDDEN, WIDTH), "down": (WIDTH, HIDDEN)}
    weights = {name: torch.randn(shape, device=device) / shape[1] ** 0.5 for name, shape in shapes.items()}
    weights |= {name: torch.rand(WIDTH, device=device) + 0.5 for name in ("first_norm", "second_norm")}
    return {name: torch.nn.Parameter(weight.bfloat16(), requires_grad=False) for name, weight in weights.items()}


def make_inputs(tokens: int, cached: int, device: str) -> list[Any]:
    angles = torch.rand(tokens, HEAD // 2, device=device).repeat(1, 2) * 6
    past = [torch.randn(1, HEADS, cached, HEAD, device=device) for _ in range(2 if cached else 0)]
    return [
        each.bfloat16() for each in (torch.randn(1, tokens, WIDTH, device=device), angles.cos(), angles.sin(), *past)
    ]


def rms_norm(x: Any, weight: Any) -> Any:
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-5)).to(x.dtype) * weight


def rotate(x: Any, cos: Any, sin: Any) -> Any:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


def block(weights: dict[str, Any], x: Any, cos: Any, sin: Any, *past: Any) -> tuple[Any, ...]:
    """As Llama's. It returns the keys and values too, after any earlier ones."""
    normed = rms_norm(x, weights["first_norm"])
    q, k, v = (F.linear(normed, weights[name]).unflatten(-1, (HEADS, HEAD)).transpose(1, 2) for name in "qkv")
    q, k = rotate(q, cos, sin), rotate(k, cos, sin)
    if past:
        k, v = torch.cat((past[0], k), 2), torch.cat((past[1], v), 2)
    mixed = F.scaled_dot_product_attention(q, k, v, is_causal=len(past) == 0)
    x = x + F.linear(mixed.transpose(1, 2).flatten(2), weights["out"])
    normed = rms_norm(x, weights["second_norm"])
    hidden = F.silu(F.linear(normed, weights["gate"])) * F.linear(normed, weights["up"])
    return x + F.linear(hidden, weights["down"]), k, v


def microseconds_of(call: Callable[[], Any]) -> float:
    calls = 20
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(calls):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3 / calls


def captured(call: Callable[[], Any]) -> Callable[[], Any]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return lambda: graph.replay()


def compare(weights: dict[str, Any], tokens: int, cached: int) -> None:
    inputs = make_inputs(tokens, cached, "cuda")
    exact = block({name: each.float() for name, each in weights.items()}, *(each.float() for each in inputs))[0]
    calls: dict[str, Callable[[], Any]] = {}
    for backend in ("lh", "inductor"):
        compiled = torch.compile(block, backend=backend, dynamic=False)
        error = (compiled(weights, *inputs)[0] - exact).norm() / exact.norm()
        print(f"{tokens} token(s) after {cached}: {backend} is {error:.1e} from f32")
        calls[backend] = lambda compiled=compiled: compiled(weights, *inputs)  # type: ignore[misc]
    for way, ready in (("called", calls), ("as a CUDA graph", {name: captured(call) for name, call in calls.items()})):
        turns = [{name: microseconds_of(call) for name, call in ready.items()} for _ in range(9)]
        ours, theirs = (statistics.median(turn[name] for turn in turns) for name in ("lh", "inductor"))
        print(f"  {way}: lh {ours:.0f} us, inductor {theirs:.0f} us; inductor over lh {theirs / ours:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cached", type=int, default=512, help="the tokens before the single one")
    arguments = parser.parse_args()
    weights = make_weights("cuda")
    compare(weights, 1, arguments.cached)
    compare(weights, 2048, 0)
    print(torch.cuda.get_device_name(), lh.torch.explain(), sep="\n")


if __name__ == "__main__":
    with torch.no_grad():
        main()
