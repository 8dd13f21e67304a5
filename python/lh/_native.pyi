from collections.abc import Callable
from typing import Any

version: str

class Error(Exception): ...

def openmp_threads_of(library: str, /) -> int: ...

class Place:
    def __init__(
        self,
        export: Callable[[Any], object],
        dense: Callable[[Any, str, bool], object],
        empty: Callable[[tuple[int, ...], str], object],
        queue: Callable[[], int],
        gpu: int,
        /,
    ) -> None: ...

class Handle:
    @staticmethod
    def open(folder: str, point: str, device: str, host_memory: bool, /) -> Handle: ...
    def bind(self, place: Place, constants: tuple[Any, ...], /) -> Handle: ...
    def call(self, place: Place, inputs: tuple[Any, ...], outputs: tuple[Any, ...] | None, /) -> tuple[Any, ...]: ...
