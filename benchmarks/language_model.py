"""Prefill and decoding of a real language model on the CPU, in f32, in turns with torch.compile's default back end.

Usage: PYTHONPATH=build/python python3 benchmarks/language_model.py
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

import lh.torch

TEXT = "A compiler reads a program, checks it, improves it, and writes it out again for a machine to run. "


def generate(forward: Callable[..., Any], config: Any, prompt: Any) -> Iterator[tuple[int, float, float]]:
    """Greedy tokens, each with the seconds that it took, and those of them that were spent in lh's kernels."""
    cache, tokens = DynamicCache(config=config), prompt
    while True:
        with lh.torch.time_in_kernels() as in_kernels:
            start = time.perf_counter()
            logits = forward(input_ids=tokens, past_key_values=cache, use_cache=True, logits_to_keep=1).logits
            seconds = time.perf_counter() - start
        tokens = logits[:, -1:].argmax(-1)
        yield int(tokens), seconds, in_kernels.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--prompt", type=int, default=128, help="its tokens")
    parser.add_argument("--tokens", type=int, default=16, help="to decode")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32).eval()
    text = AutoTokenizer.from_pretrained(arguments.model)(TEXT * 100, return_tensors="pt")
    prompt = text.input_ids[:, : arguments.prompt].clone()
    forwards = {"eager": model.forward} | {
        backend: torch.compile(model.forward, backend=backend, dynamic=True) for backend in ("inductor", "lh")
    }
    for name, forward in forwards.items():
        first = [seconds for _, (_, seconds, _) in zip(range(3), generate(forward, model.config, prompt))]
        print(f"{name}: the first three tokens take {sum(first):.1f} s")
    measure(forwards, model.config, prompt, arguments.tokens, arguments.rounds)


def measure(forwards: dict[str, Any], config: Any, prompt: Any, count: int, rounds: int) -> None:
    samples: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for _ in range(rounds):
        runs = {name: generate(forward, config, prompt) for name, forward in forwards.items()}
        for step in range(count + 1):
            tokens = {}
            for name, run in runs.items():
                tokens[name], seconds, in_kernels = next(run)
                samples["decoding" if step else "prefill", name].append((seconds, in_kernels))
            if tokens["lh"] != tokens["eager"]:
                raise SystemExit(f"token {step} differs: {tokens}")
    print(f"all {count + 1} greedy tokens are PyTorch's")
    for phase in ("prefill", "decoding"):
        ms = {name: statistics.median(seconds for seconds, _ in samples[phase, name]) * 1e3 for name in forwards}
        share = statistics.median(in_kernels / seconds for seconds, in_kernels in samples[phase, "lh"])
        times = ", ".join(f"{name} {each:.1f} ms" for name, each in ms.items())
        print(f"{phase}: {times}; inductor over lh {ms['inductor'] / ms['lh']:.2f}; {share:.1%} in lh's kernels")


if __name__ == "__main__":
    with torch.no_grad():
        main()
