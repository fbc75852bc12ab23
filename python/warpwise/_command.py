"""Finds the command and the library that were installed with this package, and runs the command."""

import functools
import importlib.metadata
import json
import os
import subprocess
from pathlib import Path
from typing import Any, Union

AnyPath = Union[str, "os.PathLike[str]"]


class WarpwiseError(RuntimeError):
    """Its message says what went wrong, and what to do."""


@functools.cache
def _installed(name: str) -> Path:
    for file in importlib.metadata.files("warpwise") or []:
        if file.match(name) and Path(file.locate()).exists():
            return Path(file.locate()).resolve()
    raise WarpwiseError(
        f"the installation of warpwise lacks {name}. Install it again, without pip's --target, "
        "which leaves the library out"
    )


def command_path() -> Path:
    return _installed("bin/warpwise")


def library_path() -> Path:
    return _installed("libwarpwise.so")


def report(*arguments: AnyPath) -> str:
    """What `warpwise report` prints."""
    try:
        done = subprocess.run([command_path(), "report", *arguments], capture_output=True, encoding="utf-8")
    except OSError as error:
        raise WarpwiseError(f"cannot run warpwise report: {error}") from error
    if done.returncode != 0:
        raise WarpwiseError(done.stderr.removeprefix("warpwise: ").strip())
    return done.stdout


def load(path: AnyPath, *more: AnyPath) -> dict[str, Any]:
    """The report's figures, as `warpwise report --format json` has them.

    More paths and the command's options may follow, as in `load("a.wwtrace", "--by", "line")`.
    """
    figures: dict[str, Any] = json.loads(report("--format", "json", os.path.abspath(path), *more))
    return figures
