"""Follows a page of the manual as its reader does. docs/internals/tests.md has the conventions."""

import re
import subprocess
from dataclasses import dataclass, field

from harness import BUILD, LhTest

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


def with_any_numbers(pattern):
    return re.sub(r"\d+(\\\.\d+)?", r"[\\d.]+", pattern)


def steps_of(page):
    steps = []
    listings = re.findall(r"^```(\w+)\n(.*?)^```(?=(\n\n```)?)", page.read_text(), re.M | re.S)
    follows_command = False
    for language, text, next_is_adjacent in listings:
        if name := FILE_NAME.match(text):
            steps.append(File(name[1], text))
        elif language == "sh":
            steps += [Command(line) for line in text.replace("\\\n", "").splitlines()]
        elif language in ("mlir", "llvm", "asm", "diff"):
            steps[-1].excerpt += [pattern_of(line) for line in text.splitlines()]
        elif language == "text" and follows_command:
            steps[-1].excerpt += [with_any_numbers(pattern_of(line)) for line in text.splitlines()]
        follows_command = language == "sh" and next_is_adjacent
    return steps


def install(prefix):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], capture_output=True, check=True)


class Reader(LhTest):
    def follow(self, page, prefix, adapt=lambda line: line):
        """`prefix` is an installation. Returns all that the commands have printed."""
        self.env["PATH"] = f"{prefix}/bin:{self.env['PATH']}"
        printed = ""
        for step in steps_of(page):
            if isinstance(step, File):
                self.write(step.name, step.text)
                continue
            # No time is looked at, so none needs to be steady.
            line = re.sub(r"^lh (run|pack)\b", r"\g<0> --set measure.max_time_s=0.01", adapt(step.line))
            done = self.call("-o", "pipefail", "-c", line, program="bash", code=step.exit_code)
            output = done.stderr + done.stdout
            for pattern in step.excerpt:
                self.assertRegex(output, pattern, step.line)
            printed += output
        return printed
