#!/usr/bin/env python3
"""Fits the figures of Hopper's cost model to measured times, and prints them for an architecture's file.

The data is a JSON list of points, each with a `workload`, its `params` and its `time_ms`. With --add, the timed
points of results files are first put there, in place of any that are the same.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

Point = dict[str, Any]

START = {"power_cost": 0.12, "shared_gb_per_s": 230, "load_gb_per_s": 225, "store_gb_per_s": 30, "l2_gb_per_s": 10400,
         "memory_efficiency": 0.87, "memory_latency_us": 0.55, "step_latency_us": 0.09, "launch_us": 0.85}
DESCRIPTIONS = ("payload", "signature")


def add(points: list[Point], results: list[Path]) -> list[Point]:
    for path in results:
        points += [{"workload": {key: value for key, value in point["workload"].items() if key not in DESCRIPTIONS},
                    "params": point["params"], "time_ms": round(point["time_ms"], 6)}
                   for point in json.loads(path.read_text())["points"] if point["time_ms"]]
    return list({json.dumps([point["workload"], point["params"]]): point for point in points}.values())


def errors(program: str, arch: str, points: list[Point], figures: dict[str, float]) -> np.ndarray:
    """The logarithm of each estimate over its time."""
    cases = [{"name": f"p{i}", "workload": point["workload"], "params": point["params"]}
             for i, point in enumerate(points)]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        json.dump({"schedule": "cuda", "arch": {"extends": arch, **figures}, "cases": cases}, config)
        config.flush()
        plan = subprocess.run([program, "plan", config.name, "--json", "--top", str(len(points))],
                              check=True, stdout=subprocess.PIPE, text=True).stdout
    estimates = {point["case"]: point["estimate"]["time_ms"] for point in json.loads(plan)["points"]}
    return np.log([estimates[f"p{i}"] / point["time_ms"] for i, point in enumerate(points)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--add", type=Path, nargs="+", metavar="RESULTS")
    parser.add_argument("--arch", default="h200", help="the card that was timed")
    parser.add_argument("--lh", default="lh", help="the path of that program")
    parser.add_argument("--figures", default=",".join(START), help="those to fit; the others stay the architecture's")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    points = json.loads(arguments.data.read_text()) if arguments.data.exists() else []
    if arguments.add:
        points = add(points, arguments.add)
        arguments.data.write_text("[\n" + ",\n".join(map(json.dumps, points)) + "\n]\n")

    names = arguments.figures.split(",")
    start = np.log([START[name] for name in names])

    def errors_at(logs: np.ndarray) -> np.ndarray:
        return errors(arguments.lh, arguments.arch, points, dict(zip(names, np.exp(logs).tolist())))

    # Gauss-Newton, with a pull to the start for a figure that the data says little about.
    logs, step, pull = start, 0.02, 0.3 * np.eye(len(names))
    for _ in range(arguments.rounds):
        here = errors_at(logs)
        slopes = np.transpose([(errors_at(logs + step * unit) - here) / step for unit in np.eye(len(names))])
        logs = logs - np.linalg.lstsq(np.vstack([slopes, pull]), np.concatenate([here, pull @ (logs - start)]), None)[0]
    for name, value in zip(names, np.exp(logs)):
        print(f"{name}: {value:.3g}")
    left = np.expm1(errors_at(logs))
    print(f"# {len(points)} points; the error is {np.sqrt(np.mean(left ** 2)):.0%} as a root mean square, "
          f"and from {left.min():.0%} to {left.max():+.0%}")


if __name__ == "__main__":
    main()
