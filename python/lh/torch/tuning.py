"""Tunes a graph's heaviest products, and keeps the winners in a schedule that later compilations use."""

import fcntl
import json
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lh import cache, commands, tool
from lh.torch.kernels import KernelWorkload

# These change the result or the machine's share, and not how a kernel is tiled.
FIXED = ("threads", "flush_subnormals", "specialize")
LEAST_GAIN = 1.03
MEASURE = {"max_time_s": 0.1}
LARGEST_DYNAMIC_SIZE = 4194304


def _path_of(schedule: str) -> Path:
    return cache.folder("tuned") / f"{cache.digest([tool.plain(schedule), cache.hardware()])}.yaml"


def with_winners(schedule: str) -> str:
    """The schedule that extends it by this machine's winners, if there are any."""
    path = _path_of(schedule)
    return str(path) if path.exists() else schedule


def _entries_of(schedule: str) -> list[dict[str, Any]]:
    path = _path_of(schedule)
    return list(json.loads(path.read_text())["tuned"]) if path.exists() else []


def _keep(schedule: str, when: str, params: dict[str, Any]) -> None:
    path = _path_of(schedule)
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        entries = [entry for entry in _entries_of(schedule) if entry["when"] != when]
        tuned = {"version": 1, "extends": tool.plain(schedule), "tuned": [*entries, {"when": when, "params": params}]}
        cache.write(path, json.dumps(tuned, indent=1))


def _condition_for(kernel: KernelWorkload, records: Iterable[dict[str, Any]]) -> str:
    """It holds for this product; and where m is dynamic, for the variant that runs at this m."""
    assert kernel.product
    sizes, types = kernel.sizes, kernel.product["dtypes"]
    terms = [f"{name} == {sizes[name]}" for name in ("n", "k", "batch") if name in sizes]
    terms += [f"dtypes.{operand} == {types[operand]}" for operand in ("a", "out")]
    terms += [f"{'' if kernel.product.get(flag) else '!'}{flag}" for flag in ("transpose_a", "transpose_b")]
    variant = next((each.get("variant", "") for each in records if each["sizes"] == sizes), "")
    bound = re.fullmatch(r"m-(?:to-)?(\d+)", variant)
    rows = f"dynamic.m && most.m == {bound[1] if bound else LARGEST_DYNAMIC_SIZE}"
    return " && ".join([*terms, rows if variant else f"!dynamic.m && m == {sizes['m']}"])


def _around(value: Any) -> list[Any]:
    """The value, and those that are worth trying in its place."""
    if isinstance(value, bool):
        return [value, not value]
    if isinstance(value, int):
        return list(dict.fromkeys([value, max(value // 2, 1), value * 2 or 2]))
    if isinstance(value, list):
        return [value] + [
            [*value[:i], side, *value[i + 1 :]] for i in range(len(value)) for side in _around(value[i])[1:]
        ]
    return [value]


def _times_of(results: dict[str, Any]) -> dict[str, float]:
    """By a point's id. Those of the final are the better ones, since it times its points in turns."""
    times = {point["id"]: point["time_ms"] for point in results["points"] if point["time_ms"] and not point["suspect"]}
    for winner in results["winners"]:
        times |= {each["id"]: each["time_ms"] for each in (winner, *winner["runners_up"])}
    return times


def _search(kernel: KernelWorkload, schedule: str, device: str, deadline: float) -> dict[str, Any] | None:
    """Changes one parameter at a time, and keeps what is faster. None if there was no time to compare anything."""
    config = {"workload": kernel.workload(), "schedule": schedule, "device": device, "measure": MEASURE}
    record = commands.compile(kernel.workload(), schedule).record
    current, compared = record["params"], False
    pinned: dict[str, Any] = {}
    for name in dict.fromkeys([*record["shown"], *current]):
        if name in FIXED or len(_around(current[name])) == 1 or time.monotonic() >= deadline:
            continue
        sweep = {"params": pinned, "sweep": {"grid": {name: _around(current[name])}}}
        try:
            results = commands.run(config | sweep, fresh=True, seconds=deadline - time.monotonic())
        except tool.Failed:  # stopped before its first point
            continue
        times, points = _times_of(results), {point["id"]: point for point in results["points"]}
        own = next((times[key] for key in times if points[key]["params"][name] == current[name]), None)
        if own is None or not results["winners"]:
            continue
        compared = True
        winner = results["winners"][0]
        if winner["time_ms"] * LEAST_GAIN < own:
            current = points[winner["id"]]["params"]
            pinned[name] = current[name]
    return pinned if compared else None


def tune(
    kernels: list[KernelWorkload], records: list[dict[str, Any]], schedule: str, device: str, seconds: float
) -> int:
    """`records` describe the kernels as they are compiled now. Returns how many products have new parameters.

    Each gets of the time that is left what its cost is of the rest, or enough for a few parameters. One that has been
    tuned before is passed over.
    """
    least_seconds = 5
    deadline = time.monotonic() + seconds
    known = {entry["when"] for entry in _entries_of(schedule)}
    products = [(kernel, _condition_for(kernel, records)) for kernel in kernels if kernel.product]
    improved = 0
    for number, (kernel, when) in enumerate(products):
        left = deadline - time.monotonic()
        if when in known or left <= 0:
            continue
        share = kernel.cost / sum(later.cost for later, _ in products[number:])
        params = _search(kernel, schedule, device, time.monotonic() + min(max(left * share, least_seconds), left))
        if params is not None:
            known.add(when)
            _keep(schedule, when, params)
            improved += bool(params)
    return improved
