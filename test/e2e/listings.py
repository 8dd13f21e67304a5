"""Reads a page of the manual as the steps that its reader takes. docs/internals/tests.md has the conventions."""

import re
from dataclasses import dataclass, field

FILE_NAME = re.compile(r"(?:#|//) ([\w-]+\.(?:yaml|mlir|py|c))\n")


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    # Lines that it must print, as patterns.
    excerpt: list = field(default_factory=list)

    @property
    def exit_code(self):
        return int(self.line.endswith("# exits with 1"))


def pattern_of(line):
    return ".*".join(r"\s*".join(map(re.escape, piece.split())) for piece in line.split("..."))


def steps_of(page):
    steps = []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if name := FILE_NAME.match(text):
            steps.append(File(name[1], text))
        elif language == "sh":
            steps += [Command(line) for line in text.replace("\\\n", "").splitlines()]
        elif language in ("mlir", "llvm", "asm", "diff"):
            steps[-1].excerpt += [pattern_of(line) for line in text.splitlines()]
    return steps
