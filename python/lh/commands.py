"""The tool's commands as functions."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lh import cache, tool
from lh._native import Error
from lh.kernel import Kernel, load
from lh.tool import StrPath


def gen(use: StrPath = "matmul", *, generic: bool = False, **keys: Any) -> str:
    """A workload as linalg on tensors, like `mlir-gen`. `generic` spells out the named ops."""
    flags = [f"--set={key}={json.dumps(tool.plain(value))}" for key, value in keys.items()]
    return tool.call("gen", *flags, *(["--generic"] if generic else []), use)


def _keys_of(workload: Mapping[str, Any] | StrPath) -> dict[str, Any]:
    if isinstance(workload, Mapping):
        return dict(workload)
    if not isinstance(workload, str | os.PathLike):
        raise Error(f"a workload is a dict of its keys, MLIR text, a file or a name, and this is {workload!r}")
    text = os.fspath(workload)
    if isinstance(workload, str) and any(sign in text for sign in "\n{"):
        return {"mlir": cache.file_of(text, ".mlir")}
    return {"mlir" if text.endswith(".mlir") else "use": workload}


def compile(
    workload: Mapping[str, Any] | StrPath,
    schedule: StrPath = "cpu",
    *,
    params: Mapping[str, Any] | None = None,
    arch: Mapping[str, Any] | StrPath | None = None,
    device: str = "auto",
    **keys: Any,
) -> Kernel:
    """Compiles a workload, or finds it in the cache. Needs no device.

    `workload` is a dict of its keys, MLIR text, a file, or the name of a shipped one. `keys` are more of its keys,
    such as `constant=["arg1"]`. The others are as in a config, and `device` is as for `load`.
    """
    config = {"version": 1, "workload": _keys_of(workload) | keys, "schedule": schedule, "params": params, "arch": arch}
    return load(cache.bundle_of({key: value for key, value in config.items() if value is not None}), device=device)


def run(
    config: Mapping[str, Any] | StrPath,
    *,
    set: Mapping[str, Any] | None = None,
    device: str | None = None,
    fresh: bool = False,
    output: StrPath | None = None,
    seconds: float | None = None,
    flags: Sequence[StrPath] = (),
) -> dict[str, Any]:
    """Compiles, checks and times every point of a config, like `lh run`, and returns the results.

    A point that fails has that for its status, and raises nothing. After `seconds` the run stops, with the points that
    it has. `output` keeps the results as a file too, and `flags` are any others of `lh run`.
    """
    words: list[StrPath] = [f"--set={path}={json.dumps(tool.plain(value))}" for path, value in (set or {}).items()]
    words += [f"--device={device}"] if device else []
    words += ["--fresh"] if fresh else []
    with tempfile.TemporaryDirectory() as folder:
        path = tool.write_config(config, folder) if isinstance(config, Mapping) else config
        written = Path(output or Path(folder) / "results.json").resolve()
        before = written.stat().st_mtime_ns if written.exists() else None
        try:
            tool.call("run", path, *words, *flags, "-o", written, seconds=seconds)
        except tool.Failed:
            if not written.exists() or written.stat().st_mtime_ns == before:
                raise
        results: dict[str, Any] = json.loads(written.read_text())
    moved = {path: os.path.relpath(written.parent / path) for path in results.get("relative_paths", [])}
    return {key: _with_paths(value, moved) for key, value in results.items()}


def _with_paths(value: Any, moved: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {moved.get(key, key): _with_paths(item, moved) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_paths(item, moved) for item in value]
    return moved.get(value, value) if isinstance(value, str) else value
