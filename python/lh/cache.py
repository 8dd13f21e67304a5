"""Compiled kernels on disk. Processes may share the folder: a file appears whole, or not at all."""

import functools
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lh import tool
from lh._native import Error


def folder(name: str) -> Path:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "lh/python" / name
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"{path}: cannot make the cache: {error.strerror}; set XDG_CACHE_HOME") from None
    return path


def digest(value: Any) -> str:
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]


def write(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as draft:
        draft.write(text)
    os.replace(draft.name, path)


def file_of(text: str, suffix: str) -> Path:
    """A file with this text, named after it."""
    path = folder("sources") / (digest(text) + suffix)
    if not path.exists() or path.read_bytes() != text.encode():
        write(path, text)
    return path


@functools.cache
def hardware() -> list[Any]:
    processor = re.findall(r"^(?:model name|flags).*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:2]
    cards = sorted({path.read_text() for path in Path("/sys/bus/pci/devices").glob("*/device")})
    return [processor, cards]


def machine() -> list[Any]:
    """What the compiler's output depends on, besides the files that it reads."""
    program = tool.LH.stat()
    settings = {name: value for name, value in os.environ.items() if name.startswith("LH_")}
    return [program.st_size, program.st_mtime_ns, hardware(), len(os.sched_getaffinity(0)), settings]


def _stored(index: Path) -> Path | None:
    """The bundle, unless it or a file that it was made from has changed."""
    try:
        entry = json.loads(index.read_text())
        fresh = all(digest(Path(path).read_bytes()) == known for path, known in entry["files"].items())
        return Path(entry["bundle"]) if fresh else None
    except (OSError, ValueError, KeyError):
        return None


def bundle_of(config: Mapping[str, Any]) -> Path:
    kernels = folder("kernels")
    index = kernels / f"{digest([tool.plain(config), machine()])}.json"
    if stored := _stored(index):
        return stored
    bundle = Path(tempfile.mkdtemp(dir=kernels, prefix=index.stem + "-"))
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path, depfile = tool.write_config(config, scratch), Path(scratch) / "depfile"
            tool.call("pack", path, "-o", bundle, "--depfile", depfile)
            rule = re.split(r"(?<!\\) ", depfile.read_text().strip().replace("$$", "$"))
            words = [re.sub(r"\\([ #])", r"\1", word) for word in rule[1:]]
            files = [Path(word) for word in words if not os.path.samefile(word, path)]
    except BaseException:
        shutil.rmtree(bundle)
        raise
    digests = {str(file): digest(file.read_bytes()) for file in (*files, *bundle.iterdir())}
    write(index, json.dumps({"bundle": str(bundle), "files": digests}))
    return bundle
