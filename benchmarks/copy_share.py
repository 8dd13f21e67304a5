"""Usage: copy_share.py RESULTS

Measures how fast the device of those results copies memory, and prints each point's rate as a share
of that. Both rates count the bytes read and the bytes written. A Hopper card needs PyTorch.
"""

import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import addressof, create_string_buffer, memmove, memset
from pathlib import Path
from statistics import median

BYTES = 1 << 29


def rate_of(copy: Callable[[], object]) -> float:
    seconds = []
    for _ in range(15):
        start = time.perf_counter()
        copy()
        seconds.append(time.perf_counter() - start)
    return 2 * BYTES / median(seconds) * 1e-9


def host_rate(threads: int) -> float:
    source, target = create_string_buffer(BYTES), create_string_buffer(BYTES)
    memset(source, 1, BYTES)
    part = BYTES // threads

    def copy_part(number: int) -> None:
        memmove(addressof(target) + number * part, addressof(source) + number * part, part)

    with ThreadPoolExecutor(threads) as pool:
        return rate_of(lambda: list(pool.map(copy_part, range(threads))))


def card_rate() -> float:
    torch = importlib.import_module("torch")
    source = torch.rand(BYTES // 4, device="cuda")
    target = torch.empty_like(source)
    copies = 20

    def copy() -> None:
        for _ in range(copies):
            target.copy_(source)
        torch.cuda.synchronize()

    return copies * rate_of(copy)


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())
    device = results["device"]
    copy = host_rate(device["cores"]) if device["target"] == "cpu" else card_rate()
    print(f"{device['name']} copies {copy:.1f} GB/s")
    shares = []
    for point in results["points"]:
        shares.append(point["gb_per_s"] / copy)
        print(f"{point['case']:20} {point['time_ms']:9.3f} ms {point['gb_per_s']:8.1f} GB/s {shares[-1]:5.2f}")
    print(f"geometric mean: {math.prod(shares) ** (1 / len(shares)):.2f}")


if __name__ == "__main__":
    main()
