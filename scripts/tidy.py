"""Runs clang-tidy on the C++ files given, and passes over those that have passed as they are.

Usage: tidy.py BUILD FILE...

A file is checked in one of the build's units that reads it, and so together with the rest of its
batch. That starts from the build's precompiled headers.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# An empty file for each unit that has passed, named by a hash of all that the verdict depends on.
MARKS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lh/tidy"
TIDY, CLANG, SCAN = "clang-tidy-22", "clang++-22", "clang-scan-deps-22"
JOBS = int(os.environ.get("LH_JOBS") or len(os.sched_getaffinity(0)))
STARTED = time.time_ns()


@dataclass(eq=False)
class Unit:
    source: Path
    members: list[Path]
    flags: list[str]
    precompiled: Path | None
    reads: list[Path] = field(default_factory=list)


def split_command(command: str) -> tuple[list[str], Path | None]:
    """The flags of a compile command, and apart from them the precompiled header if clang-tidy can read it."""
    compiler, *flags = shlex.split(command)
    for option in ("-o", "-c"):
        at = flags.index(option)
        del flags[at:at + 2]
    if "-include-pch" not in flags:
        return flags, None
    at = flags.index("-include-pch") - 1
    precompiled = Path(flags[at + 3])
    del flags[at:at + 4]
    return flags, precompiled if Path(compiler).name == CLANG else None


def units_of(build: Path) -> dict[Path, Unit]:
    """By each source that they hold."""
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        sources = [file]
        if file.parent.name == "Unity":
            sources = [Path(name).resolve() for name in re.findall(r'^#include "(.*)"', file.read_text(), re.M)]
        if sources[0].suffix == ".cpp":
            units.update(dict.fromkeys(sources, Unit(file, sources, *split_command(entry["command"]))))
    return units


def find_reads(units: list[Unit], build: Path) -> None:
    """Fills in every file that each unit includes, the system's too."""
    if not units:
        return
    commands = [{"directory": str(build), "file": str(unit.source),
                 "arguments": [CLANG, *unit.flags, "-w", "-c", str(unit.source), "-o", str(number)]}
                for number, unit in enumerate(units)]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(commands, database)
        database.flush()
        rules = subprocess.run([SCAN, "-compilation-database", database.name, "-j", str(JOBS)],
                               stdout=subprocess.PIPE, text=True, check=True).stdout
    for rule in rules.replace("\\\n", " ").splitlines():
        number, names = rule.split(":", 1)
        units[int(number)].reads = [path_of(name) for name in re.findall(r"(?:\\.|\S)+", names)]


@cache
def path_of(escaped: str) -> Path:
    return Path(re.sub(r"\\(.)", r"\1", escaped).replace("$$", "$")).resolve()


def portable(text: str) -> str:
    """So that checkouts in other folders share their marks."""
    return text.replace(f"{ROOT}/", "")


@cache
def digest_of(path: Path) -> str:
    contents = path.read_bytes()
    if path.name.startswith(("cmake_pch", "unity_")):
        contents = portable(contents.decode()).encode()
    return portable(str(path)) + hashlib.sha256(contents).hexdigest()


def settings_of(unit: Unit) -> list[Path]:
    """The nearest is first."""
    files = [folder / ".clang-tidy" for folder in unit.members[0].parents if folder.is_relative_to(ROOT)]
    return [file for file in files if file.exists()]


def mark_of(unit: Unit, version: str) -> Path:
    files = [*unit.reads, *settings_of(unit), Path(__file__).resolve(), ROOT / "scripts/TidyScope.cpp"]
    facts = [version, *map(portable, unit.flags), *map(digest_of, files)]
    return MARKS / hashlib.sha256("\n".join(facts).encode()).hexdigest()


def passes(unit: Unit, mark: Path, build: Path) -> bool:
    precompiled = ["-Xclang", "-include-pch", "-Xclang", str(unit.precompiled)] if unit.precompiled else []
    scope = [f"--load={build}/liblh_tidy_scope.so", f"--config-file={settings_of(unit)[0]}",
             "--checks=lh-own-code-only,-bugprone-suspicious-include"]
    done = subprocess.run([TIDY, "--quiet", *scope, str(unit.source), "--", *precompiled, *unit.flags],
                          cwd=build, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, end="", flush=True)
        return False
    # After an edit in the meantime, what has passed is not what was hashed.
    if all(path.stat().st_mtime_ns < STARTED or path.is_relative_to(build) for path in unit.reads):
        mark.touch()
    return True


def choose(files: list[Path], units: dict[Path, Unit], build: Path) -> list[Unit]:
    unknown = [file for file in files if file.suffix == ".cpp" and file not in units]
    if unknown:
        sys.exit(f"lint: no target of {build} has {unknown[0]}; configure it with -DLH_TESTS=ON")
    headers = [file for file in files if file not in units]
    owners = [header.with_suffix(".cpp") for header in headers]
    chosen = list(dict.fromkeys(units[file] for file in files + owners if file in units))
    find_reads(chosen, build)
    for header in headers:
        if any(header in unit.reads for unit in chosen):
            continue
        find_reads([unit for unit in set(units.values()) if not unit.reads], build)
        includer = next((unit for unit in units.values() if header in unit.reads), None)
        if not includer:
            sys.exit(f"lint: nothing includes {header}")
        chosen.append(includer)
    return chosen


def ninja(build: Path, *targets: str) -> None:
    done = subprocess.run(["ninja", "-C", str(build), *targets], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)


def main(build: Path, files: list[Path]) -> int:
    ninja(build, "lh_generated_headers", "lh_tidy_scope")
    chosen = choose(files, units_of(build), build)
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    marked = [(unit, mark_of(unit, version)) for unit in chosen]
    due = [(unit, mark) for unit, mark in marked if not mark.exists()]
    due.sort(key=lambda pair: -sum(member.stat().st_size for member in pair[0].members))
    print(f"lint: clang-tidy on {len(due)} units; {len(chosen) - len(due)} more have passed as they are", flush=True)
    if precompiled := {str(unit.precompiled.relative_to(build)) for unit, _ in due if unit.precompiled}:
        ninja(build, *precompiled)
    MARKS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(lambda pair: passes(pair[0], pair[1], build), due))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
