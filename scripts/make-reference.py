#!/usr/bin/env python3
"""Usage: make-reference.py LH [--check]

Writes the generated parts of docs/reference, from the help of the program LH, the schemas, the schedules, the
workloads and the definitions of the transform ops. Such a part stands between <!-- generated: WHAT --> and
<!-- end -->. With --check it changes nothing, prints what is out of date, and then exits with 1.
"""

import difflib
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]

ROOT = Path(__file__).resolve().parents[1]
PART = re.compile(r"(<!-- generated: ([^>]*) -->\n).*?(<!-- end -->)", re.S)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in (heads, *rows)]
    return lines[0] + "|---" * len(heads) + "|\n" + "".join(lines[1:])


def sentence(text: str) -> str:
    text = " ".join(text.split())
    if not text.startswith(("lh-", "mlir-")):
        text = text[:1].upper() + text[1:]
    return text if text.endswith(".") else text + "."


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def spell(value: Any) -> str:
    return json.dumps(value).replace('"', "")


def printed(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def first_comment(path: Path) -> str:
    lines = re.match(r"(#.*\n)*", path.read_text())
    return " ".join(line[1:].strip() for line in lines[0].splitlines()) if lines else ""


def flags_in(text: str) -> dict[str, str]:
    """From a command's help. A long flag has its meaning on the next line."""
    flags = {}
    for usage, meaning in re.findall(r"^  (\S.*?)(?:  +|\n {4,})(\S.*)$", text, re.M):
        usage = re.split(r" (?:Excludes|Needs):", usage)[0]
        usage = re.sub(r":(INT in .*|NONNEGATIVE)| REQUIRED| \.\.\.| x \d+", "", usage)
        usage = re.sub(r"\bU?INT\b", "N", usage.replace(",", ", "))
        if not usage.startswith("-"):
            usage = usage.split()[0]
        if usage != "-h, --help":
            flags[usage.replace(" TEXT", " VALUE")] = sentence(meaning)
    return flags


def commands(lh: str) -> str:
    names = [name for name in printed(lh, "completion", "--words", "").split() if name != "opt"]
    helps = {f"lh {name}": printed(lh, name, "--help") for name in names}
    helps["lh-exec"] = printed(Path(lh).with_name("lh-exec"), "--help")
    flags = {name: flags_in(text) for name, text in helps.items()}
    with_config = [name for name in helps if "CONFIG" in flags[name]]
    shared = [flag for flag in flags[with_config[0]].items() if all(flag in flags[n].items() for n in with_config)]

    def flag_table(rows: Iterable[tuple[str, str]]) -> str:
        return table(("argument", "meaning"), ((f"`{usage}`", meaning) for usage, meaning in rows))

    parts = [f"## Flags that go with a config\n\n{codes(with_config)} all take these.\n\n{flag_table(shared)}"]
    for name, text in helps.items():
        example = text.split("Example: ")[1].splitlines()[0]
        own = [flag for flag in flags[name].items() if name not in with_config or flag not in shared]
        parts.append(f"## {name}\n\n{sentence(text.splitlines()[0])} Example: `{example}`\n")
        if own:
            parts.append(flag_table(own))
    return "\n".join(parts)


def keys(schema: str, definition: str = "") -> str:
    described = json.loads((ROOT / f"schemas/{schema}.json").read_text())
    if definition:
        described = described["definitions"][definition]
    properties = described.get("anyOf", [described])[0]["properties"]
    return table(("key", "meaning"), ((f"`{key}`", value["description"]) for key, value in properties.items()))


def shipped_configs() -> str:
    paths = sorted((ROOT / "configs").iterdir())
    return table(("name", "what it runs"), ((f"`{path.stem}`", first_comment(path)) for path in paths))


def shipped_workloads() -> str:
    rows = []
    for path in sorted((ROOT / "workloads").iterdir()):
        workload = yaml.safe_load(path.read_text())
        defaults = workload.get("keys") or {key: value for key, value in workload.items() if key != "version"}
        spelt = codes(f"{key}: {spell(value)}" for key, value in defaults.items())
        rows.append((f"`{path.stem}`", first_comment(path), spelt))
    return table(("`use`", "what it computes", "keys, with their defaults"), rows)


def load_schedule(name: str) -> dict[str, Any]:
    schedule: dict[str, Any] = yaml.safe_load((ROOT / f"schedules/{name}.yaml").read_text())
    return schedule


def default_of(parameter: dict[str, Any]) -> str:
    default = parameter["default"]
    if default == "auto":
        return "best estimate"
    is_word = isinstance(default, str) and parameter.get("type") in ("string", "ukernel")
    if is_word or not re.search(r"[a-z]", re.sub("true|false", "", spell(default))):
        return f"`{spell(default)}`"
    return "computed"


def parameters(name: str) -> str:
    """Those that this file brings in. Parameters with one meaning and default share a row."""
    rows: dict[tuple[str, str], list[str]] = {}
    for key, parameter in load_schedule(name)["params"].items():
        if isinstance(parameter, dict) and "help" in parameter:
            rows.setdefault((sentence(parameter["help"]), default_of(parameter)), []).append(key)
    return table(("parameter", "meaning", "default"), ((codes(names), *row) for row, names in rows.items()))


def stages(name: str) -> str:
    """Those that this file brings in."""
    rows = ((f"`{stage['name']}`", sentence(stage["help"])) for stage in load_schedule(name)["stages"])
    return table(("stage", "what it does"), rows)


def passes(lh: str, aliases: bool) -> str:
    rows = []
    found = re.findall(r"^ {6}--(lh-\S+) +- +(.*)\n((?: {8}--.*\n)*)", printed(lh, "opt", "--help"), re.M)
    for name, summary, options in found:
        if summary.startswith("An alias") == aliases:
            rows.append((f"`{name}`", sentence(summary), codes(re.findall(r"^ +--([\w-]+)", options, re.M))))
    return table(("pass", "what it does", "options"), rows)


def transform_ops(folder: str) -> str:
    rows = []
    text = (ROOT / f"src/{folder}/TransformOps.td").read_text()
    for name, body in re.findall(r'^def \w+Op : \w+<"(\w+)"(.*?)^}', text, re.M | re.S):
        summary = re.findall(r'summary = "(.*)";', body)[0].replace('\\"', '"')
        arguments = re.findall(r"(\S+):\$(\w+)", body.split("let results")[0])
        rows.append((f"`{name}`", sentence(summary), codes(each for kind, each in arguments if "Handle" not in kind)))
    return table(("op", "what it does", "attributes"), rows)


def main(lh: str, check: bool) -> int:
    makers: dict[str, Callable[..., str]] = {
        "commands": lambda: commands(lh),
        "passes": lambda: passes(lh, aliases=False),
        "aliases": lambda: passes(lh, aliases=True),
        "configs": shipped_configs,
        "workloads": shipped_workloads,
        "keys": keys,
        "parameters": parameters,
        "stages": stages,
        "transform-ops": transform_ops,
    }

    def fill(part: re.Match[str]) -> str:
        maker, *arguments = part[2].split()
        return f"{part[1]}\n{makers[maker](*arguments)}\n{part[3]}"

    is_current = True
    for page in sorted((ROOT / "docs/reference").iterdir()):
        old = page.read_text()
        new = PART.sub(fill, old)
        if check:
            is_current &= old == new
            sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), str(page), n=0))
        else:
            page.write_text(new)
    return 0 if is_current else 1


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--check"]):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], check="--check" in sys.argv))
