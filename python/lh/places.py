"""Where a call's tensors are, and whose: its results are made there, by the same library."""

import functools
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lh import _native
from lh._native import Error

# NumPy's name for each element type, and PyTorch's.
TYPE_NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "i1": "bool",
}
HOST = -1
DLPACK_CPU = 1


@dataclass(frozen=True, eq=False)
class Place:
    native: _native.Place
    dense: Callable[[Any, str, bool], Any]
    """Makes a tensor into one that a kernel can take, by a copy if that is allowed; else gives None."""
    target: str
    """The one whose kernels can use this memory."""
    gpu: int = HOST
    finish: Callable[[Any], Any] | None = None
    """Hands a result to a library that could not make it."""
    adopt: Callable[[Any], Any] | None = None
    """Takes a tensor from that library."""


def _array_place(library: Any, queue: Callable[[], int], target: str, gpu: int) -> Place:
    """For NumPy, and for a library with its interface."""

    @functools.cache
    def type_of(name: str) -> Any:
        owner = library if hasattr(library, TYPE_NAMES[name]) or name == "i1" else importlib.import_module("ml_dtypes")
        return library.dtype(owner.bool_ if name == "i1" else getattr(owner, TYPE_NAMES[name]))

    def dense(tensor: Any, name: str, may_copy: bool) -> Any:
        if may_copy and isinstance(tensor, int | float | library.generic):
            tensor = library.asarray(tensor, getattr(tensor, "dtype", type_of(name)))
        elif not isinstance(tensor, library.ndarray):
            try:
                tensor = library.from_dlpack(tensor)
            except (AttributeError, BufferError, RuntimeError, TypeError):
                return None
        usable = gpu == HOST and tensor.flags.c_contiguous and tensor.flags.aligned and tensor.dtype.isnative
        if may_copy and not usable:
            tensor = tensor.astype(tensor.dtype.newbyteorder("="), order="C")
        # NumPy's DLPack lacks the types of ml_dtypes.
        if name.startswith(("bf", "f8")) and tensor.dtype.name == TYPE_NAMES[name]:
            return tensor.view(f"u{tensor.itemsize}")
        return tensor

    def empty(shape: tuple[int, ...], name: str) -> Any:
        return library.empty(shape, type_of(name))

    return Place(_native.Place(lambda tensor: tensor, dense, empty, queue, gpu), dense, target, gpu)


@functools.cache
def _numpy_place() -> Place:
    return _array_place(importlib.import_module("numpy"), lambda: 0, "cpu", HOST)


@functools.cache
def _cupy_place(gpu: int) -> Place:
    cupy = sys.modules["cupy"]
    target = "amd" if cupy.cuda.runtime.is_hip else "cuda"
    return _array_place(cupy, lambda: int(cupy.cuda.get_current_stream(gpu).ptr), target, gpu)


@functools.cache
def torch_place(device: Any) -> Place:
    torch = importlib.import_module("torch")
    types = {name: getattr(torch, own) for name, own in TYPE_NAMES.items()}
    tensor_class, to_capsule, new = torch.Tensor, torch.utils.dlpack.to_dlpack, torch.empty

    def export(tensor: Any) -> Any:
        # __dlpack__ takes several microseconds, and refuses a parameter.
        return to_capsule(tensor) if isinstance(tensor, tensor_class) else tensor

    def dense(tensor: Any, name: str, may_copy: bool) -> Any:
        if may_copy and isinstance(tensor, int | float):
            return torch.tensor(tensor, dtype=types[name], device=device)
        if may_copy and isinstance(tensor, tensor_class):
            return tensor.detach().clone(memory_format=torch.contiguous_format)
        return _numpy_place().dense(tensor, name, may_copy)

    def empty(shape: tuple[int, ...], name: str) -> Any:
        # PyTorch parses separate sizes faster than their tuple.
        return new(*shape or [()], dtype=types[name], device=device)

    if device.type == "cpu":
        threads = _native.openmp_threads_of(torch._C.__file__)
        return Place(_native.Place(export, dense, empty, lambda: threads, HOST), dense, "cpu")
    if device.type != "cuda":
        raise Error(f"no kernel runs on PyTorch's memory on '{device}'; give it the tensors' .cpu()")
    queue = functools.partial(torch._C._cuda_getCurrentRawStream, device.index)
    target = "amd" if torch.version.hip else "cuda"
    return Place(_native.Place(export, dense, empty, queue, device.index), dense, target, device.index)


def _foreign_place(tensor: Any) -> Place:
    """NumPy or PyTorch makes the results, and the tensor's own library takes them over by DLPack."""
    namespace = getattr(tensor, "__array_namespace__", lambda: sys.modules[type(tensor).__module__.split(".")[0]])()
    finish = getattr(namespace, "from_dlpack", None)
    if tensor.__dlpack_device__()[0] == DLPACK_CPU:
        return replace(_numpy_place(), finish=finish)
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise Error(f"a {type(tensor).__name__} on a GPU needs PyTorch, to allocate the results") from None
    return replace(torch_place(torch.from_dlpack(tensor).device), finish=finish, adopt=torch.from_dlpack)


def _finder_for(kind: type) -> Callable[[Any], Place | None]:
    def derives_from(module: str, name: str) -> bool:
        return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))

    if derives_from("torch", "Tensor"):
        return lambda tensor: torch_place(tensor.device)
    if derives_from("numpy", "ndarray"):
        return lambda _: _numpy_place()
    if derives_from("cupy", "ndarray"):
        return lambda tensor: _cupy_place(tensor.device.id)
    return _foreign_place if hasattr(kind, "__dlpack_device__") else lambda _: None


_finders: dict[type, Callable[[Any], Place | None]] = {}


def place_of(tensors: tuple[Any, ...]) -> Place:
    """That of the first which is no plain number."""
    for tensor in tensors:
        kind = type(tensor)
        if kind not in _finders:
            _finders[kind] = _finder_for(kind)
        if place := _finders[kind](tensor):
            return place
    return _numpy_place()
