"""Times the points of bundles in turns with PyTorch, and with the baselines that their configs name.

It needs lh-exec, and a Python with PyTorch. Each line ends with the fastest baseline's time over ours. A star marks
a baseline whose result does not pass lh's check, as when it rounds more often than the workload allows; its time counts
all the same.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Point = dict[str, Any]


def points_of(bundle: str, program: str, modes: list[str], results: Path) -> list[Point]:
    command = [sys.executable, str(Path(__file__).with_name("pytorch_baseline.py"))]
    flags = [f"--baseline={mode}={shlex.join([*command, mode])}" for mode in modes]
    # PyTorch's tensors get huge pages, and its threads a core each, as ours do.
    settings = {"THP_MEM_ALLOC_ENABLE": "1", "OMP_PROC_BIND": "true", "PYTHONDONTWRITEBYTECODE": "1"}
    results.unlink(missing_ok=True)
    done = subprocess.run([program, bundle, "-o", str(results), *flags], stdout=sys.stderr, env=settings | os.environ)
    if not results.exists():
        sys.exit(done.returncode)
    return list(json.loads(results.read_text())["points"])


def report(points: list[Point]) -> None:
    ratios = []
    for point in points:
        name = point["case"] or point["id"]
        if point["time_ms"] is None:
            print(f"{name:28} {point['status']}: {point['reason']}")
            continue
        line = f"{name:28} lh {1e3 * point['time_ms']:9.2f} us"
        timed = [baseline for baseline in point["baselines"] if baseline["time_ms"]]
        for baseline in timed:
            line += f"  {baseline['name']} {1e3 * baseline['time_ms']:9.2f}{'*' if baseline['reason'] else ' '}"
        if timed:
            ratios.append(min(baseline["time_ms"] for baseline in timed) / point["time_ms"])
            line += f"  ratio {ratios[-1]:.2f}"
        print(line)
    if ratios:
        print(f"geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs="+", metavar="BUNDLE", help="a folder from 'lh pack'")
    parser.add_argument("--lh-exec", default="lh-exec", help="the path of that program")
    parser.add_argument("--peers", default="eager,compiled", help="some of eager, compiled and sdpa_cudnn")
    parser.add_argument("--results", type=Path, help="a folder for each bundle's results")
    arguments = parser.parse_args()
    modes = [mode for mode in arguments.peers.split(",") if mode]
    with tempfile.TemporaryDirectory() as scratch:
        for bundle in arguments.bundles:
            results = Path(arguments.results or scratch) / (Path(bundle).name + ".json")
            report(points_of(bundle, arguments.lh_exec, modes, results))


if __name__ == "__main__":
    main()
