"""The shares of a kernel's source lines, by Nsight Compute's samples and nvdisasm's lines."""

import csv
import functools
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tests.gpu.harness import execute

Line = tuple[str, int]  # a file's name, and a number


def users_line(comments: str) -> Line | None:
    """The innermost line that is not the toolkit's or the system's, as `report` counts it."""
    places = re.findall(r'"([^"]+)", line (\d+)', comments)
    own = [(os.path.basename(file), int(line)) for file, line in places if not file.startswith("/usr/")]
    return own[0] if own else None


@functools.cache
def lines_of_instructions(program: str) -> dict[str, list[Line | None]]:
    """By the mangled name of each kernel."""
    with tempfile.TemporaryDirectory() as folder:
        extract = ("cuobjdump", "-xelf", "all", os.path.abspath(program))
        subprocess.run(extract, cwd=folder, check=True, capture_output=True)
        listing = "".join(execute("nvdisasm", "-c", "-gi", str(f)).stdout for f in Path(folder).iterdir())
    kernels: dict[str, list[Line | None]] = {}
    for name, code in re.findall(r"^\.text\.(\S+):$(.*?)(?=^//-----|\Z)", listing, re.M | re.S):
        line = None
        for before in re.split(r"/\*[0-9a-f]{4,}\*/", code)[:-1]:
            # A routine of the compiler's, whose label begins with a dollar sign, has no lines.
            line = users_line(before) if "//## File" in before or "\n$" in before else line
            kernels.setdefault(name, []).append(line)
    return kernels


def line_shares(report: Path, program: str, kernel: str) -> dict[Line, float]:
    """Of all launches of the kernel in an .ncu-rep file."""
    options = "--page source --print-source sass --csv --kernel-name-base mangled --kernel-name".split()
    page = execute("ncu", "--import", str(report), *options, kernel).stdout
    counts: Counter[Line | None] = Counter()
    for launch in page.split('"Kernel Name"')[1:]:
        rows = csv.DictReader(launch.splitlines()[1:])
        for row, line in zip(rows, lines_of_instructions(program)[kernel]):
            counts[line] += int(row.get("# Samples", 0))  # A very short launch has no such column.
    return {line: count / counts.total() for line, count in counts.items() if line and count}
