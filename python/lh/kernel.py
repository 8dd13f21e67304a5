"""A bundle's kernel as a function."""

import copy
import json
import os
import shutil
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lh import tool
from lh._native import Error, Handle
from lh.places import HOST, Place, place_of
from lh.tool import StrPath


@dataclass(frozen=True)
class Declaration:
    name: str
    dtype: str
    shape: tuple[int | str, ...]
    """A size that a call chooses is a formula, such as "rows"."""
    constant: bool = False


def _declarations(point: dict[str, Any], role: str) -> tuple[Declaration, ...]:
    workload = point["workload"]
    declared = workload.get("signature", {}).get(role + "s") or [
        buffer | {"constant": buffer["name"] in workload.get("constant", [])}
        for buffer in point["buffers"]
        if buffer["role"] == role
    ]
    return tuple(
        Declaration(each["name"], each["dtype"], tuple(each["shape"]), each.get("constant", False)) for each in declared
    )


class Kernel:
    """From `lh.compile` or `lh.load`. Any threads may call it at once."""

    def __init__(self, folder: StrPath, point: str = "", device: str = "auto") -> None:
        self.folder = Path(os.path.abspath(folder))
        if self.folder.name == "manifest.json":
            self.folder = self.folder.parent
        self._device = device
        self._handles: dict[int, Handle] = {}
        self._opening = threading.Lock()
        self._is_bound = False
        try:
            manifest = json.loads((self.folder / "manifest.json").read_text())
            self.target: str = manifest["target"]
            self.record: dict[str, Any] = next(each for each in manifest["points"] if each["id"].startswith(point))
            """The manifest's point, with its `params` and `kernels`."""
            self.inputs = _declarations(self.record, "input")
            self.outputs = _declarations(self.record, "output")
        except (OSError, ValueError, LookupError, TypeError, AttributeError, StopIteration) as error:
            # The runtime says what is wrong in the tool's words.
            Handle.open(str(self.folder), point, "auto", False)
            raise Error(f"{self.folder}: the manifest is damaged: {error!r}") from None
        if self.target == place_of(()).target:
            self._open(place_of(()))

    def __call__(self, *inputs: Any, out: Any = None) -> Any:
        """Takes NumPy's, PyTorch's or any DLPack tensors, and answers in kind: one tensor, or a tuple of several.

        Only a tensor that is not contiguous and aligned is copied. On a GPU the work goes on the library's current
        stream, and nothing waits for it. `out` is a tensor to write into, or a tuple of them.
        """
        results = self.results(inputs, out if out is None or isinstance(out, tuple) else (out,))
        return results[0] if len(results) == 1 else results

    def results(self, inputs: tuple[Any, ...], out: tuple[Any, ...] | None = None) -> tuple[Any, ...]:
        """Like a call, with a tuple for any number of tensors."""
        place = place_of(inputs)
        handle = self._handles.get(place.gpu) or self._open(place)
        if not place.finish and not place.adopt:
            return handle.call(place.native, inputs, out)
        results = handle.call(place.native, _adopted(place, inputs), out and _adopted(place, out))
        return out or tuple(map(place.finish or (lambda result: result), results))

    def bind(self, *constants: Any) -> "Kernel":
        """The kernel that takes only the other inputs. The constant ones may be repacked now, and must not change."""
        place = place_of(constants)
        handle = self._handles.get(place.gpu) or self._open(place)
        bound = copy.copy(self)
        bound._handles = {place.gpu: handle.bind(place.native, _adopted(place, constants))}
        bound._is_bound = True
        bound.inputs = tuple(each for each in self.inputs if not each.constant)
        return bound

    def save(self, folder: StrPath) -> None:
        """Writes the bundle, for `lh.load`, `lh-exec` or the C interface."""
        try:
            shutil.copytree(self.folder, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
            os.chmod(folder, 0o755)
        except OSError as error:
            raise Error(f"{folder}: cannot write the bundle: {error}") from None

    def __repr__(self) -> str:
        def spell(tensors: tuple[Declaration, ...]) -> str:
            return ", ".join(f"{each.name}: {each.dtype}[{', '.join(map(str, each.shape))}]" for each in tensors)

        return f"<lh.Kernel for {self.target} ({spell(self.inputs)}) -> ({spell(self.outputs)})>"

    def _open(self, place: Place) -> Handle:
        if self._is_bound:
            raise Error("these inputs are on another device than the constants; move all to one")
        direct = place.target == self.target
        if not direct and place.gpu != HOST:
            raise Error(f"this kernel is for '{self.target}', and these tensors need one for '{place.target}'")
        with self._opening:
            if place.gpu not in self._handles:
                if place.gpu != HOST:
                    device = f"gpu:{place.gpu}"
                elif direct:
                    device = self._device
                else:
                    device = self._own_device()
                self._handles[place.gpu] = Handle.open(str(self.folder), self.record["id"], device, not direct)
            return self._handles[place.gpu]

    def _own_device(self) -> str:
        """For tensors in the host's memory. A driver starts once in a process, so another process looks first."""
        if self._device != "auto":
            return self._device
        devices = [each for each in json.loads(tool.call("devices", "--json")) if each["target"] == self.target]
        if any(each.get("usable", True) and not each["simulated"] for each in devices):
            return "gpu"
        if any(each["selector"] == "sim" for each in devices):
            warnings.warn(f"no GPU here runs '{self.target}' kernels, so the simulator does", stacklevel=5)
            return "sim"
        return "auto"


def _adopted(place: Place, tensors: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(place.adopt, tensors)) if place.adopt else tensors


def load(bundle: StrPath, *, point: str = "", device: str = "auto") -> Kernel:
    """Opens a folder from `lh pack`; `point` chooses among several by its id.

    A GPU's kernel runs where its tensors are. Tensors in the host's memory are copied to `device` and back, which is
    "auto", "gpu", "gpu:N" or "sim".
    """
    return Kernel(bundle, point, device)
