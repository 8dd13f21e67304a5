"""Calls the `lh` program. In a process of its own the compiler can crash, and has its MLIR to itself."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from lh._native import Error

StrPath = str | os.PathLike[str]

PREFIX = Path(__file__).absolute().parent / "_prefix"
"""The installation inside the package, with bin, include and lib."""
LH = PREFIX / "bin/lh"
# What stands for a dictionary in the tool's messages, which name the file that it was written to.
CONFIG_NAME = "from-python.yaml"
BAD_INPUT, MISSING = 2, 3


class Failed(Error):
    """The command's input was good, and it failed, crashed or was stopped."""


def call(*arguments: StrPath, seconds: float | None = None) -> str:
    """Returns what it prints. After `seconds` it is asked to stop, as by Ctrl-C."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen([LH, *arguments], stdout=pipe, stderr=pipe, text=True, errors="replace")
    except OSError as error:
        raise Error(f"cannot start {LH}: {error.strerror}") from None
    with process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            process.terminate()
            output, errors = process.communicate()
        except BaseException:
            process.terminate()
            raise
    if process.returncode == 0:
        return output
    if process.returncode < 0:
        raise Failed(f"the compiler ended with {signal.Signals(-process.returncode).name}\n{errors}".strip())
    errors = re.sub(rf"/\S*/{CONFIG_NAME}(:\d+)*", "config", errors)
    if process.returncode in (BAD_INPUT, MISSING):
        raise Error(errors.split("error: ", 1)[-1].strip())
    # A point's failure is on its line.
    raise Failed((output + errors).strip())


def plain(value: Any) -> Any:
    """As JSON has it. A file is named from the current folder, wherever the config is then written."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike) or isinstance(value, str) and value.endswith((".yaml", ".yml", ".mlir")):
        return os.path.abspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if getattr(value, "ndim", None) is not None and not isinstance(value, type):
        return value.tolist()
    # A type of NumPy's or PyTorch's.
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def write_config(config: Mapping[str, Any], folder: StrPath) -> Path:
    path = Path(folder) / CONFIG_NAME
    path.write_text(json.dumps(plain(config), ensure_ascii=False), encoding="utf-8")
    return path


def become(program: str, *arguments: str) -> NoReturn:
    path = PREFIX / "bin" / program
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(path, [str(path), *arguments, *sys.argv[1:]])


def become_lh() -> NoReturn:
    become("lh")


def become_lh_exec() -> NoReturn:
    become("lh-exec")


def become_lh_fetch() -> NoReturn:
    become("lh-fetch")


def become_mlir_gen() -> NoReturn:
    become("lh", "gen")
